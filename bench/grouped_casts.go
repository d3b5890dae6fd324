package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"gonum.org/v1/gonum/floats"

	"ridgeline/internal/backend/cuda"
	"ridgeline/internal/device"
	"ridgeline/internal/human"
	"ridgeline/internal/lowp"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/groupedgemm"
	"ridgeline/internal/verify"
)

// castsCommand makes this program the session that times casts. A kernel's fault then ends only that process.
const castsCommand = "grouped-casts"

func (s *score) compareCasts(a arena) {
	self, _ := os.Executable()
	caster := &session{ctx: a.ctx, argv: []string{self, castsCommand, a.target.Name}}
	defer caster.close()
	hold := func(recipe device.Recipe, pass string) {
		s.hold(a, contest{name: fmt.Sprint("casts ", recipe, " ", pass), mean: 0.8, unit: "GB/s", measure: func(c groupedgemm.Case) (outcome, error) {
			r, err := caster.ask(request{Pose: poseOf(c, recipe, pass)})
			if err != nil {
				return outcome{}, err
			}
			o := rates(1e-9, measure.Series{Seconds: r.Seconds}, measure.Series{Seconds: r.Rival})
			o.peer = r.Name
			return o, nil
		}})
	}
	hold(device.MXFP8, record.Fwd)
	for _, recipe := range []device.Recipe{device.MXFP8, device.FP8Rowwise, device.FP8Block} {
		hold(recipe, record.FwdBwd)
	}
}

func openGPU(name string) (*cuda.Device, error) {
	index, _ := device.GPUIndex(name)
	return cuda.Open(index)
}

// serveCasts ends at its first error, which may have cost it the GPU's context.
func serveCasts(name string) error {
	device, err := openGPU(name)
	if err != nil {
		return err
	}
	defer device.Close()
	for requests := json.NewDecoder(os.Stdin); ; {
		var q request
		if err := requests.Decode(&q); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		r, err := castsAgainstCopy(device, *q.Pose)
		if err != nil {
			return err
		}
		if err := json.NewEncoder(os.Stdout).Encode(r); err != nil {
			return err
		}
	}
}

// castsAgainstCopy interleaves the casts with two copies, from cold caches, and keeps the faster copy. A long one repays its launch,
// and one as short as the casts leaves as much of its output in L2. The samples are seconds for one byte.
func castsAgainstCopy(dev device.Device, p pose) (reply, error) {
	w := &suite.Workspace{Device: dev}
	defer w.Free()
	problem := p.load(w)
	if w.Err != nil {
		return reply{}, w.Err
	}
	ours, err := dev.Bind(problem.Grouped, device.Tuned)
	if err != nil {
		return reply{}, err
	}
	defer ours.Close()
	if ours.Stages.Casts == nil {
		return reply{}, errors.New("this kernel does not run its casts apart from its products")
	}
	const longCopy = 1 << 30
	launches, moved := []measure.Launch{ours.Stages.Casts}, []float64{ours.Stages.CastBytes}
	for _, bytes := range []int64{longCopy, min(int64(ours.Stages.CastBytes/2), longCopy)} {
		words := bytes / device.I32.Size() / device.StreamAlignment * device.StreamAlignment
		stream := device.Stream{Traffic: device.Copy, Level: device.DRAM, Passes: 1, Dst: w.Alloc(device.I32, words), Src: w.Poisoned(device.I32, words)}
		if w.Err != nil {
			return reply{}, w.Err
		}
		copier, err := dev.Bind(stream, device.Tuned)
		if err != nil {
			return reply{}, err
		}
		defer copier.Close()
		launches, moved = append(launches, copier.Launch), append(moved, float64(2*words*device.I32.Size()))
	}
	h := measure.Harness{Time: dev.Time, Flush: func() error { return dev.Flush(w.Buffers) }, Effort: measure.Effort{Warmup: 5 * time.Millisecond}}
	series, err := h.Interleave(launches...)
	if err != nil {
		return reply{}, err
	}
	if fault, err := problem.CheckCasts(ours.Stages.Values); err != nil || fault != "" {
		return reply{}, cmp.Or(err, errors.New(fault))
	}
	for side, bytes := range moved {
		floats.Scale(1/bytes, series[side].Seconds)
	}
	rival := 1
	if measure.Median(series[2].Seconds) < measure.Median(series[1].Seconds) {
		rival = 2
	}
	return reply{Name: "a copy of " + human.Bytes(moved[rival]/2), Seconds: series[0].Seconds, Rival: series[rival].Seconds}, nil
}

// load returns the problem inside its verifier.
func (p pose) load(w *suite.Workspace) verify.Grouped {
	g := device.Grouped{M: p.M, N: p.N, K: p.K, G: int64(len(p.Offsets)), Recipe: p.Recipe, Rule: lowp.Floor}
	if g.Offsets = w.Alloc(device.I32, g.G); w.Err == nil {
		w.Err = g.Offsets.Write(0, device.Bytes(p.Offsets))
	}
	sources := verify.Sources{}
	input := func(stream uint64, n int64) device.Buffer {
		source := device.NewNormal(1, stream, device.BF16)
		b := w.Filled(device.BF16, n, source)
		sources[b] = source.At
		return b
	}
	g.A, g.W, g.Y = input(0, g.M*g.K), input(1, g.G*g.N*g.K), w.Alloc(device.BF16, g.M*g.N)
	if p.Backward {
		g.DY, g.DA, g.DW = input(2, g.M*g.N), w.Alloc(device.BF16, g.M*g.K), w.Alloc(device.BF16, g.G*g.N*g.K)
	}
	return verify.Grouped{Grouped: g, Ends: p.Offsets, Input: sources.Regenerate}
}
