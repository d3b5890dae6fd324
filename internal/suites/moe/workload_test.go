package moe

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ridgeline/internal/device"
	"ridgeline/internal/suite/expertjob"
)

func shaped(s Shape, tokens, ranks, dp int) workload {
	return workload{Routing: expertjob.Uniform, DispatchShape: device.DispatchShape{
		Ranks:   ranks,
		DP:      dp,
		Experts: s.Experts,
		TopK:    s.TopK,
		Hidden:  s.Hidden,
		Tokens:  tokens,
		In:      device.E4M3,
		Expert:  device.BF16,
		Out:     device.BF16,
		Batches: 1,
	}}
}

func byteColumns(w workload) string {
	return fmt.Sprint(w.dispatchBytes(), w.combineBytes(), w.denseBytes())
}

func TestKnownBytes(t *testing.T) {
	wide := shaped(defaultShapes[0], 1, 8, 8)
	wide.In = device.BF16
	for want, w := range map[string]workload{
		"12672 24576 135168": shaped(defaultShapes[0], 1, 8, 8), "59136 114688 1892352": shaped(defaultShapes[1], 1, 64, 64),
		"6336 12288 67584": shaped(defaultShapes[0], 1, 8, 4), "24576 24576 262144": wide,
	} {
		if got := byteColumns(w); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestBytesEqualThePublishedTable(t *testing.T) {
	text, err := os.ReadFile("../../../../shared/data/published/pplx-all-to-all.txt")
	if err != nil {
		t.Skip(err)
	}
	var ep, dp, rows int
	for line := range strings.Lines(string(text)) {
		fmt.Sscanf(line, "EP=%d DP=%d", &ep, &dp)
		var n []int
		for _, word := range strings.Fields(line) {
			if whole, err := strconv.Atoi(word); err == nil {
				n = append(n, whole)
			}
		}
		if len(n) == 0 {
			continue
		}
		shape := Shape{Experts: n[0], TopK: n[1], Hidden: n[3]}
		got := byteColumns(shaped(shape, n[2], ep, dp))
		sameBytes := got == fmt.Sprint(n[4], n[5], n[6]) && n[7] == n[6]
		sameOrder := shape == defaultShapes[rows%14/7] && n[2] == defaultTokens[rows%7]
		if !sameBytes || !sameOrder {
			t.Errorf("got %s for %s", got, line)
		}
		rows++
	}
	if rows != 4*14 {
		t.Errorf("%d rows", rows)
	}
}

func TestRoutesAreDistinctAndWithinTheirNodes(t *testing.T) {
	for _, routing := range expertjob.Routings {
		for maxNodes, wantNodes := range map[int]int{0: 4, 1: 1, 2: 2} {
			w := shaped(Shape{Experts: 64, TopK: 16, Hidden: 16}, 200, 8, 8)
			w.Routing = routing
			w.MaxNodes = maxNodes
			w.RankNodes = []int{0, 1, 2, 3, 0, 1, 2, 3}
			widest := 0
			for row := range slices.Chunk(w.router().route(0, 3, false).experts, w.TopK) {
				experts := map[uint32]bool{}
				nodes := map[int]bool{}
				for _, expert := range row {
					experts[expert] = true
					nodes[w.RankNodes[w.Owner(expert)]] = true
				}
				widest = max(widest, len(nodes))
				if len(experts) != w.TopK {
					t.Fatalf("%s: %v", routing, row)
				}
			}
			if widest != wantNodes {
				t.Errorf("%s within %d nodes reaches %d", routing, maxNodes, widest)
			}
		}
	}
}

func TestImbalanceFollowsTheRouting(t *testing.T) {
	// The first of 64 has 1 / (1 + 1/2 + ... + 1/64) of Zipf's odds.
	for routing, want := range map[string]float64{expertjob.Uniform: 1.05, expertjob.Zipf: 64 / 4.744, expertjob.Hot: 64} {
		w := shaped(Shape{Experts: 64, TopK: 1, Hidden: 16}, 1<<15, 4, 4)
		w.Routing = routing
		c := w.routeStats(func(int, int) bool { return true })
		if math.Abs(c.expertImbalance/want-1) > 0.05 || routing == expertjob.Hot && (c.rankImbalance != 4 || c.stored != 1<<15) {
			t.Errorf("%s: %v over experts, %v over ranks, %d rows stored", routing, c.expertImbalance, c.rankImbalance, c.stored)
		}
	}
}

func TestRoutesChangeWithSeedBatchAndGroup(t *testing.T) {
	seen := map[string]bool{}
	for i := range 8 {
		w := shaped(defaultShapes[0], 4, 2, 2)
		w.Seed = uint64(i & 1)
		seen[fmt.Sprint(w.router().route(i>>1&1, i>>2, false))] = true
	}
	if len(seen) != 8 {
		t.Errorf("%d different routes", len(seen))
	}
}

func TestTheReferenceRoundsAsTheFormatsDo(t *testing.T) {
	for i := range uint64(200_000) {
		// Few of the last bits are set, so that many are ties. The exponents reach below f16's subnormals.
		h := device.Hash(1, i)
		x := math.Float32frombits(uint32(h)&0x807ff001 | uint32(100+h>>32%41)<<23)
		for dtype, got := range map[device.DType]float32{device.BF16: roundBF16(x), device.F16: roundF16(x)} {
			if want := float32(dtype.Float(dtype.Bits(float64(x)))); math.Float32bits(got) != math.Float32bits(want) {
				t.Fatalf("%v is %v in %s, not %v", x, want, dtype, got)
			}
		}
	}
}

func TestTheReferenceIsTheWeightedSum(t *testing.T) {
	for _, in := range []device.DType{device.E4M3, device.BF16, device.F16} {
		w := shaped(Shape{Experts: 8, TopK: 3, Hidden: 4112}, 1, 1, 1)
		w.In = in
		w.Expert = device.F32
		w.Out = device.F16
		r := w.reference()
		got := r.combined(token{}, []uint32{6, device.Unrouted, 2})
		weights := device.View[float32](r.rawWeights)
		for i := range got {
			want := in.Float(element(r.raw, i, int(in.Size()))) * (1.75*float64(weights[0]) + 1.25*float64(weights[2]))
			if in == device.E4M3 {
				want *= float64(device.View[float32](r.rawScales)[i/128])
			}
			if !(math.Abs(float64(got[i])-want) <= 0x1.01p-11*math.Abs(want)+0x1p-25) {
				t.Fatalf("%s: element %d is %v, not %v", in, i, got[i], want)
			}
		}
	}
}
