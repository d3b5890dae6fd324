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
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/burnin"
	"ridgeline/internal/suites/fabric"
)

type runFlags struct {
	*measuringFlags
	quick                   bool
	suites                  []string
	burnIn                  time.Duration
	network, config, expect string
	tolerance               float64
	// ports has the fabric's own flags.
	ports fabric.Request
	// figures are read from expect, and failed from the run that is retested.
	figures []record.Baseline
	failed  *judge.Failures
}

func (in *invocation) runCommand() *cobra.Command {
	var flags runFlags
	command := &cobra.Command{
		Use:   "run",
		Short: "Run every suite that applies, then give the verdict and the report",
		Example: "  ridgeline run\n  ridgeline run --quick --device cuda:0\n  ridgeline run --hosts 'gpu[001-256]' --burn-in 10m\n" +
			"  ridgeline run --retest ridgeline-runs/20260102-150405",
		Args: cobra.NoArgs,
		RunE: in.action(func(ctx context.Context, _ []string) error {
			return in.run(ctx, &flags)
		}),
	}
	command.Flags().BoolVar(&flags.quick, "quick", false, "take smaller sizes and fewer samples, and leave out the vendors' math libraries")
	addChoices(command, &flags.suites, "suite", record.Stages, "suites to run (default all but burn-in)")
	command.Flags().Var(single("duration", &flags.burnIn, parseBurnIn), "burn-in", "also load every device at once for this long, such as 10m, and check each result")
	command.Flags().Lookup("burn-in").DefValue = "" // which keeps a default of 0s out of the help
	addInterfaceFlag(command, &flags.network)
	addPortFlags(command, &flags.ports)
	addConfigFlag(command, &flags.config)
	addToleranceFlag(command, &flags.tolerance)
	addExpectFlag(command, &flags.expect)
	flags.measuringFlags = in.addMeasuringFlags(command, "the CPU and every GPU")
	flags.addAgainFlags()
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
	asked := len(f.suites) == 0 || slices.Contains(f.suites, suite)
	if suite == record.BurnIn {
		asked = f.burnIn > 0
	}
	return asked && f.failed.Has(suite)
}

func (in *invocation) run(ctx context.Context, f *runFlags) error {
	var links fabric.Request
	task, _ := launcher.Detect(launcher.Getenv)
	if err := readInTaskZero(ctx, task, func() (err error) { links, err = in.readRunFlags(ctx, f); return err }); err != nil {
		return err
	}
	return in.measure(ctx, f.measuringFlags, func(workers *cluster.Pool, earlier []record.Record) (plan, error) {
		return runPlanner{*f, in, workers, links, earlier}.plan(ctx)
	})
}

// readRunFlags refuses all that it can before any node is contacted.
func (in *invocation) readRunFlags(ctx context.Context, f *runFlags) (links fabric.Request, err error) {
	if f.resume != "" && slices.ContainsFunc([]string{"quick", "suite", "burn-in", "device", "seed", "config", "tolerance", "expect", "engine", "nic", "exclude-nic"}, f.command.Flags().Changed) {
		return links, errors.New("--resume goes on with the run's own flags, and takes only those that say how to reach the nodes")
	}
	if f.retest != "" && slices.ContainsFunc([]string{"quick", "suite", "device"}, f.command.Flags().Changed) {
		return links, errors.New("--retest repeats the cases that failed, so it takes no --quick, --suite or --device")
	}
	if f.figures, err = readExpectations(ctx, f.expect); err != nil {
		return links, err
	}
	if f.failed, err = in.recall(ctx, f.measuringFlags, f.figures, record.Stages...); err != nil {
		return links, err
	}
	if slices.Contains(f.suites, record.BurnIn) && f.burnIn == 0 {
		return links, errors.New("--suite burn-in needs a length, such as --burn-in 10m")
	} else if f.failed != nil && !slices.ContainsFunc(record.Stages, f.wants) {
		return links, fmt.Errorf("nothing that failed in %s can be measured again; `ridgeline report` judges it anew", f.retest)
	} else if f.command.Flags().Changed("burn-in") && !f.wants(record.BurnIn) {
		return links, fmt.Errorf("no burn-in failed in %s, so a retest has none to repeat", f.retest)
	}
	// A run that is resumed holds its expectations already. A retest has only now been given its parent's file.
	if f.resume == "" && f.figures == nil {
		if f.figures, err = readExpectations(ctx, f.expect); err != nil {
			return links, err
		}
	}
	links = f.ports
	links.Interface = f.network
	links.Tolerance = f.tolerance
	if f.quick {
		links.Duration = 300 * time.Millisecond
	}
	return in.withConfig(ctx, links, f.measuringFlags, f.config)
}
