//go:build generate

package main

import (
	"fmt"
	"sync"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A vector is a SIMD register of one instruction set, with elements of size bytes. Its methods emit the instructions that suit it.
type vector struct {
	target
	size int
}

func (v vector) lanes() int     { return v.bytes / v.size }
func (v vector) goType() string { return fmt.Sprintf("float%d", 8*v.size) }

// hasOpmasks reports whether the target is AVX-512.
func (v vector) hasOpmasks() bool { return v.registers == 32 }

// begin starts a routine named for the target and type. In signature, %[1]s is the element type.
func (v vector) begin(operation, signature string) (name string) {
	name = fmt.Sprintf("%s%sF%d", operation, v.name, 8*v.size)
	begin(name, fmt.Sprintf(signature, v.goType()))
	return name
}

// register returns physical register i. Instructions without an EVEX form reach only the first 16.
func (v vector) register(i int) Register { return sized(i, v.bytes) }

// sized returns physical vector register i at a width of 16, 32 or 64 bytes.
func sized(i, bytes int) Register {
	specs := map[int]Spec{16: S128, 32: S256, 64: S512}
	return Vector.Lookup(Index(i), specs[bytes])
}

// newRegister returns a register for avo to allocate.
func (v vector) newRegister() Register {
	if v.bytes == 64 {
		return ZMM()
	}
	return YMM()
}

// byType returns single for a vector of float32, and double for one of float64.
func byType[T any](v vector, single, double T) T {
	if v.size == 4 {
		return single
	}
	return double
}

func (v vector) zero(r Register)          { VXORPS(r, r, r) }
func (v vector) add(a, b, sum Op)         { byType(v, VADDPS, VADDPD)(a, b, sum) }
func (v vector) multiplyAdd(a, b, sum Op) { byType(v, VFMADD231PS, VFMADD231PD)(a, b, sum) }
func (v vector) broadcast(from, to Op)    { byType(v, VBROADCASTSS, VBROADCASTSD)(from, to) }

// store emits a vector store. A non-temporal one needs an aligned address and a later SFENCE.
func store(r Register, to Mem, nonTemporal bool) {
	if nonTemporal {
		VMOVNTPS(r, to)
	} else {
		VMOVUPS(r, to)
	}
}

// storeSum adds up the lanes of register i, destroying it and register spare. Both are below 16.
func (v vector) storeSum(i, spare int, to Mem) {
	if v.bytes == 64 {
		VEXTRACTF64X4(U8(1), sized(i, 64), sized(spare, 32))
		v.add(sized(spare, 32), sized(i, 32), sized(i, 32))
	}
	sum := sized(i, 16)
	high := sized(spare, 16)
	if v.bytes >= 32 {
		VEXTRACTF128(U8(1), sized(i, 32), high)
		v.add(high, sum, sum)
	}
	VUNPCKHPD(sum, sum, high)
	v.add(high, sum, sum)
	if v.size == 4 {
		VMOVSHDUP(sum, high)
		VADDSS(high, sum, sum)
	}
	byType(v, VMOVSS, VMOVSD)(sum, to)
}

// maskRamp is 64 bytes of ones and 64 of zeros. A load from n bytes before its middle starts with n bytes of ones.
var maskRamp = sync.OnceValue(func() Mem {
	ramp := GLOBL("maskRamp", RODATA|NOPTR)
	for offset := 0; offset < 64; offset += 8 {
		DATA(offset, U64(1<<64-1))
	}
	DATA(120, U64(0))
	return ramp
})

// firstLanes returns a mask of the first count lanes. It uses register i, which is below 16, and K1.
func (v vector) firstLanes(count Register, i int) (mask Register) {
	ramp := GP64()
	back := clone(count)
	LEAQ(maskRamp(), ramp)
	NEGQ(back)
	VMOVUPS(at(ramp, 64).Idx(back, uint8(v.size)), v.register(i))
	if !v.hasOpmasks() {
		return v.register(i)
	}
	byType(v, VPMOVD2M, VPMOVQ2M)(v.register(i), K1)
	return K1
}

// allLanes is firstLanes for a full vector.
func (v vector) allLanes(i int) (mask Register) {
	if v.hasOpmasks() {
		KXNORW(K0, K0, K1)
		return K1
	}
	VPCMPEQD(v.register(i), v.register(i), v.register(i))
	return v.register(i)
}

// load zeroes the lanes outside mask, without touching their memory. A nil mask has every lane.
func (v vector) load(from Mem, mask, to Register) {
	switch {
	case mask == nil:
		VMOVUPS(from, to)
	case v.hasOpmasks():
		byType(v, VMOVUPS_Z, VMOVUPD_Z)(from, mask, to)
	default:
		byType(v, VMASKMOVPS, VMASKMOVPD)(from, mask, to)
	}
}

// gather loads table[indices], with zero outside mask, and destroys the mask.
func (v vector) gather(table, indices, mask, to Register) {
	from := Mem{Base: table, Index: indices, Scale: uint8(v.size)}
	gather := byType(v, VGATHERDPS, VGATHERDPD)
	v.zero(to)
	if v.hasOpmasks() {
		gather(from, mask, to)
	} else {
		gather(mask, from, to)
	}
}

// unzip takes the 128-bit lanes of a and then of b, and returns the even-numbered ones and the odd-numbered ones.
func (v vector) unzip(a, b Register) (even, odd Register) {
	even = v.newRegister()
	odd = v.newRegister()
	if v.bytes == 64 {
		VSHUFF64X2(U8(0b10_00_10_00), b, a, even)
		VSHUFF64X2(U8(0b11_01_11_01), b, a, odd)
	} else {
		VPERM2F128(U8(0x20), b, a, even)
		VPERM2F128(U8(0x31), b, a, odd)
	}
	return even, odd
}
