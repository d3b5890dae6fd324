package cpu

import (
	"testing"

	"ridgeline/internal/device"
)

func TestPeakCountsItsWork(t *testing.T) {
	eachTuned(t, func(r *fixture) {
		for _, dtype := range floats {
			counts := r.output(device.F64, r.threads)
			got, k := r.solve(device.Peak{Unit: device.FMA, DType: dtype, Counts: counts}, counts)
			total := 0.0
			for _, count := range got {
				total += count
			}
			if total == 0 || total != k.FLOPs/2 {
				r.Errorf("%s: counted %v multiply-adds for %v FLOPs", dtype, total, k.FLOPs)
			}
			if hasLowerBound(k) != (r.isa.Name == "go") {
				r.Errorf("%s has labels %v", k.Variant, k.Labels)
			}
		}
	})
}

func TestStream(t *testing.T) {
	const passes, word = 3, 0x1234abcd
	eachTuned(t, func(r *fixture) {
		for _, c := range []struct {
			level string
			words int
		}{{"l1", device.StreamAlignment}, {device.DRAM, 7 * device.StreamAlignment}} {
			src := make([]float64, c.words)
			sum := uint32(0)
			for i := range src {
				src[i] = float64(int32(device.Hash(1, uint64(i))))
				sum += passes * uint32(int32(src[i]))
			}
			stream := func(traffic device.Traffic, src device.Buffer, outputs int) []float64 {
				dst := r.output(device.I32, outputs)
				got, k := r.solve(device.Stream{Traffic: traffic, Level: c.level, Passes: passes, Word: word, Dst: dst, Src: src}, dst)
				if hasLowerBound(k) != (r.isa.Name == "go") {
					r.Errorf("%s has labels %v", k.Variant, k.Labels)
				}
				return got
			}

			for _, part := range stream(device.Read, r.input(device.I32, src), r.threads) {
				sum -= uint32(int32(part))
			}
			if sum != 0 {
				r.Errorf("%s: the sums read are off by %d", c.level, sum)
			}
			written := stream(device.Write, nil, c.words)
			copied := stream(device.Copy, r.input(device.I32, src), c.words)
			for i := range src {
				if written[i] != word || copied[i] != src[i] {
					r.Fatalf("%s: word %d was written as %v and copied as %v, from %v", c.level, i, written[i], copied[i], src[i])
				}
			}
		}
	})
}
