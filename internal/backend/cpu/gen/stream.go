package main

import (
	"fmt"
	"math/bits"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// moverStep is simd.MoverGrain in bytes: what one iteration moves, over all its streams.
const moverStep = 512

// A walk is one way through a buffer.
type walk struct {
	traffic  string
	streams  int
	prefetch prefetch
	bypass   bool
}

// No walk is the fastest at every level on every processor, so the backend tries them.
func walks(t target) []walk {
	return []walk{
		{"Read", 1, prefetch{}, false},
		{"Read", 4, prefetch{}, false},
		{"Read", 4, prefetch{2, 2048}, false},
		{"Read", dotBands, t.dotPrefetch, false}, // GEMV's own, so that it cannot beat the ceiling
		{"Write", 1, prefetch{}, false},
		{"Write", 4, prefetch{}, false},
		{"Write", 4, prefetch{1, 1024}, false},
		{"Write", 1, prefetch{}, true},
		{"Write", 4, prefetch{}, true},
		{"Copy", 1, prefetch{}, false},
		{"Copy", 4, prefetch{}, false},
		{"Copy", 4, prefetch{1, 1024}, false},
		{"Copy", 1, prefetch{}, true},
		{"Copy", 4, prefetch{}, true},
		{"Copy", 4, prefetch{2, 2048}, true},
	}
}

func movers(v vector) string {
	var list []fields
	for _, w := range walks(v.target) {
		list = append(list, fields{
			"Traffic": "op." + w.traffic, "Streams": w.streams, "PrefetchLevel": w.prefetch.level, "Bypass": w.bypass, "Run": mover(v, w),
		})
	}
	return listOf("Mover", list...)
}

// mover emits simd.Mover.Run.
func mover(v vector, w walk) (name string) {
	name = fmt.Sprintf("%s%s%sStreams%dPrefetch%d", strings.ToLower(w.traffic), bypassName(w.bypass), v.name, w.streams, w.prefetch.level)
	begin(name, "func(dst, src []uint32, word uint32, passes int) uint32")
	const registers = 8
	reads, writes := w.traffic != "Write", w.traffic != "Read"
	if reads {
		for i := range registers {
			v.zero(v.register(i))
		}
	} else {
		VMOVD(Load(Param("word"), GP32()), X0)
		VPBROADCASTD(X0, v.register(0))
	}
	first := map[bool]string{true: "src", false: "dst"}[reads]
	gap := length(first)
	SHLQ(U8(2), gap)
	SHRQ(U8(bits.Len(uint(w.streams))-1), gap)
	step := moverStep / w.streams

	consume(number("passes"), 1, func() {
		combs := []comb{newComb(base(first), gap, w.streams)}
		if reads && writes {
			combs = append(combs, combs[0].from(base("dst"), w.streams))
		}
		src, dst := combs[0], combs[len(combs)-1]
		consume(clone(gap), step, func() {
			for i := range moverStep / v.bytes {
				stream, offset, r := i*v.bytes/step, i*v.bytes%step, v.register(i%registers)
				if offset%cacheLine == 0 {
					w.prefetch.of(src.at(stream, offset))
					if reads && writes && !w.bypass {
						w.prefetch.of(dst.at(stream, offset))
					}
				}
				switch w.traffic {
				case "Read":
					VPADDD(src.at(stream, offset), r, r)
				case "Write":
					store(v.register(0), dst.at(stream, offset), w.bypass)
				case "Copy":
					VMOVUPS(src.at(stream, offset), r)
					store(r, dst.at(stream, offset), w.bypass)
				}
			}
			for _, c := range combs {
				c.advance(step)
			}
		})
	})

	if w.bypass {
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

// addWords adds every word of the first so many registers to total.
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
