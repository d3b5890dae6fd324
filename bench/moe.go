package main

import (
	"context"
	"fmt"
	"regexp"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/placement"
	"ridgeline/internal/suites/moe"
	moeresults "ridgeline/internal/suites/moe/results"
)

// The rows are at DeepSeek V3's shape, in fp8 and bf16.
const (
	moeExperts = 256
	moeTopK    = 8
	moeHidden  = 7168
	moeTokens  = 128
)

var moeRows = []collectiveRow{
	{name: "moe dispatch tcp 1", limit: 1, class: device.ClassCPU, cost: againstDense(1)},
	{name: "moe dispatch tcp 4", limit: 1, class: device.ClassCPU, cost: againstDense(4)},
	{name: "moe dispatch tcp 8", limit: 1, class: device.ClassCPU, cost: againstDense(8)},
	{name: "moe dispatch tcp 16", limit: 1, class: device.ClassCPU, cost: againstDense(16)},
	{name: "moe dispatch tcp 32", limit: 1, class: device.ClassCPU, cost: againstDense(32)},
	{name: "moe dispatch tcp 64", limit: 1, class: device.ClassCPU, cost: againstDense(64)},
	{name: "moe dispatch tcp 128", limit: 1.0 / 5, class: device.ClassCPU, cost: againstDense(moeTokens)},
	{name: "moe rank memory", limit: 1, class: device.ClassCPU, cost: moeMemory},
	{name: "moe dispatch 1 rank", limit: 1.0 / 3, class: device.ClassGPU, cost: againstTorchMoE(moeresults.Dispatch)},
	{name: "moe combine 1 rank", limit: 1.0 / 3, class: device.ClassGPU, cost: againstTorchMoE(moeresults.Combine)},
	{name: "moe dispatch 8 streams", limit: 2, class: device.ClassGPU, cost: againstCopy(moeresults.Dispatch, 8)},
	{name: "moe combine 8 streams", limit: 2, class: device.ClassGPU, cost: againstCopy(moeresults.Combine, 8)},
}

func (s *score) compareMoE(ctx context.Context, workers *cluster.Pool, target suite.Target, only *regexp.Regexp) error {
	return s.compareCosts(ctx, workers, target, only, moeRows)
}

func moeRequest(place moe.Placement, tokens int) moe.Request {
	r := moe.NewRequest()
	r.Placement = place
	r.Shape = moe.Shape{Experts: moeExperts, TopK: moeTopK, Hidden: moeHidden}
	r.Tokens = []int{tokens}
	r.Budget = measure.BlockLength
	r.TailBudget = 0
	return r
}

// moeShape gives the bytes of a token and of an expert's output, for the shape and types of moeRequest.
var moeShape = device.DispatchShape{Hidden: moeHidden, In: device.E4M3, Expert: device.BF16, Out: device.BF16}

// moeRowBytes returns the bytes of one dispatched token, with its f32 scales.
func moeRowBytes() int64 { return moeShape.TokenBytes() + 4*moeShape.Scales() }

var overTCP = moe.Placement{Kind: device.CPU, Ranks: 4, Transport: placement.TCP}

// moeRecords are by case. A baseline that was skipped has none.
type moeRecords map[string]record.Record

// moeChecked runs the request's one case, and refuses its records unless they are right.
func (b groupBench) moeChecked(r moe.Request, run func(context.Context, *moe.Case) ([]record.Record, error)) (moeRecords, error) {
	plan, err := moe.NewPlan(r, b.sites)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(b.ctx, replyTimeout)
	defer cancel()
	records, err := run(ctx, plan.Next(nil)[0].(*moe.Case))
	byCase := moeRecords{}
	for _, r := range records {
		if r.Case != moeresults.AllToAll || r.Status != record.Skipped || b.target.Class == device.ClassCPU {
			byCase[r.Case] = r
			err = usable([]record.Record{r}, err)
		}
	}
	return byCase, err
}

func (b groupBench) moeOnce(r moe.Request) (moeRecords, error) {
	return b.moeChecked(r, func(ctx context.Context, c *moe.Case) ([]record.Record, error) { return c.Run(ctx, b.workers) })
}

// againstDense compares dispatch with a dense all-to-all. The suite already times the two in turns, so its own ratio is used.
func againstDense(tokens int) func(groupBench) (measure.Summary, string, error) {
	return func(b groupBench) (measure.Summary, string, error) {
		records, err := b.moeOnce(moeRequest(overTCP, tokens))
		if err != nil {
			return measure.Summary{}, "", err
		}
		ours := records[moeresults.Dispatch].Metrics
		dense := records[moeresults.AllToAll].Metrics
		speedup := storedSummary(ours, moeresults.SpeedupOverDense)
		cost := measure.Summary{Median: 1 / speedup.Median, Low: 1 / speedup.High, High: 1 / speedup.Low, HasInterval: speedup.HasInterval}
		return cost, fmt.Sprintf("our %.0f µs over %.0f µs of the dense all-to-all, with %d ranks",
			ours[record.TimeUS], dense[record.TimeUS], overTCP.Ranks), nil
	}
}
