package cli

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
	"ridgeline/internal/registry"
	"ridgeline/internal/render"
	"ridgeline/internal/stage"
)

// measure is the whole of a measuring command. Nothing is written until the plan has been accepted.
func (in *invocation) measure(ctx context.Context, flags *measuringFlags, makePlan planner) error {
	workers := new(cluster.Pool)
	defer workers.Close()
	started := time.Now()
	if coordinating, err := in.assemble(ctx, flags, workers); err != nil || !coordinating {
		return err
	}
	var (
		run     record.Run
		journal *record.Journal
		err     error
		// reconnections are of the nodes that a resumed run had not been able to reach.
		reconnections []record.Record
	)
	if flags.resume != "" {
		if run, journal, err = record.Directory(flags.resume).Resume(); err != nil {
			return unwritable(err)
		}
		defer journal.Close()
		// Nothing is left to do, and a node that is down today must not spoil it.
		if !run.Manifest.Finished.IsZero() && judge.Verdict([]record.Run{run}, registry.Judge().Findings(run)) == record.Passed {
			return in.conclude(run, record.Directory(run.Name), flags.json, nil)
		} else if err := sameNodes(run, workers.Hosts()); err != nil {
			return err
		}
		in.manifest = run.Manifest
		reconnections = record.Reconnections(run.Records, func(host string) bool { return isReached(workers, host) })
		run.Records = record.DropSuperseded(append(run.Records, reconnections...))
	}
	p, err := makePlan(workers, run.Records)
	err = cmp.Or(workers.Outage(ctx, time.Time{}), err)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return err
	}
	if journal == nil {
		if run, journal, err = in.begin(flags, p, started); err != nil {
			return unwritable(err)
		}
		defer journal.Close()
	} else if err := p.rejoin(run); err != nil {
		return err
	} else if err := journal.Append(reconnections...); err != nil {
		return err
	}
	directory := record.Directory(run.Name)
	in.manifest = run.Manifest
	// A run goes on without its log.
	if log, err := os.OpenFile(directory.Path(record.LogFolder, "workers.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666); err == nil {
		defer log.Close()
		workers.LogTo(log)
	}
	if p.begun != nil {
		p.begun(directory)
	}

	record.HoldMany()
	run.Records = slices.Grow(run.Records, min(p.records, 1<<21))
	screen := in.watch(p.inventory, flags.json)
	keep := func(records []record.Record) ([]record.Record, error) {
		run.Records = append(run.Records, records...)
		return run.Records, journal.Append(records...)
	}
	_, stopped := keep(p.notes)
	if screen.show(p.notes); stopped == nil {
		stopped = stage.Stage{
			Workers: workers, Timeout: flags.timeout, Lanes: p.lanes, Resumable: p.resumable, Lost: p.lost,
			Starting: screen.starting, Keep: keep, Show: screen.show,
		}.Run(ctx, run.Records, p.suites...)
	}
	screen.close()
	workers.Close()
	if stopped != nil {
		run.Warnings = append(run.Warnings, "the run stopped early: "+stopped.Error())
		stopped = fmt.Errorf("%w; the records so far are in %s", stopped, directory)
	}
	return in.conclude(run, directory, flags.json, stopped)
}

// soFar is the run that is under way, to be judged.
func (in *invocation) soFar(records []record.Record) record.Run {
	manifest := *in.manifest
	manifest.Finished = manifest.Started // the stages that have run were not cut short
	return record.Run{Manifest: &manifest, Records: records}
}

func (in *invocation) begin(flags *measuringFlags, p plan, started time.Time) (record.Run, *record.Journal, error) {
	directory, err := record.MakeDirectory(flags.out)
	if err != nil {
		return record.Run{}, nil, err
	}
	run := record.Run{Name: string(directory), Manifest: &record.Manifest{
		Schema: record.Schema, Version: Version(), Command: in.storedCommand(), Seed: flags.seed,
		Started: started.UTC().Truncate(time.Millisecond), Inventory: p.inventory, Parent: p.parent, Expectations: p.expectations,
	}}
	run.Manifest.Slurm = flags.slurmJob()
	run.Manifest.Required = append([]record.Requirement{}, registry.Judge().Require(run.Manifest, p.failed)...)
	journal, err := directory.Begin(*run.Manifest)
	return run, journal, err
}

// conclude judges the run and writes what it can, even after the run has stopped early.
func (in *invocation) conclude(run record.Run, directory record.Directory, json bool, stopped error) error {
	var unsaved error
	if stopped == nil && run.Manifest.Finished.IsZero() {
		run.Manifest.Finished = time.Now().UTC().Truncate(time.Millisecond)
		run.Manifest.Records = len(run.Records)
		unsaved = directory.WriteJSON(record.ManifestFile, run.Manifest)
	}
	judged := in.judge(run).Remembering()
	var unprinted error
	if json {
		unprinted = render.JSON(in.stdout, judged)
	} else {
		unprinted = render.Summary(in.stdout, styleFor(in.stdout), judged)
	}
	if i := slices.IndexFunc(run.Records, func(r record.Record) bool { return r.Status == record.Error }); i >= 0 && stopped == nil {
		in.say(firstError(run.Records[i]))
	}
	unpublished := in.publish(directory, judged)
	return cmp.Or(stopped, unsaved, unpublished, unprinted)
}

func firstError(r record.Record) string {
	switch r.Case {
	case record.Unreachable:
		if r.Details[record.DetailCause] == record.CauseSetup {
			return "cannot start on " + r.At.Host + ": " + r.Reason
		}
		return r.At.Host + " cannot be reached: " + r.Reason
	case record.Preflight, record.KernelLog, record.WholeDevice:
		return fmt.Sprintf("on %v, %s", r.At, r.Reason)
	}
	return r.Case + " did not finish: " + r.Reason
}
