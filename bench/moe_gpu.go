package main

import (
	"context"
	_ "embed"
	"fmt"
	"os/exec"
	"strconv"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/moe"
	"ridgeline/internal/suites/roofline"
)

//go:embed peers/moe.py
var moeScript string

// moeBeside alternates one call, of so many ranks on the target's card, with a peer.
func (b bench) moeBeside(call string, ranks int, name string, peer measure.Sampler) (measure.Summary, string, error) {
	var series []measure.Series
	_, err := b.moeChecked(moeRequest(moe.Placement{Kind: device.CUDA, GPUs: []string{b.target.Name}, Ranks: ranks}, moeTokens),
		func(ctx context.Context, c *moe.Case) (records []record.Record, err error) {
			records, series, err = c.Against(ctx, call, peer)
			return records, err
		})
	if err != nil {
		return measure.Summary{}, "", err
	}
	meaning := fmt.Sprintf("our %.4g µs over %.4g µs of %s", 1e6*measure.Median(series[0].Seconds), 1e6*measure.Median(series[1].Seconds), name)
	return measure.Speedup(series[1], series[0]), meaning, nil
}

// besideTorch flushes no cache on either side.
func besideTorch(call string) func(bench) (measure.Summary, string, error) {
	return func(b bench) (cost measure.Summary, meaning string, err error) {
		args := []string{"-c", moeScript, b.target.Name, call}
		for _, size := range []int{moeExperts, moeTopK, moeHidden, moeTokens} {
			args = append(args, strconv.Itoa(size))
		}
		err = drive(exec.CommandContext(b.ctx, interpreter(), args...), nil, func(name string, peer measure.Sampler) (err error) {
			cost, meaning, err = b.moeBeside(call, 1, name, peer)
			return err
		})
		return cost, meaning, err
	}
}

// leastBytes reads each of a rank's inputs once and writes each output once. Every slot has a row, an index and a weight.
func leastBytes(call string) int64 {
	const slots = moeTokens * moeTopK
	if call == record.Dispatch {
		return moeTokens*moeRowBytes() + slots*(4+moeRowBytes())
	}
	return slots*(4+4+moeLayer.OutputBytes()) + moeTokens*moeLayer.CombinedBytes()
}

// besideCopy has the roofline's copy in device memory, whose rate counts what it reads and what it writes.
func besideCopy(call string, ranks int) func(bench) (measure.Summary, string, error) {
	return func(b bench) (measure.Summary, string, error) {
		ceiling, least := sized("triad", device.F32, 1), float64(int64(ranks)*leastBytes(call))
		ceiling.wanted = func(c roofline.Case) bool { return c.Ceiling.Traffic == device.Copy && c.Ceiling.Level == device.DRAM }
		copier, err := ceiling.find(b.target)
		if err != nil {
			return measure.Summary{}, "", err
		}
		name := fmt.Sprintf("%.1f MB at the copy rate; the ranks share the card", least/1e6)
		return b.moeBeside(call, ranks, name, func(time.Duration) (measure.Series, error) {
			records, err := copier.Run(b.ctx, b.workers)
			if err := usable(records, err); err != nil {
				return measure.Series{}, err
			}
			return measure.Series{Seconds: []float64{least / (1e9 * records[0].Metrics[record.GBytes])}}, nil
		})
	}
}
