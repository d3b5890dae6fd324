package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"ridgeline/internal/cluster"
	"ridgeline/internal/judge"
	"ridgeline/internal/op"
	"ridgeline/internal/report"
	"ridgeline/internal/result"
	"ridgeline/internal/stage"
	"ridgeline/internal/suite"
	"ridgeline/internal/worker"
)

// measuringFlags are shared by the commands that measure.
type measuringFlags struct {
	command   *cobra.Command
	selection worker.Selection
	seed      uint64
	timeout   time.Duration
	out       string
	json      bool
	// resume is the folder of a run to go on with, and retest that of one whose failures to repeat.
	resume, retest string
	nodeFlags
}

const usualTimeout = 10 * time.Minute

func (in *invocation) addMeasuringFlags(command *cobra.Command, usualDevices string) *measuringFlags {
	f := &measuringFlags{command: command, timeout: usualTimeout}
	in.measuring = append(in.measuring, f)
	flags := command.Flags()
	flags.SortFlags = false
	flags.Var(list[string]{&f.selection.Devices, "list", true, func(name string) (string, error) {
		if !worker.IsDeviceName(name) {
			return "", fmt.Errorf("%q is not cpu, cuda or cuda:N", name)
		}
		return name, nil
	}}, "device", "cpu, cuda or cuda:N (default "+usualDevices+")")
	complete(command, "device", op.CPU, op.CUDA, op.CUDA+":0")
	flags.Uint64Var(&f.seed, "seed", 1, "seed of the random inputs")
	flags.VarP(single("duration", &f.timeout, parseTimeout), "timeout", "T", "longest that one case may take; a bare number is seconds")
	addOutputFlags(command, &f.out, &f.json)
	f.nodeFlags.addTo(command, in)
	return f
}

// parseTimeout also reads nccl-tests' seconds, where 0 leaves the choice to us.
func parseTimeout(text string) (time.Duration, error) {
	if text == "0" {
		return usualTimeout, nil
	} else if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout <= 0 {
		return 0, errors.New("--timeout must be above zero, such as 90s or 10m")
	}
	return timeout, nil
}

// A plan is a run that has been accepted.
type plan struct {
	inventory []result.Node
	// notes are the records of what is left out.
	notes []result.Record
	// lanes, resumable and lost are a stage.Stage's.
	lanes        []stage.Lane
	suites       []suite.Suite
	resumable    bool
	lost         func(host, during string) result.Record
	expectations result.Expectations
	parent       string
	// records is how many to make room for at once, since growing a long list doubles it for a moment.
	records int
	// begun, if set, is told the run's directory before the first case.
	begun func(result.Directory)
}

// addInventory joins what another suite knows of the nodes.
func (p *plan) addInventory(nodes []result.Node) {
	index := map[string]int{}
	for i, node := range p.inventory {
		index[node.Host] = i
	}
	for _, node := range nodes {
		if i, known := index[node.Host]; known {
			node.Devices = append(p.inventory[i].Devices, node.Devices...)
			if facts := p.inventory[i].Facts; facts != nil {
				maps.Copy(facts, node.Facts)
				node.Facts = facts
			}
			p.inventory[i] = node
		} else {
			p.inventory = append(p.inventory, node)
		}
	}
}

// A planner is given the records of the run that is being resumed, if one is.
type planner func(workers *cluster.Pool, earlier []result.Record) (plan, error)

// measure is the whole of a measuring command. Nothing is written until the plan has been accepted.
func (in *invocation) measure(ctx context.Context, flags *measuringFlags, makePlan planner) error {
	workers := new(cluster.Pool)
	defer workers.Close()
	started := time.Now()
	if coordinating, err := in.assemble(ctx, flags, workers); err != nil || !coordinating {
		return err
	}
	var (
		run     result.Run
		journal *result.Journal
		err     error
	)
	if flags.resume != "" {
		if run, journal, err = result.Directory(flags.resume).Resume(); err != nil {
			return unwritable(err)
		}
		defer journal.Close()
		// Nothing is left to do, and a node that is down today must not spoil it.
		if !run.Manifest.Finished.IsZero() && judge.Verdict([]result.Run{run}, judge.Judge(run)) == result.Passed {
			return in.conclude(run, result.Directory(run.Name), flags.json, nil)
		} else if err := sameNodes(run, workers.Hosts()); err != nil {
			return err
		}
		in.manifest = run.Manifest
	}
	p, err := makePlan(workers, run.Records)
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
	}
	directory := result.Directory(run.Name)
	in.manifest = run.Manifest
	// A run goes on without its log.
	if log, err := os.OpenFile(directory.Path(result.LogFolder, "workers.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666); err == nil {
		defer log.Close()
		workers.LogTo(log)
	}
	if p.begun != nil {
		p.begun(directory)
	}

	result.HoldMany()
	run.Records = slices.Grow(run.Records, min(p.records, 1<<21))
	screen := in.watch(p.inventory, flags.json)
	keep := func(records []result.Record) ([]result.Record, error) {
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
func (in *invocation) soFar(records []result.Record) result.Run {
	manifest := *in.manifest
	manifest.Finished = manifest.Started // the stages that have run were not cut short
	return result.Run{Manifest: &manifest, Records: records}
}

func (in *invocation) begin(flags *measuringFlags, p plan, started time.Time) (result.Run, *result.Journal, error) {
	directory, err := result.MakeDirectory(flags.out)
	if err != nil {
		return result.Run{}, nil, err
	}
	run := result.Run{Name: string(directory), Manifest: &result.Manifest{
		Schema: result.Schema, Version: Version(), Command: append([]string{"ridgeline"}, in.args...), Seed: flags.seed,
		Started: started.UTC().Truncate(time.Millisecond), Inventory: p.inventory, Parent: p.parent, Expectations: p.expectations,
	}}
	journal, err := directory.Begin(*run.Manifest)
	return run, journal, err
}

// rejoin drops the notes that a resumed run has already, and marks it unfinished while it goes on.
func (p *plan) rejoin(run result.Run) error {
	type note struct {
		at     result.Place
		reason string
	}
	noted := map[note]bool{}
	for i := range run.Records {
		if r := &run.Records[i]; r.Peer == nil {
			noted[note{r.At, r.Reason}] = true
		}
	}
	p.notes = slices.DeleteFunc(p.notes, func(r result.Record) bool { return noted[note{r.At, r.Reason}] })
	// A node that was down at first needs its models known, to be compared.
	for _, node := range p.inventory {
		i := slices.IndexFunc(run.Manifest.Inventory, func(n result.Node) bool { return n.Host == node.Host })
		if i < 0 {
			run.Manifest.Inventory = append(run.Manifest.Inventory, node)
		} else if len(run.Manifest.Inventory[i].Devices) == 0 {
			run.Manifest.Inventory[i] = node
		}
	}
	run.Manifest.Finished = time.Time{}
	return result.Directory(run.Name).WriteJSON(result.ManifestFile, run.Manifest)
}

// conclude judges the run and writes what it can, even after the run has stopped early.
func (in *invocation) conclude(run result.Run, directory result.Directory, json bool, stopped error) error {
	var unsaved error
	if stopped == nil && run.Manifest.Finished.IsZero() {
		run.Manifest.Finished = time.Now().UTC().Truncate(time.Millisecond)
		unsaved = directory.WriteJSON(result.ManifestFile, run.Manifest)
	}
	judged := in.judge(run).Remembering()
	var unprinted error
	if json {
		unprinted = report.JSON(in.stdout, judged)
	} else {
		unprinted = report.Summary(in.stdout, styleFor(in.stdout), judged)
	}
	if i := slices.IndexFunc(run.Records, func(r result.Record) bool { return r.Status == result.Error }); i >= 0 && stopped == nil {
		in.say(firstError(run.Records[i]))
	}
	unpublished := in.publish(directory, judged)
	return cmp.Or(stopped, unsaved, unpublished, unprinted)
}

func firstError(r result.Record) string {
	switch r.Case {
	case result.Unreachable:
		return r.At.Host + " cannot be reached: " + r.Reason
	case result.Preflight, result.KernelLog, "device":
		return fmt.Sprintf("on %v, %s", r.At, r.Reason)
	}
	return r.Case + " did not finish: " + r.Reason
}

// unwritable blames the user's --out, unless the disk is full.
func unwritable(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return err
	}
	return suite.BadInput{Cause: err}
}
