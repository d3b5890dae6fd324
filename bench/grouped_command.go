package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/groupedgemm"
)

const (
	timeRow   = "grouped command time"
	repeatRow = "grouped repeat fwd"
)

// compareCommand takes all but its last row from one run of the command: the default one, unless only some shapes are wanted.
func (s *score) compareCommand(a arena) {
	var shapes []string
	ran := sync.OnceValues(func() (watched, error) { return a.watch(shapes) })
	contests := []contest{
		{name: "mxfp8 fwd", mean: 1.25, unit: "TFLOP/s", measure: fromRun(ran, speedup(record.Fwd))},
		{name: "mxfp8 fwd_bwd", mean: 1.18, unit: "TFLOP/s", measure: fromRun(ran, speedup(record.FwdBwd))},
		{name: "memory", least: 1, unit: "GB", measure: fromRun(ran, watched.memory)},
	}
	for _, shape := range a.shapes {
		if slices.ContainsFunc(contests, func(c contest) bool { return a.only.MatchString(c.row(shape)) }) {
			shapes = append(shapes, "--shape="+shape.Shape.String())
		}
	}
	if a.only.MatchString(timeRow) && a.ctx.Err() == nil {
		const target = 3 * time.Minute
		shapes = nil
		w, err := ran()
		s.count(timeRow, fmt.Sprintf("%s  %.0f s for %d shapes (target %.0f)", timeRow, w.took.Seconds(), len(a.shapes), target.Seconds()), w.took > target, cmp.Or(err, w.exit))
	}
	for _, c := range contests {
		s.hold(a, c)
	}
	if a.only.MatchString(repeatRow) && a.ctx.Err() == nil {
		line, missed, err := a.repeat()
		s.count(repeatRow, "\n"+repeatRow+"  "+line, missed, err)
	}
}

func fromRun(ran func() (watched, error), figure func(watched, groupedgemm.Case) (outcome, error)) func(groupedgemm.Case) (outcome, error) {
	return func(c groupedgemm.Case) (outcome, error) {
		w, err := ran()
		if err != nil {
			return outcome{}, err
		}
		return figure(w, c)
	}
}

// A finished command has a run, even if it exited with an error.
type finished struct {
	record.Run
	took time.Duration
	exit error
}

func (a arena) command(args ...string) (f finished, err error) {
	folder, err := os.MkdirTemp("", "ridgeline-bench-")
	if err != nil {
		return f, err
	}
	defer os.RemoveAll(folder)
	self, _ := os.Executable()
	command := exec.CommandContext(a.ctx, self, append([]string{asRidgeline, record.GroupedGEMM, "--device", a.target.Name, "--out", folder}, args...)...)
	start := time.Now()
	said, exit := command.CombinedOutput()
	if f.took = time.Since(start); exit != nil {
		f.exit = fmt.Errorf("%w after %.0f s: %s", exit, f.took.Seconds(), lastLine(string(said)))
	}
	if f.Run, err = record.Open(folder); err != nil {
		return f, cmp.Or(f.exit, err)
	}
	return f, nil
}

func shapeOf(r record.Record) (s groupedgemm.Shape) {
	s.M, _ = r.Params.Int(record.ParamM)
	s.N, _ = r.Params.Int(record.ParamN)
	s.K, _ = r.Params.Int(record.ParamK)
	s.G, _ = r.Params.Int(record.ParamGroups)
	return s
}

func (f finished) mxfp8(shape groupedgemm.Shape, pass string) (record.Record, error) {
	for _, r := range f.Records {
		if shapeOf(r) == shape && r.Case == pass && r.Params.Text(record.ParamRecipe) == string(device.MXFP8) {
			if r.Status == record.OK && r.Metrics[record.Speedup] == 0 {
				return r, errors.New("no bf16 path was right")
			}
			return r, usable([]record.Record{r}, nil)
		}
	}
	return record.Record{}, cmp.Or(f.exit, errors.New("the run has no such record"))
}

func speedup(pass string) func(watched, groupedgemm.Case) (outcome, error) {
	return func(w watched, c groupedgemm.Case) (outcome, error) {
		r, err := w.mxfp8(c.Shape, pass)
		m := r.Metrics
		low, hasInterval := m[record.Speedup+"_low"]
		return outcome{
			ours: m[record.GFLOPs] / 1e3, theirs: m[record.FLOPs] / m[record.BF16TimeUS] / 1e6,
			ratio: measure.Summary{Median: m[record.Speedup], Low: low, High: m[record.Speedup+"_high"], HasInterval: hasInterval},
			peer:  fmt.Sprintf("%s bf16; %s, casts %.0f%%", r.Details[record.DetailAgainst], r.Details[record.DetailPath], 100*m[record.CastFraction]),
		}, err
	}
}

// repeat starts the command afresh each time.
func (a arena) repeat() (line string, missed bool, err error) {
	const runs, target = 5, 0.03
	shape := groupedgemm.Shape{M: 16384, N: 2048, K: 7168, G: 4}
	var speedups []float64
	for range runs {
		f, err := a.command("--shape", shape.String(), "--pass", record.Fwd)
		if err != nil {
			return "", false, err
		}
		r, err := f.mxfp8(shape, record.Fwd)
		if err != nil {
			return "", false, err
		}
		speedups = append(speedups, r.Metrics[record.Speedup])
	}
	spread := slices.Max(speedups)/slices.Min(speedups) - 1
	return fmt.Sprintf("mxfp8 at %v: speedups %.3f, within %.1f%% (target %.0f%%)", shape, speedups, 100*spread, 100*target), spread > target, nil
}
