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
	traffic string
	streams int
	ahead   int // bytes to prefetch by, or 0
	bypass  bool
}

// No walk is the fastest at every level on every processor, so the backend tries them.
var walks = []walk{
	{"Read", 1, 0, false}, {"Read", 4, 0, false}, {"Read", 4, 1024, false}, {"Read", 8, 512, false},
	{"Write", 1, 0, false}, {"Write", 4, 0, false}, {"Write", 4, 1024, false},
	{"Write", 1, 0, true}, {"Write", 4, 0, true},
	{"Copy", 1, 0, false}, {"Copy", 4, 0, false}, {"Copy", 4, 1024, false},
	{"Copy", 1, 0, true}, {"Copy", 4, 0, true}, {"Copy", 4, 1024, true},
}

func movers(v vector) string {
	var list strings.Builder
	for _, w := range walks {
		fmt.Fprintf(&list, "{Traffic: op.%s, Streams: %d, Prefetch: %t, Bypass: %t, Run: %s},\n",
			w.traffic, w.streams, w.ahead > 0, w.bypass, mover(v, w))
	}
	return "[]Mover{\n" + list.String() + "}"
}

// mover emits simd.Mover.Run.
func mover(v vector, w walk) (name string) {
	name = fmt.Sprintf("%s%s%sStreams%dAhead%d", strings.ToLower(w.traffic), bypassName(w.bypass), v.name, w.streams, w.ahead)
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
				if w.ahead > 0 && offset%cacheLine == 0 {
					PREFETCHT0(src.at(stream, offset+w.ahead))
					if reads && writes && !w.bypass {
						PREFETCHT0(dst.at(stream, offset+w.ahead))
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
