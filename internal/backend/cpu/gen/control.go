//go:build generate

package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// This file has the helpers that every routine's generator uses, for arguments, loops and addresses. Like the avo functions that they
// call, they emit instructions when they are called.

const cacheLine = 64

var labels int

// begin starts a routine.
func begin(name, signature string) {
	TEXT(name, NOSPLIT, signature)
	Pragma("noescape")
	labels = 0
}

var used = map[string]bool{}

// firstUse reports whether a routine has yet to be emitted. It lets targets share a routine.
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

// loadInt, loadBase and loadLen load an argument, or a slice argument's address or length, into a new register.
func loadInt(name string) Register  { return Load(Param(name), GP64()) }
func loadBase(name string) Register { return Load(Param(name).Base(), GP64()) }
func loadLen(name string) Register  { return Load(Param(name).Len(), GP64()) }

// loadFloat loads a floating-point argument, for a broadcast.
func loadFloat(name string) Register { return Load(Param(name), X0) }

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

// countDown emits a loop that runs body while count is at least step, and subtracts step each time.
func countDown(count Register, step int, body func()) {
	loop := newLabel("loop")
	done := newLabel("done")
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

// A prefetch describes a software prefetch: ahead bytes beyond an access, into cache level 1 or 2. The zero value emits nothing.
type prefetch struct{ level, ahead int }

func (p prefetch) of(m Mem) {
	switch p.level {
	case 1:
		PREFETCHT0(m.Offset(p.ahead))
	case 2:
		PREFETCHT1(m.Offset(p.ahead))
	}
}

// A streamSet addresses several streams, which are sequences in memory a fixed distance apart, such as a matrix's rows. It saves
// registers, since one pointer and an index reach four streams.
type streamSet struct {
	pointers  []Register
	gap, gap3 Register
}

// newStreamSet returns streams that start at first, which it takes over, and lie gap bytes apart.
func newStreamSet(first, gap Register, streams int) streamSet {
	c := streamSet{pointers: []Register{first}, gap: gap}
	if streams > 3 {
		c.gap3 = GP64()
		LEAQ(Mem{Base: gap, Index: gap, Scale: 2}, c.gap3)
	}
	return c.from(first, streams)
}

// from returns a set with the same spacing that starts elsewhere.
func (c streamSet) from(first Register, streams int) streamSet {
	c.pointers = []Register{first}
	for i := 4; i < streams; i += 4 {
		next := GP64()
		LEAQ(Mem{Base: c.pointers[i/4-1], Index: c.gap, Scale: 4}, next)
		c.pointers = append(c.pointers, next)
	}
	return c
}

func (c streamSet) at(stream, offset int) Mem {
	m := at(c.pointers[stream/4], offset)
	switch stream % 4 {
	case 1, 2:
		return m.Idx(c.gap, uint8(stream%4))
	case 3:
		return m.Idx(c.gap3, 1)
	}
	return m
}

func (c streamSet) advance(bytes int) { advance(bytes, c.pointers...) }
