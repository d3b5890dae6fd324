package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"ridgeline/internal/cluster"
	"ridgeline/internal/op"
	"ridgeline/internal/report"
	"ridgeline/internal/result"
	"ridgeline/internal/stage"
	"ridgeline/internal/suite"
	"ridgeline/internal/worker"
)

// measuringFlags are shared by the commands that measure.
type measuringFlags struct {
	selection worker.Selection
	seed      uint64
	timeout   time.Duration
	out       string
	json      bool
}

func (f *measuringFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.SortFlags = false
	flags.Var(list[string]{&f.selection.Devices, "list", true, func(name string) (string, error) {
		if !worker.IsDeviceName(name) {
			return "", fmt.Errorf("%q is not cpu, cuda or cuda:N", name)
		}
		return name, nil
	}}, "device", "cpu, cuda or cuda:N (default the CPU and every GPU)")
	complete(command, "device", op.CPU, op.CUDA, op.CUDA+":0")
	flags.Uint64Var(&f.seed, "seed", 1, "seed of the random inputs")
	flags.DurationVar(&f.timeout, "timeout", 10*time.Minute, "longest that one case may take")
	addOutputFlags(command, &f.out, &f.json)
}

// A planner turns the targets into the suites to run on them.
type planner func([]suite.Target) ([]suite.Suite, error)

// measure is the whole of a measuring command. Nothing is written until the plan has been accepted.
func (in *invocation) measure(ctx context.Context, flags measuringFlags, plan planner) error {
	if flags.timeout <= 0 {
		return suite.BadInputf("--timeout must be above zero, not %v", flags.timeout)
	}
	workers := new(cluster.Pool)
	defer workers.Close()
	started := time.Now()
	survey, err := worker.Take(ctx, workers, flags.selection)
	if err != nil {
		return err
	}
	suites, err := plan(survey.Targets)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return err
	}

	directory, err := result.MakeDirectory(flags.out)
	if err != nil {
		return unwritable(err)
	}
	run := result.Run{Name: string(directory), Manifest: &result.Manifest{
		Schema: result.Schema, Version: version(), Command: append([]string{"ridgeline"}, in.args...), Seed: flags.seed,
		Started: started.UTC().Truncate(time.Millisecond), Inventory: []result.Node{survey.Node},
	}}
	journal, err := directory.Begin(*run.Manifest)
	if err != nil {
		return unwritable(err)
	}
	defer journal.Close()
	// A run goes on without its log.
	if log, err := os.Create(directory.Path(result.LogFolder, "workers.log")); err == nil {
		defer log.Close()
		workers.LogTo(log)
	}

	screen := in.watch(survey.Node, flags.json)
	keep := func(records []result.Record) error {
		run.Records = append(run.Records, records...)
		screen.show(records)
		return journal.Append(records...)
	}
	stopped := keep(survey.Records(result.Roofline))
	if stopped == nil {
		stopped = stage.Stage{Workers: workers, Timeout: flags.timeout, Starting: screen.starting, Keep: keep}.Run(ctx, suites...)
	}
	screen.close()
	workers.Close()
	if stopped != nil {
		run.Warnings = append(run.Warnings, "the run stopped early: "+stopped.Error())
		stopped = fmt.Errorf("%w; the records so far are in %s", stopped, directory)
	}
	return in.conclude(run, directory, flags.json, stopped)
}

// conclude judges the run and writes what it can, even after the run has stopped early.
func (in *invocation) conclude(run result.Run, directory result.Directory, json bool, stopped error) error {
	var unsaved error
	if stopped == nil {
		run.Manifest.Finished = time.Now().UTC().Truncate(time.Millisecond)
		unsaved = directory.WriteJSON(result.ManifestFile, run.Manifest)
	}
	judged := in.judge(run)
	var unprinted error
	if json {
		unprinted = report.JSON(in.stdout, judged)
	} else {
		unprinted = report.Summary(in.stdout, styleFor(in.stdout), judged)
	}
	unpublished := in.publish(directory, judged)
	return cmp.Or(stopped, unsaved, unpublished, unprinted)
}

// unwritable blames the user's --out, unless the disk is full.
func unwritable(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return err
	}
	return suite.BadInput{Cause: err}
}
