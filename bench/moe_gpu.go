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
	moeresults "ridgeline/internal/suites/moe/results"
	"ridgeline/internal/suites/roofline"
)

//go:embed peers/moe.py
var moeScript string

// moeAgainst times dispatch or combine, as call says, in turns with a peer. All the ranks run on the target's card.
func (b groupBench) moeAgainst(call string, ranks int, name string, peer measure.Sampler) (measure.Summary, string, error) {
	var series []measure.Series
	_, err := b.moeChecked(moeRequest(moe.Placement{Kind: b.target.Kind, GPUs: []string{b.target.Name}, Ranks: ranks}, moeTokens),
		func(ctx context.Context, c *moe.Case) (records []record.Record, err error) {
			records, series, err = c.Against(ctx, call, peer)
			return records, err
		})
	if err != nil {
		return measure.Summary{}, "", err
	}
	return measure.Speedup(series[1], series[0]), describeTimes(series, name), nil
}

// againstTorchMoE compares one rank's dispatch or combine with PyTorch's. Neither side flushes the caches.
func againstTorchMoE(call string) func(groupBench) (measure.Summary, string, error) {
	return func(b groupBench) (cost measure.Summary, meaning string, err error) {
		args := []string{"-c", moeScript, b.target.Name, call}
		for _, size := range []int{moeExperts, moeTopK, moeHidden, moeTokens} {
			args = append(args, strconv.Itoa(size))
		}
		err = drive(exec.CommandContext(b.ctx, interpreter(), args...), nil, func(name string, peer measure.Sampler) (err error) {
			cost, meaning, err = b.moeAgainst(call, 1, name, peer)
			return err
		})
		return cost, meaning, err
	}
}

// minBytes is a call's least traffic: it reads each of a rank's inputs once and writes each output once.
// Every slot has a row, an index and a weight.
func minBytes(call string) int64 {
	const slots = moeTokens * moeTopK
	if call == moeresults.Dispatch {
		return moeTokens*moeRowBytes() + slots*(4+moeRowBytes())
	}
	return slots*(4+4+moeShape.OutputBytes()) + moeTokens*moeShape.CombinedBytes()
}

// againstCopy compares with the roofline's copy in device memory, whose rate counts what it reads and what it writes.
func againstCopy(call string, ranks int) func(groupBench) (measure.Summary, string, error) {
	return func(b groupBench) (measure.Summary, string, error) {
		ceiling := sized("triad", device.F32, 1)
		least := float64(int64(ranks) * minBytes(call))
		ceiling.wanted = func(c roofline.Case) bool { return c.Ceiling.Traffic == device.Copy && c.Ceiling.Level == device.DRAM }
		copier, err := ceiling.find(b.target)
		if err != nil {
			return measure.Summary{}, "", err
		}
		name := fmt.Sprintf("%.1f MB at the copy rate; the ranks share the card", least/1e6)
		return b.moeAgainst(call, ranks, name, func(time.Duration) (measure.Series, error) {
			records, err := copier.Run(b.ctx, b.workers)
			if err := usable(records, err); err != nil {
				return measure.Series{}, err
			}
			return measure.Series{Seconds: []float64{least / (1e9 * records[0].Metrics[record.GBytes])}}, nil
		})
	}
}
