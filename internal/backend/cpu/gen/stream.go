//go:build generate

package main

import (
	"fmt"
	"math/bits"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// This file emits the loops that measure memory bandwidth, by reading, writing or copying a buffer.

// streamStep is simd.StreamGrain in bytes: what one iteration moves, over all its streams.
const streamStep = 512

// A streamPattern is one order of access to a buffer.
type streamPattern struct {
	traffic     string
	streams     int
	prefetch    prefetch
	nonTemporal bool
}

// streamPatterns lists the candidates. None is the fastest at every level on every processor, so the backend times them.
func streamPatterns(t target) []streamPattern {
	return []streamPattern{
		{traffic: "Read", streams: 1},
		{traffic: "Read", streams: 4},
		{traffic: "Read", streams: 4, prefetch: prefetch{level: 2, ahead: 2048}},
		{traffic: "Read", streams: dotBands, prefetch: t.dotPrefetch}, // as GEMV reads, so that GEMV cannot beat the ceiling
		{traffic: "Write", streams: 1},
		{traffic: "Write", streams: 4},
		{traffic: "Write", streams: 4, prefetch: prefetch{level: 1, ahead: 1024}},
		{traffic: "Write", streams: 1, nonTemporal: true},
		{traffic: "Write", streams: 4, nonTemporal: true},
		{traffic: "Copy", streams: 1},
		{traffic: "Copy", streams: 4},
		{traffic: "Copy", streams: 4, prefetch: prefetch{level: 1, ahead: 1024}},
		{traffic: "Copy", streams: 1, nonTemporal: true},
		{traffic: "Copy", streams: 4, nonTemporal: true},
		{traffic: "Copy", streams: 4, prefetch: prefetch{level: 2, ahead: 2048}, nonTemporal: true},
	}
}

func streamKernels(v vector) string {
	var list []fields
	for _, w := range streamPatterns(v.target) {
		list = append(list, fields{
			"Traffic":       "device." + w.traffic,
			"Streams":       w.streams,
			"PrefetchLevel": w.prefetch.level,
			"NonTemporal":   w.nonTemporal,
			"Run":           streamKernel(v, w),
		})
	}
	return listOf("StreamKernel", list...)
}

// streamKernel emits simd.StreamKernel.Run.
func streamKernel(v vector, w streamPattern) (name string) {
	name = fmt.Sprintf("%s%s%sStreams%dPrefetch%d",
		strings.ToLower(w.traffic), nonTemporalSuffix(w.nonTemporal), v.name, w.streams, w.prefetch.level)
	begin(name, "func(dst, src []uint32, word uint32, passes int) uint32")
	const registers = 8
	reads := w.traffic != "Write"
	writes := w.traffic != "Read"
	if reads {
		for i := range registers {
			v.zero(v.register(i))
		}
	} else {
		VMOVD(Load(Param("word"), GP32()), X0)
		VPBROADCASTD(X0, v.register(0))
	}
	first := "dst"
	if reads {
		first = "src"
	}
	gap := loadLen(first)
	SHLQ(U8(2), gap)
	SHRQ(U8(bits.Len(uint(w.streams))-1), gap)
	step := streamStep / w.streams

	countDown(loadInt("passes"), 1, func() {
		sets := []streamSet{newStreamSet(loadBase(first), gap, w.streams)}
		if reads && writes {
			sets = append(sets, sets[0].from(loadBase("dst"), w.streams))
		}
		src := sets[0]
		dst := sets[len(sets)-1]
		countDown(clone(gap), step, func() {
			for i := range streamStep / v.bytes {
				stream := i * v.bytes / step
				offset := i * v.bytes % step
				r := v.register(i % registers)
				if offset%cacheLine == 0 {
					w.prefetch.of(src.at(stream, offset))
					if reads && writes && !w.nonTemporal {
						w.prefetch.of(dst.at(stream, offset))
					}
				}
				switch w.traffic {
				case "Read":
					VPADDD(src.at(stream, offset), r, r)
				case "Write":
					store(v.register(0), dst.at(stream, offset), w.nonTemporal)
				case "Copy":
					VMOVUPS(src.at(stream, offset), r)
					store(r, dst.at(stream, offset), w.nonTemporal)
				}
			}
			for _, c := range sets {
				c.advance(step)
			}
		})
	})

	if w.nonTemporal {
		SFENCE()
	}
	total := GP32()
	XORL(total, total)
	if !writes {
		addWords(v, registers, total)
	}
	Store(total, ReturnIndex(0))
	end()
	return name
}

// addWords adds every word of registers 0 to registers-1 to total.
func addWords(v vector, registers int, total Register) {
	for i := 1; i < registers; i++ {
		VPADDD(v.register(i), v.register(0), v.register(0))
	}
	spill := AllocLocal(v.bytes)
	VMOVUPS(v.register(0), spill)
	for offset := 0; offset < v.bytes; offset += 4 {
		ADDL(spill.Offset(offset), total)
	}
}
