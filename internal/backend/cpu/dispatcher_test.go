package cpu

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"ridgeline/internal/backend/cpu/mesh"
	"ridgeline/internal/device"
)

// placements give each rank's node. In the last, replicas are on different nodes.
var placements = [][]int{{0, 0, 0, 0}, {0, 1, 2, 3}, {0, 0, 0, 1}, {0, 1, 0, 1}}

func eachPlacement(t *testing.T, test func(t *testing.T, nodes []int)) {
	for _, nodes := range placements {
		t.Run(fmt.Sprint(nodes), func(t *testing.T) { test(t, nodes) })
	}
}

func smallLayer(dp int) device.DispatchShape {
	return device.DispatchShape{
		DP:       dp,
		Experts:  8,
		TopK:     3,
		Hidden:   144,
		Tokens:   7,
		Capacity: 7 * dp,
		In:       device.E4M3,
		Expert:   device.BF16,
		Out:      device.BF16,
		Batches:  1,
	}
}

func noEdit(int, int, *batchInputs) {}

// ragged varies the token counts, down to none, and leaves some slots unrouted.
func ragged(batch, group int, in *batchInputs) {
	in.live = (3*batch + 7*group) % (in.live + 1)
	for slot := batch % 5; slot < len(in.indices); slot += 5 {
		in.indices[slot] = device.Unrouted
	}
}

func TestDispatchAndCombineMatchTheReference(t *testing.T) {
	check := func(t *testing.T, nodes []int) {
		c := newTestJob(t, nodes, time.Minute)
		for i, types := range [][3]device.DType{
			{device.E4M3, device.BF16, device.BF16},
			{device.BF16, device.F32, device.F16},
			{device.F16, device.F16, device.BF16},
		} {
			l := smallLayer(max(len(nodes)>>i, 1))
			l.In = types[0]
			l.Expert = types[1]
			l.Out = types[2]
			l.Batches = 3
			c.prepare(l, ragged)
			for batch, ops := range [][]device.Op{
				roundTrip(0),
				steps(1, device.DispatchSend, device.DispatchReceive, device.Experts, device.CombineSend, device.CombineReceive),
				steps(2, device.DispatchSend, device.Barrier, device.DispatchReceive, device.Experts,
					device.CombineSend, device.Barrier, device.CombineReceive),
			} {
				_, errs := c.run(ops...)
				c.must(errs...)
				c.checkDispatched(batch)
				c.checkCombined(batch)
			}
		}
	}
	eachPlacement(t, check)
	check(t, []int{0})
}

func TestDelayedRanksDoNotMixRounds(t *testing.T) {
	eachPlacement(t, func(t *testing.T, nodes []int) {
		c := newTestJob(t, nodes, time.Minute)
		l := smallLayer(2)
		l.Batches = 24
		c.prepare(l, ragged)
		var ops []device.Op
		for batch := range l.Batches {
			round := steps(batch, device.DispatchSend, device.DispatchReceive, device.Experts, device.CombineSend, device.CombineReceive)
			pause := device.Op{Kind: device.Pause, Rank: batch % 4, Delay: time.Millisecond}
			ops = append(ops, slices.Insert(round, batch%5, pause)...)
		}
		_, errs := c.run(ops...)
		c.must(errs...)
		for batch := range l.Batches {
			c.checkCombined(batch)
		}
	})
}

// Each message is more than the sockets hold, and one rank makes its send half before the other starts.
func TestSendHalfDoesNotBlock(t *testing.T) {
	c := newTestJob(t, []int{0, 1}, time.Minute)
	c.prepare(device.DispatchShape{
		DP:       2,
		Experts:  2,
		TopK:     2,
		Hidden:   8192,
		Tokens:   768,
		Capacity: 1536,
		In:       device.BF16,
		Expert:   device.BF16,
		Out:      device.BF16,
		Batches:  1,
	}, noEdit)
	for _, s := range c.dispatchers {
		_, err := s.Run(device.Schedule{Ops: steps(0, device.DispatchSend)})
		c.must(err)
	}
	_, errs := c.run(steps(0, device.DispatchReceive)...)
	c.must(errs...)
	c.checkDispatched(0)
}

func TestRemoteRankGetsOneMessageWithEachTokenOnce(t *testing.T) {
	c := newTestJob(t, []int{0, 0, 1, 2}, time.Minute)
	l := smallLayer(4)
	for _, tokens := range []int64{1, 100} {
		l.Tokens = int(tokens)
		l.Capacity = 4 * int(tokens)
		l.TopK = l.Experts
		c.prepare(l, noEdit)
		results, errs := c.run(roundTrip(0)...)
		c.must(errs...)
		const header, entry, remote = 24, 8, 3
		slots := tokens * int64(c.LocalExperts())
		dispatched := device.WireCounts{Messages: remote, Bytes: remote * (header + slots*entry + tokens*(c.TokenBytes()+4*c.Scales()))}
		combined := device.WireCounts{Messages: remote, Bytes: remote * (header + slots*(entry+c.OutputBytes()))}
		got := results[3]
		if mesh.CanShare && results[0].Dispatched.Messages != 2 || got.Dispatched != dispatched || got.Combined != combined {
			t.Errorf("%d tokens: got %+v, want the last to have %v and %v", tokens, results, dispatched, combined)
		}
		staged := results[3].StagingBytes
		rows := remote * slots * c.OutputBytes()
		if staged < rows || staged > 2*rows+4096 {
			t.Errorf("%d tokens: %d bytes of staging for %d of rows", tokens, staged, rows)
		}
	}
}

func TestOverflowIsReportedAndCorruptsNothing(t *testing.T) {
	eachPlacement(t, func(t *testing.T, nodes []int) {
		c := newTestJob(t, nodes, time.Minute)
		l := smallLayer(4)
		l.TopK = 1
		l.Capacity = 10
		l.Batches = 2
		c.prepare(l, func(batch, group int, in *batchInputs) {
			for token := range in.indices {
				in.indices[token] = uint32([]int{4, (token + group) % l.Experts}[batch])
			}
		})
		_, errs := c.run(roundTrip(0)...)
		overflow, _ := errors.AsType[*device.OverflowError](errs[2])
		if overflow == nil || *overflow != (device.OverflowError{Expert: 4, Rows: 28, Capacity: 10}) {
			t.Errorf("the owner returned %v", errs[2])
		}
		c.must(errs[0], errs[1], errs[3])
		if next := c.read(2, c.Tensors().ExpertTokens, l.Capacity, c.TokenBytes()); slices.Max(next) != 0 {
			t.Error("the next expert's rows were written")
		}
		_, errs = c.run(roundTrip(1)...)
		c.must(errs...)
		c.checkCombined(1)
	})
}

func TestWaitForAStalledRankTimesOut(t *testing.T) {
	for _, nodes := range [][]int{{0, 0}, {0, 1}} {
		for _, step := range []device.OpKind{device.Dispatch, device.Barrier} {
			c := newTestJob(t, nodes, 30*time.Millisecond)
			c.prepare(smallLayer(2), noEdit)
			_, err := c.dispatchers[0].Run(device.Schedule{Ops: steps(0, step)})
			if stalled, _ := errors.AsType[*device.StallError](err); stalled == nil || stalled.Awaited != 1 {
				t.Errorf("nodes %v, %s: %v", nodes, step, err)
			}
		}
	}
}

func TestBadInputsAreErrors(t *testing.T) {
	c := newTestJob(t, []int{0}, time.Minute)
	for want, test := range map[string]struct {
		edit func(int, int, *batchInputs)
		ops  []device.Op
	}{
		"expert 8 of 8":    {func(_, _ int, in *batchInputs) { in.indices[4] = 8 }, roundTrip(0)},
		"has 8 tokens":     {func(_, _ int, in *batchInputs) { in.live = 8 }, roundTrip(0)},
		"no batch 1":       {noEdit, roundTrip(1)},
		"out of turn":      {noEdit, steps(0, device.Dispatch, device.Dispatch)},
		"tuned all-to-all": {noEdit, []device.Op{{Kind: device.Dense, Baseline: device.DenseTuned}}},
	} {
		c.prepare(smallLayer(1), test.edit)
		if _, errs := c.run(test.ops...); !strings.Contains(fmt.Sprint(errs[0]), want) {
			t.Errorf("got %v, want %q", errs[0], want)
		}
	}
}

func TestDenseBaselineExchangesChunks(t *testing.T) {
	const chunk = 50000
	c := newTestJob(t, []int{0, 0, 1, 1}, time.Minute)
	c.prepare(smallLayer(4), noEdit)
	c.must(c.each(func(rank int, s device.Dispatcher) error {
		send, receive, err := s.OpenDense(device.DenseTuned, chunk)
		if err != nil {
			return err
		}
		var mine, want []byte
		for other := range 4 {
			mine = append(mine, bytes.Repeat([]byte{byte(4*rank + other)}, chunk)...)
			want = append(want, bytes.Repeat([]byte{byte(4*other + rank)}, chunk)...)
		}
		_, unwritten := send[0].WriteAt(mine, 0)
		results, err := s.Run(device.Schedule{Ops: []device.Op{
			{Kind: device.Barrier},
			{Kind: device.Dense, Baseline: device.DenseTuned, Timed: true},
		}})
		_, unread := receive[0].ReadAt(mine, 0)
		if err == nil && (!bytes.Equal(mine, want) || len(results[0].Times) != 1) {
			t.Errorf("rank %d got other bytes, or the times %v", rank, results[0].Times)
		}
		return errors.Join(unwritten, err, unread)
	})...)
}
