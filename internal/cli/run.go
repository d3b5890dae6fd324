package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"ridgeline/internal/flagvalue"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/runner"
	"ridgeline/internal/suite"
)

// A runSession is the state of `ridgeline run`.
type runSession struct {
	*session
	quick, verbose bool
	// named are the suites that --suite lists.
	named  []string
	stages []runStage
	// suiteFlags are the names of the flags that the suites added.
	suiteFlags []string
}

// A runStage is a registered suite, and its part in `run`.
type runStage struct {
	record.Suite
	suite.Stage
}

func (in *invocation) runCommand() *cobra.Command {
	r := &runSession{stages: make([]runStage, len(runSuites()))}
	command := &cobra.Command{
		Use:   "run",
		Short: "Run every suite that applies, then give the verdict and the report",
		Example: "  ridgeline run\n  ridgeline run --quick --device cuda:0\n  ridgeline run --hosts 'gpu[001-256]' --burn-in 10m\n" +
			"  ridgeline run --retest ridgeline-runs/20260102-150405",
		Args: cobra.NoArgs,
	}
	flags := command.Flags()
	flags.BoolVar(&r.quick, "quick", false, "take smaller sizes and fewer samples, and leave out the vendors' math libraries")
	flags.BoolVar(&r.verbose, "verbose", false, "print every result as it is measured, in place of the overview")
	flagvalue.AddChoices(command, &r.named, "suite", suiteNames(), "")
	// The help has the flags of the suites that stay within a node, and then those that concern the network.
	r.addStages(command, record.NodeState, record.PerDevice, record.PerNode)
	var networkInterface string
	flagvalue.AddInterface(command, &networkInterface)
	r.addStages(command, record.Pairs, record.Group)
	suiteFlag := flags.Lookup("suite")
	suiteFlag.Usage = "suites to run (default " + r.describeDefaultSuites() + ")" + suiteFlag.Usage

	r.session = in.newSession(suite.Command{
		Command:          command,
		DefaultDevices:   "the CPU and every GPU",
		Expects:          true,
		Resumable:        true,
		SkipsUnreachable: true,
	})
	command.RunE = in.action(func(ctx context.Context, _ []string) error {
		r.overview = !r.verbose
		var stages []runner.Stage
		err := r.Validate(ctx, func() (err error) {
			if err := r.resolveFlags(ctx); err != nil {
				return err
			}
			r.options.Interface = networkInterface
			stages, err = r.plannedStages(ctx)
			return err
		})
		if err != nil {
			return err
		}
		return r.withRunner(ctx, func(config runner.Config) error { return runner.RunAll(ctx, config, stages) })
	})
	return command
}

// runSuites are those that have a part in `run`.
func runSuites() []suite.Definition {
	return partition.Filter(registry.Suites, func(d suite.Definition) bool { return d.Stage != nil })
}

func suiteNames() []string {
	var names []string
	for _, definition := range runSuites() {
		names = append(names, definition.Name)
	}
	return names
}

// addStages lets the suites of these scopes add their flags to the command.
func (r *runSession) addStages(command *cobra.Command, scopes ...record.Scope) {
	existing := map[string]bool{}
	command.Flags().VisitAll(func(flag *pflag.Flag) { existing[flag.Name] = true })
	for i, definition := range runSuites() {
		if slices.Contains(scopes, definition.Scope) {
			r.stages[i] = runStage{Suite: definition.Suite, Stage: definition.Stage(command)}
		}
	}
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if !existing[flag.Name] {
			r.suiteFlags = append(r.suiteFlags, flag.Name)
		}
	})
}

func (r *runSession) describeDefaultSuites() string {
	var optIn []string
	for _, stage := range r.stages {
		if stage.OptIn != nil {
			optIn = append(optIn, stage.Name)
		}
	}
	if len(optIn) == 0 {
		return "all"
	}
	return "all but " + strings.Join(optIn, ", ")
}

// isSelected reports whether the flags ask for the suite and, in a retest, whether it failed.
func (r *runSession) isSelected(stage runStage) bool {
	return r.isAsked(stage) && r.failures.Has(stage.Name)
}

func (r *runSession) isAsked(stage runStage) bool {
	if stage.OptIn != nil {
		return stage.OptIn.Enabled()
	}
	return len(r.named) == 0 || slices.Contains(r.named, stage.Name)
}

// resolveFlags adopts those of an earlier run, reads --expect, and refuses all that it can before any node is contacted.
func (r *runSession) resolveFlags(ctx context.Context) (err error) {
	changesCases := r.anyGiven("quick", "suite", "device")
	if r.options.Resume != "" && (changesCases || r.anyGiven("seed", "expect") || r.anyGiven(r.suiteFlags...)) {
		return errors.New("--resume goes on with the run's own flags, and takes only those that say how to reach the nodes")
	}
	if r.options.Retest != "" && changesCases {
		return errors.New("--retest repeats the cases that failed, so it takes no --quick, --suite or --device")
	}
	r.expected, err = readExpectations(ctx, r.expect)
	if err != nil {
		return err
	}
	if err := r.loadEarlierRun(ctx, suiteNames()); err != nil {
		return err
	}
	if err := r.checkSelection(); err != nil {
		return err
	}
	r.options.Preset = suite.Standard
	if r.quick {
		r.options.Preset = suite.Quick
	}
	// A resumed run holds its expectations already. A retest has only now adopted its parent's --expect.
	if r.options.Resume == "" && r.expected == nil {
		r.expected, err = readExpectations(ctx, r.expect)
	}
	return err
}

// checkSelection refuses flags that ask for a suite which would not run.
func (r *runSession) checkSelection() error {
	for _, stage := range r.stages {
		if stage.OptIn != nil && slices.Contains(r.named, stage.Name) && !stage.OptIn.Enabled() {
			return stage.OptIn.Missing
		}
	}
	if r.failures != nil && !slices.ContainsFunc(r.stages, r.isSelected) {
		return fmt.Errorf("nothing that failed in %s can be measured again; `ridgeline report` judges it anew", r.options.Retest)
	}
	for _, stage := range r.stages {
		if stage.OptIn != nil && r.anyGiven(stage.OptIn.Flag) && !r.isSelected(stage) {
			return fmt.Errorf("no %s failed in %s, so a retest has none to repeat", stage.Name, r.options.Retest)
		}
	}
	return nil
}

// plannedStages asks every suite for its planner.
func (r *runSession) plannedStages(ctx context.Context) ([]runner.Stage, error) {
	var stages []runner.Stage
	for _, stage := range r.stages {
		planner, err := stage.Planner(ctx, r.session)
		if err != nil {
			return nil, err
		}
		// A retest reads the nodes' state whatever failed, since a repair may have brought in a bad part.
		alwaysRuns := stage.Scope == record.NodeState && r.isAsked(stage)
		stages = append(stages, runner.Stage{
			Suite:    stage.Suite,
			Planner:  planner,
			Selected: r.isSelected(stage) || alwaysRuns,
			Named:    slices.Contains(r.named, stage.Name),
		})
	}
	return stages, nil
}
