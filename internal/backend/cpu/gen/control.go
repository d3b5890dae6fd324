package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const cacheLine = 64

var labels int

// begin starts a routine.
func begin(name, signature string) {
	TEXT(name, NOSPLIT, signature)
	Pragma("noescape")
	labels = 0
}

var used = map[string]bool{}

// firstUse lets targets share a routine, which only the first emits.
func firstUse(name string) bool {
	first := !used[name]
	used[name] = true
	return first
}

// end returns from a routine that used wide registers.
func end() {
	VZEROUPPER()
	RET()
}

func newLabel(name string) string {
	labels++
	return fmt.Sprintf("%s%d", name, labels)
}

func number(name string) Register { return Load(Param(name), GP64()) }
func base(name string) Register   { return Load(Param(name).Base(), GP64()) }
func length(name string) Register { return Load(Param(name).Len(), GP64()) }

// inRegister loads a floating-point argument, for a broadcast.
func inRegister(name string) Register { return Load(Param(name), X0) }

func at(pointer Register, offset int) Mem { return Mem{Base: pointer, Disp: offset} }

func clone(r Register) Register {
	c := GP64()
	MOVQ(r, c)
	return c
}

// scaled multiplies r in place.
func scaled(r Register, factor int) Register {
	IMUL3Q(U32(factor), r, r)
	return r
}

func advance(bytes int, pointers ...Register) {
	for _, p := range pointers {
		ADDQ(U32(bytes), p)
	}
}

// consume runs body while count is at least step, taking step from it each time.
func consume(count Register, step int, body func()) {
	loop, done := newLabel("loop"), newLabel("done")
	SUBQ(U32(step), count)
	JL(LabelRef(done))
	Label(loop)
	body()
	SUBQ(U32(step), count)
	JGE(LabelRef(loop))
	Label(done)
	ADDQ(U32(step), count)
}

func unlessZero(r Register, body func()) {
	skip := newLabel("skip")
	TESTQ(r, r)
	JZ(LabelRef(skip))
	body()
	Label(skip)
}

// A prefetch fetches so many bytes ahead into a level of cache. The zero value does nothing.
type prefetch struct{ level, ahead int }

func (p prefetch) of(m Mem) {
	switch p.level {
	case 1:
		PREFETCHT0(m.Offset(p.ahead))
	case 2:
		PREFETCHT1(m.Offset(p.ahead))
	}
}

// A comb addresses evenly spaced streams with few registers: one pointer reaches four of them.
type comb struct {
	pointers  []Register
	gap, gap3 Register
}

// newComb takes over first. The gap is in bytes.
func newComb(first, gap Register, streams int) comb {
	c := comb{pointers: []Register{first}, gap: gap}
	if streams > 3 {
		c.gap3 = GP64()
		LEAQ(Mem{Base: gap, Index: gap, Scale: 2}, c.gap3)
	}
	return c.from(first, streams)
}

// from returns a comb with the same spacing elsewhere.
func (c comb) from(first Register, streams int) comb {
	c.pointers = []Register{first}
	for i := 4; i < streams; i += 4 {
		next := GP64()
		LEAQ(Mem{Base: c.pointers[i/4-1], Index: c.gap, Scale: 4}, next)
		c.pointers = append(c.pointers, next)
	}
	return c
}

func (c comb) at(stream, offset int) Mem {
	m := at(c.pointers[stream/4], offset)
	switch stream % 4 {
	case 1, 2:
		return m.Idx(c.gap, uint8(stream%4))
	case 3:
		return m.Idx(c.gap3, 1)
	}
	return m
}

func (c comb) advance(bytes int) { advance(bytes, c.pointers...) }
