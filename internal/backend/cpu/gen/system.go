//go:build generate

package main

import (
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// This file emits the small routines that need an instruction which Go does not offer: the spin hint, fences, a string move and a
// cache flush.

func pause() {
	TEXT("Pause", NOSPLIT, "func()")
	Doc("Pause tells the core that it is in a spin loop.")
	PAUSE()
	RET()
}

func storeRelease() {
	begin("StoreRelease", "func(word *uint64, value uint64)")
	Doc("StoreRelease stores a word after all earlier stores. Unlike sync/atomic, it does not wait for the cache line.")
	MOVQ(loadInt("value"), at(loadInt("word"), 0))
	RET()
}

func moveString() {
	begin("moveString", "func(dst, src []byte)")
	Load(Param("dst").Base(), RDI)
	Load(Param("src").Base(), RSI)
	Load(Param("src").Len(), RCX)
	Instruction(&ir.Instruction{Opcode: "REP; MOVSB", Inputs: []Op{RDI, RSI, RCX}, Outputs: []Op{RDI, RSI, RCX}})
	RET()
}

func fence() {
	TEXT("Fence", NOSPLIT, "func()")
	Doc("Fence orders stores that bypassed the caches before all later ones.")
	SFENCE()
	RET()
}

func flush() {
	begin("flushLines", "func(first *byte, lines int)")
	line := loadInt("first")
	countDown(loadInt("lines"), 1, func() {
		CLFLUSHOPT(at(line, 0))
		advance(cacheLine, line)
	})
	MFENCE()
	RET()
}

// flushFeature emits hasCLFLUSHOPT, which reads a feature bit that package cpuid leaves out.
func flushFeature() {
	const leaf, bit = 7, 23
	TEXT("hasCLFLUSHOPT", NOSPLIT, "func() bool")
	found := GP64()
	XORQ(found, found)
	XORL(EAX, EAX)
	XORL(ECX, ECX)
	CPUID()
	CMPL(EAX, U8(leaf))
	JL(LabelRef("done"))
	MOVL(U32(leaf), EAX)
	XORL(ECX, ECX)
	CPUID()
	BTL(U8(bit), EBX)
	SETCS(found.As8())
	Label("done")
	Store(found.As8(), ReturnIndex(0))
	RET()
}
