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
)

// The rows are at DeepSeek V3's shape, in fp8 and bf16.
const moeExperts, moeTopK, moeHidden, moeTokens = 256, 8, 7168, 128

var moeRows = []collectiveRow{
	{"moe dispatch tcp 1", 1, device.CPU, besideDense(1)},
	{"moe dispatch tcp 4", 1, device.CPU, besideDense(4)},
	{"moe dispatch tcp 8", 1, device.CPU, besideDense(8)},
	{"moe dispatch tcp 16", 1, device.CPU, besideDense(16)},
	{"moe dispatch tcp 32", 1, device.CPU, besideDense(32)},
	{"moe dispatch tcp 64", 1, device.CPU, besideDense(64)},
	{"moe dispatch tcp 128", 1.0 / 5, device.CPU, besideDense(moeTokens)},
	{"moe rank memory", 1, device.CPU, moeMemory},
	{"moe dispatch 1 rank", 1.0 / 3, device.CUDA, besideTorch(record.Dispatch)},
	{"moe combine 1 rank", 1.0 / 3, device.CUDA, besideTorch(record.Combine)},
	{"moe dispatch 8 streams", 2, device.CUDA, besideCopy(record.Dispatch, 8)},
	{"moe combine 8 streams", 2, device.CUDA, besideCopy(record.Combine, 8)},
}

func (s *score) compareMoE(ctx context.Context, workers *cluster.Pool, target suite.Target, only *regexp.Regexp) error {
	return s.holdCosts(ctx, workers, target, only, moeRows)
}

func moeRequest(place moe.Placement, tokens int) moe.Request {
	r := moe.NewRequest()
	r.Placement, r.Shape, r.Tokens = place, moe.Shape{Experts: moeExperts, TopK: moeTopK, Hidden: moeHidden}, []int{tokens}
	r.Budget, r.TailBudget = measure.BlockLength, 0
	return r
}

// moeLayer has the sizes of a request's rows.
var moeLayer = device.Layer{Hidden: moeHidden, In: device.E4M3, Expert: device.BF16, Out: device.BF16}

func moeRowBytes() int64 { return moeLayer.TokenBytes() + 4*moeLayer.Scales() }

var overTCP = moe.Placement{Kind: device.CPU, Ranks: 4, Transport: placement.TCP}

// moeRecords are by case. A baseline that was skipped has none.
type moeRecords map[string]record.Record

// moeChecked runs the request's one case, and refuses its records unless they are right.
func (b bench) moeChecked(r moe.Request, run func(context.Context, *moe.Case) ([]record.Record, error)) (moeRecords, error) {
	plan, err := moe.NewPlan(r, b.sites)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	records, err := run(ctx, plan.Next(nil)[0].(*moe.Case))
	byCase := moeRecords{}
	for _, r := range records {
		if r.Case != record.AllToAll || r.Status != record.Skipped || b.target.Kind == device.CPU {
			byCase[r.Case], err = r, usable([]record.Record{r}, err)
		}
	}
	return byCase, err
}

func (b bench) moeOnce(r moe.Request) (moeRecords, error) {
	return b.moeChecked(r, func(ctx context.Context, c *moe.Case) ([]record.Record, error) { return c.Run(ctx, b.workers) })
}

// besideDense takes the ratio of the suite itself, whose calls take turns.
func besideDense(tokens int) func(bench) (measure.Summary, string, error) {
	return func(b bench) (measure.Summary, string, error) {
		records, err := b.moeOnce(moeRequest(overTCP, tokens))
		if err != nil {
			return measure.Summary{}, "", err
		}
		ours, dense := records[record.Dispatch].Metrics, records[record.AllToAll].Metrics
		low, hasInterval := ours[record.SpeedupOverDense+"_low"]
		cost := measure.Summary{Median: 1 / ours[record.SpeedupOverDense], Low: 1 / ours[record.SpeedupOverDense+"_high"], High: 1 / low, HasInterval: hasInterval}
		return cost, fmt.Sprintf("our %.0f µs over %.0f µs of the dense all-to-all, with %d ranks", ours[record.TimeUS], dense[record.TimeUS], overTCP.Ranks), nil
	}
}
