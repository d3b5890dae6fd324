package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/render"
	"ridgeline/internal/runner"
	"ridgeline/internal/suite"
)

// This file hands a measuring command to package runner, and shows the runner's progress and report on the terminal.

func (s *session) Measure(ctx context.Context, planner suite.Planner) error {
	if err := s.readExpectFlag(ctx); err != nil {
		return err
	}
	return s.withRunner(ctx, func(config runner.Config) error { return runner.RunSuite(ctx, config, s.suite, planner) })
}

func (s *session) MeasureWithLoad(ctx context.Context, planner suite.Planner, length time.Duration) error {
	if err := s.readExpectFlag(ctx); err != nil {
		return err
	}
	var loads []runner.LoadStage
	for _, definition := range registry.Suites {
		if definition.PlanLoad != nil {
			loads = append(loads, runner.LoadStage{Suite: definition.Suite, Plan: definition.PlanLoad})
		}
	}
	state := runner.Stage{Suite: s.suite, Planner: planner, Selected: true, Named: true}
	return s.withRunner(ctx, func(config runner.Config) error { return runner.RunWithLoad(ctx, config, state, loads, length) })
}

// readExpectFlag reads the file that a suite's own command was given, if any.
func (s *session) readExpectFlag(ctx context.Context) error {
	if s.expect == "" {
		return nil
	}
	return s.Validate(ctx, func() (err error) {
		s.expected, err = readExpectations(ctx, s.expect)
		return err
	})
}

// withRunner connects to the nodes and, on the coordinator alone, calls run with the runner's configuration.
func (s *session) withRunner(ctx context.Context, run func(runner.Config) error) error {
	workers := new(cluster.Pool)
	defer workers.Close()
	started := time.Now()
	isCoordinator, err := s.Connect(ctx, workers)
	if err != nil || !isCoordinator {
		return err
	}
	err = run(runner.Config{
		Options:  s.options,
		Workers:  workers,
		Judge:    registry.Judge(),
		Reporter: reporter{in: s.in, json: s.options.JSON, brief: s.command.Brief, overview: s.overview, suite: s.suite.Name},
		Manifest: record.Manifest{
			Version: Version(),
			Command: record.RedactCommand(append([]string{"ridgeline"}, s.in.args...)),
			Started: started.UTC().Truncate(time.Millisecond),
			Slurm:   s.nodeFlags.slurmJob(),
		},
		Failures: s.failures,
		Expected: s.expected,
		Unsaved:  s.command.Brief && s.options.Out == "",
	})
	if errors.As(err, new(runner.FolderError)) {
		return unwritable(err)
	}
	return err
}

// A reporter implements runner.Reporter on the terminal.
type reporter struct {
	in   *invocation
	json bool
	// brief is the Command.Brief of the suite's own command.
	brief bool
	// overview is session.overview.
	overview bool
	suite    string
}

func (r reporter) Start(inventory []record.Node) runner.Progress {
	s := newScreen(r.in, inventory)
	switch {
	case r.overview:
		s.followStages()
	case !r.json && !r.brief:
		s.listRows(inventory)
	}
	s.start()
	return s
}

func (r reporter) Report(run record.Run, stoppedEarly bool) error {
	in := r.in
	judged := in.conclude(registry.Judge().Together(run))
	var printErr error
	switch {
	case r.json:
		printErr = render.JSON(in.stdout, judged)
	case r.brief:
		printErr = render.Brief(in.stdout, styleFor(in.stdout), judged, r.suite)
	case r.overview:
		printErr = render.Overview(in.stdout, styleFor(in.stdout), judged)
	default:
		printErr = render.Summary(in.stdout, styleFor(in.stdout), judged)
	}
	firstError := slices.IndexFunc(run.Records, func(r record.Record) bool { return r.Status == record.Error })
	errorsAreListed := r.brief || r.overview && !r.json
	if firstError >= 0 && !stoppedEarly && !errorsAreListed {
		in.log(describeError(run.Records[firstError]))
	}
	if run.Name == "" {
		return printErr
	}
	publishErr := in.publish(record.Directory(run.Name), judged)
	return cmp.Or(publishErr, printErr)
}

// describeError is an error record as one line for standard error.
func describeError(r record.Record) string {
	switch r.Case {
	case record.Unreachable:
		if r.Details[record.DetailCause] == record.CauseSetup {
			return "cannot start on " + r.At.Host + ": " + r.Reason
		}
		return r.At.Host + " cannot be reached: " + r.Reason
	case record.Preflight, record.KernelLog, record.Counters, record.WholeDevice:
		return fmt.Sprintf("on %v, %s", r.At, r.Reason)
	}
	return r.Case + " did not finish: " + r.Reason
}
