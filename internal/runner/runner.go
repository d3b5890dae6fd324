// Package runner has a run's policy: the order of the suites, parallel lanes, resume, retest, leaving bad nodes out,
// lost nodes, the manifest and the journal. It knows a suite only by its scope and its planner.
package runner

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// A Config describes one run.
type Config struct {
	suite.Options
	// Workers has been connected to the nodes. The run closes it after the last case.
	Workers  *cluster.Pool
	Judge    judge.Judge
	Reporter Reporter
	// Manifest has what the command line knows of a new run: the version, the command, the start and the Slurm job.
	Manifest record.Manifest
	// Failures are what a retest repeats, and nil in any other run.
	Failures *judge.Failures
	// Expected is the file of --expect, or nil.
	Expected *record.Expectations
	// Unsaved keeps the run in memory. It then has no folder, and no Name.
	Unsaved bool
}

// A Stage is one suite of a run.
type Stage struct {
	record.Suite
	Planner suite.Planner
	// Selected reports that the suite is to run, and Named that --suite lists it.
	Selected, Named bool
}

// A Reporter shows a run to the user.
type Reporter interface {
	// Start is called before the first case.
	Start(inventory []record.Node) Progress
	// Report judges the run, prints its summary, and writes its report into its folder.
	Report(run record.Run, stoppedEarly bool) error
}

// Progress follows the cases as they run. Starting and Show are those of an Executor.
type Progress interface {
	Starting(c suite.Case, ended, total int)
	Show([]record.Record)
	// StageEnded is called once every node is through a stage of `run`, and its records have been shown.
	StageEnded(suiteName string)
	Close()
}

// A FolderError reports that the run's folder could not be made or reopened.
type FolderError struct{ Cause error }

func (e FolderError) Error() string { return e.Cause.Error() }
func (e FolderError) Unwrap() error { return e.Cause }

// maxPreallocatedRecords bounds the room that is made for a run's records at its start.
const maxPreallocatedRecords = 1 << 21

// A runner is the state of one run.
type runner struct {
	Config
	stages  []Stage
	run     record.Run
	journal *record.Journal
	// watcher is nil unless a NodeState suite is selected.
	watcher suite.Watcher
}

// RunSuite runs a suite's own command.
func RunSuite(ctx context.Context, config Config, description record.Suite, planner suite.Planner) error {
	stage := Stage{Suite: description, Planner: planner, Selected: true, Named: true}
	r := &runner{Config: config, stages: []Stage{stage}}
	return r.measure(ctx, r.planSuite)
}

// RunAll runs `run`. It takes every registered suite, selected or not, in the order to run them in.
func RunAll(ctx context.Context, config Config, stages []Stage) error {
	r := &runner{Config: config, stages: stages}
	return r.measure(ctx, r.planAll)
}

// measure plans, runs and reports. Nothing is written until the plan has been accepted.
func (r *runner) measure(ctx context.Context, makePlan func(context.Context) (*runPlan, error)) error {
	defer func() {
		if r.journal != nil {
			r.journal.Close()
		}
	}()
	var reconnections []record.Record
	if r.Resume != "" {
		var err error
		r.run, r.journal, err = record.Directory(r.Resume).Resume()
		if err != nil {
			return FolderError{err}
		}
		// Nothing is left to do, and a node that is down today must not change the verdict.
		if r.hasPassed() {
			return r.finish(nil)
		}
		if err := checkSameNodes(r.run, r.Workers.Hosts()); err != nil {
			return err
		}
		reconnections = record.Reconnections(r.run.Records, r.isReached)
		r.run.Records = record.DropSuperseded(append(r.run.Records, reconnections...))
	}

	r.readState(ctx)
	plan, err := makePlan(ctx)
	if r.watcher != nil && ctx.Err() == nil {
		plan, err = r.addState(plan, err)
	}
	err = cmp.Or(r.Workers.Outage(ctx, time.Time{}), err)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return err
	}

	if r.Resume != "" {
		err = r.reopen(plan, reconnections)
	} else {
		err = r.create(plan)
	}
	if err != nil {
		return err
	}
	return r.finish(r.execute(ctx, plan))
}

func (r *runner) directory() record.Directory { return record.Directory(r.run.Name) }

// create makes a new run's folder, manifest and journal.
func (r *runner) create(plan *runPlan) error {
	manifest := r.Manifest
	manifest.Schema = record.Schema
	manifest.Seed = r.Seed
	manifest.Parent = r.Retest
	manifest.Lineage = r.Failures.Lineage(r.Retest)
	manifest.Inventory = plan.inventory
	manifest.Expectations = plan.expectations
	manifest.Expectations.SetFile(r.Expected)
	manifest.Expectations.Inherited = r.Failures.Baselines()
	manifest.Required = append([]record.Requirement{}, r.Judge.Require(&manifest, r.Failures)...)
	r.run = record.Run{Manifest: &manifest}
	if r.Unsaved {
		return nil
	}
	directory, err := record.MakeDirectory(r.Out)
	if err != nil {
		return FolderError{err}
	}
	r.run.Name = string(directory)
	r.journal, err = directory.Begin(manifest)
	if err != nil {
		return FolderError{err}
	}
	return nil
}

// execute runs the plan's cases. Its error says why the run stopped early.
func (r *runner) execute(ctx context.Context, plan *runPlan) error {
	if !r.Unsaved {
		logPath := r.directory().Path(record.LogFolder, "workers.log")
		// A run can do without its log.
		if log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666); err == nil {
			defer log.Close()
			r.Workers.LogTo(log)
		}
		for _, started := range plan.started {
			started(r.directory())
		}
	}
	defer r.Workers.Close()
	// Growing a long list doubles its memory for a moment.
	r.run.Records = slices.Grow(r.run.Records, min(plan.recordCount, maxPreallocatedRecords))

	progress := r.Reporter.Start(plan.inventory)
	defer progress.Close()
	first := slices.Concat(plan.state, plan.notes)
	_, err := r.store(first)
	progress.Show(first)
	if err != nil {
		return err
	}
	if stage, found := r.stateStage(); found {
		progress.StageEnded(stage.Name)
	}
	plan.stageEnds.ended = progress.StageEnded
	executor := Executor{
		Workers:   r.Workers,
		Timeout:   r.Timeout,
		Lanes:     plan.lanes,
		Resumable: plan.resumable,
		Lost:      plan.lost,
		Starting:  progress.Starting,
		Keep:      r.store,
		Show:      progress.Show,
	}
	for _, stage := range r.stages {
		executor.Suites = append(executor.Suites, stage.Suite)
	}
	return executor.Run(ctx, r.run.Records, plan.plans...)
}

func (r *runner) store(records []record.Record) ([]record.Record, error) {
	r.run.Records = append(r.run.Records, records...)
	if r.Unsaved {
		return r.run.Records, nil
	}
	return r.run.Records, r.journal.Append(records...)
}

// snapshot returns the run under way, to be judged.
func (r *runner) snapshot(records []record.Record) record.Run {
	manifest := *r.run.Manifest
	manifest.Finished = manifest.Started // the stages that have run were not cut short
	return record.Run{Manifest: &manifest, Records: records}
}

// finish completes the manifest and reports. A run that stopped early, for the given reason, still gets its report.
func (r *runner) finish(stopped error) error {
	var saveErr error
	if stopped != nil {
		r.run.Warnings = append(r.run.Warnings, "the run stopped early: "+stopped.Error())
		if !r.Unsaved {
			stopped = fmt.Errorf("%w; the records so far are in %s", stopped, r.directory())
		}
	} else if r.run.Manifest.Finished.IsZero() {
		r.run.Manifest.Finished = time.Now().UTC().Truncate(time.Millisecond)
		r.run.Manifest.Records = len(r.run.Records)
		if !r.Unsaved {
			saveErr = r.directory().WriteJSON(record.ManifestFile, r.run.Manifest)
		}
	}
	reportErr := r.Reporter.Report(r.run, stopped != nil)
	return cmp.Or(stopped, saveErr, reportErr)
}
