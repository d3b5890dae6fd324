package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"ridgeline/internal/cluster"
	"ridgeline/internal/cluster/launcher"
	"ridgeline/internal/result"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/burnin"
	"ridgeline/internal/suite/collective"
	"ridgeline/internal/suite/distance"
	"ridgeline/internal/suite/fabric"
	"ridgeline/internal/suite/groupedgemm"
	"ridgeline/internal/suite/roofline"
)

type runFlags struct {
	*measuringFlags
	quick           bool
	suites          []string
	burnIn          time.Duration
	network, config string
}

func (in *invocation) runCommand() *cobra.Command {
	var flags runFlags
	command := &cobra.Command{
		Use:   "run",
		Short: "Run every suite that applies, then give the verdict and the report",
		Example: "  ridgeline run\n  ridgeline run --quick --device cuda:0\n  ridgeline run --hosts 'gpu[01-04]' --suite collective\n" +
			"  ridgeline run --suite burn-in --burn-in 10m",
		Args: cobra.NoArgs,
		RunE: in.action(func(ctx context.Context, _ []string) error {
			return in.run(ctx, flags)
		}),
	}
	command.Flags().BoolVar(&flags.quick, "quick", false, "take smaller sizes and fewer samples, and leave out the vendors' math libraries")
	addChoices(command, &flags.suites, "suite", slices.Concat(deviceSuites, []string{result.Fabric, result.Collective, result.MoE}), "suites to run (default all but burn-in)")
	command.Flags().Var(single("duration", &flags.burnIn, parseBurnIn), "burn-in", "also load every device at once for this long, such as 10m, and check each result")
	command.Flags().Lookup("burn-in").DefValue = "" // which keeps a default of 0s out of the help
	addInterfaceFlag(command, &flags.network)
	addConfigFlag(command, &flags.config)
	flags.measuringFlags = in.addMeasuringFlags(command, "the CPU and every GPU")
	flags.lenient = true
	return command
}

func parseBurnIn(text string) (time.Duration, error) {
	if number, err := strconv.ParseFloat(text, 64); err == nil && number > 0 {
		return 0, errors.New("it needs a unit, as in 30s, 10m or 8h")
	}
	length, err := time.ParseDuration(text)
	if err != nil || length < burnin.Shortest || length > burnin.Longest {
		return 0, fmt.Errorf("it must be a time from %v to %.0fh, such as 30s, 10m or 8h", burnin.Shortest, burnin.Longest.Hours())
	}
	return length, nil
}

func (f runFlags) wants(suite string) bool {
	if suite == result.BurnIn {
		return f.burnIn > 0
	}
	return len(f.suites) == 0 || slices.Contains(f.suites, suite)
}

func (in *invocation) run(ctx context.Context, f runFlags) (err error) {
	if slices.Contains(f.suites, result.BurnIn) && f.burnIn == 0 {
		return suite.BadInputf("--suite burn-in needs a length, such as --burn-in 10m")
	}
	links := fabric.Request{Interface: f.network}
	if f.quick {
		links.Duration = 300 * time.Millisecond
	}
	// The config may be on task 0's node alone.
	if task, _ := launcher.Detect(launcher.Getenv); task.Index == 0 {
		if links, err = in.withConfig(ctx, links, f.measuringFlags, f.config); err != nil {
			return suite.BadInput{Cause: err}
		}
	}
	return in.measure(ctx, f.measuringFlags, func(workers *cluster.Pool, _ []result.Record) (plan, error) {
		return in.planRun(ctx, f, workers, links)
	})
}

func (in *invocation) planRun(ctx context.Context, f runFlags, workers *cluster.Pool, links fabric.Request) (p plan, err error) {
	hosts, anyReached := workers.Hosts(), len(workers.Agents()) > 0
	var targets []suite.Target
	if slices.ContainsFunc(deviceSuites, f.wants) && anyReached {
		if p, targets, err = f.planDevices(ctx, workers); err != nil {
			return p, err
		}
	}
	onRestedDevices := len(p.suites)
	var groups plan
	if f.wants(result.Collective) && anyReached {
		if err := f.addCollectives(ctx, workers, &groups); err != nil {
			return p, err
		}
	}
	if f.wants(result.MoE) && anyReached {
		if err := f.addMoE(ctx, workers, &groups); err != nil {
			return p, err
		}
	}
	if p.inventory == nil {
		p.inventory = groups.inventory
	}
	if f.wants(result.Fabric) && len(hosts) > 1 || slices.Contains(f.suites, result.Fabric) || f.config != "" {
		err = in.addFabric(ctx, workers, hosts, links, &p)
	} else {
		p.notes = append(p.notes, fabric.Absence(workers, f.wants(result.Fabric))...)
	}
	p.notes, p.suites = append(p.notes, groups.notes...), append(p.suites, groups.suites...)
	if f.wants(result.BurnIn) {
		request := burnin.Request{Duration: f.burnIn, Seed: f.seed, Timeout: f.timeout, Settle: len(p.suites) > onRestedDevices}
		p.suites = slices.Insert(p.suites, onRestedDevices, suite.Suite(burnin.NewPlan(request, targets)))
	}
	return p, err
}

// deviceSuites need no more than one device. They run in this order, and before the rest.
var deviceSuites = []string{result.Roofline, result.Distance, result.GroupedGEMM, result.BurnIn}

// planDevices puts the roofline first, so that the grouped products are held to its ceilings.
func (f runFlags) planDevices(ctx context.Context, workers *cluster.Pool) (plan, []suite.Target, error) {
	first, breadth := deviceSuites[slices.IndexFunc(deviceSuites, f.wants)], suite.Everyday
	if f.quick {
		breadth = suite.Quick
	}
	p, targets, err := survey(ctx, workers, f.selection, first)
	if err == nil && f.wants(result.Roofline) {
		var cases suite.Suite
		cases, err = roofline.NewPlan(roofline.Request{Breadth: breadth, Seed: f.seed}, targets)
		p.suites = append(p.suites, cases)
	}
	if err == nil && f.wants(result.Distance) {
		var cases suite.Suite
		cases, err = distance.NewPlan(distance.Request{Breadth: breadth, Seed: f.seed}, targets)
		p.suites = append(p.suites, cases)
	}
	if err == nil && f.wants(result.GroupedGEMM) {
		var cases suite.Suite
		cases, err = groupedgemm.NewPlan(groupedgemm.Request{Breadth: breadth, Seed: f.seed}, targets)
		p.suites = append(p.suites, cases)
	}
	return p, targets, err
}

func (f runFlags) addCollectives(ctx context.Context, workers *cluster.Pool, p *plan) error {
	return f.addOnEachKind(ctx, workers, p, result.Collective, func(place collective.Placement, sites []suite.Site) error {
		request := collective.Everyday(place.Kind, f.quick)
		request.GPUs, request.Seed, request.Interface = place.GPUs, f.seed, f.network
		cases, err := collective.NewPlan(request, sites)
		if err == nil {
			p.suites = append(p.suites, cases)
		}
		return err
	})
}
