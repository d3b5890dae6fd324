//go:build generate

package main

import (
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// triad emits simd.Routines.Triad, or TriadNonTemporal.
func triad(v vector, nonTemporal bool) (name string) {
	unroll := 256 / v.bytes
	name = v.begin("triad"+nonTemporalSuffix(nonTemporal), "func(a, b, c []%[1]s, scalar %[1]s)")
	a, b, c, n := loadBase("a"), loadBase("b"), loadBase("c"), loadLen("a")
	scalar := v.register(unroll)
	v.broadcast(loadFloat("scalar"), scalar)
	step := func(vectors int, at func(array Register, offset int) Mem) {
		for i := range vectors {
			VMOVUPS(at(b, i*v.bytes), v.register(i))
			v.multiplyAdd(at(c, i*v.bytes), scalar, v.register(i))
		}
		for i := range vectors {
			store(v.register(i), at(a, i*v.bytes), nonTemporal)
		}
	}
	if nonTemporal && v.triadInHalves {
		elements := unroll * v.lanes()
		half := clone(n)
		SHRQ(U8(bits.Len(uint(elements))), half)
		scaled(half, unroll*v.bytes)
		countDown(n, 2*elements, func() {
			step(unroll, at)
			step(unroll, func(array Register, offset int) Mem { return at(array, offset).Idx(half, 1) })
			advance(unroll*v.bytes, a, b, c)
		})
		for _, array := range []Register{a, b, c} {
			ADDQ(half, array)
		}
	}
	for _, vectors := range []int{unroll, 1} {
		countDown(n, vectors*v.lanes(), func() {
			step(vectors, at)
			advance(vectors*v.bytes, a, b, c)
		})
	}
	countDown(n, 1, func() {
		move := byType(v, VMOVSS, VMOVSD)
		sum := sized(0, 16)
		move(at(b, 0), sum)
		byType(v, VFMADD231SS, VFMADD231SD)(at(c, 0), sized(unroll, 16), sum)
		move(sum, at(a, 0))
		advance(v.size, a, b, c)
	})
	if nonTemporal {
		SFENCE()
	}
	end()
	return name
}

func nonTemporalSuffix(nonTemporal bool) string {
	if nonTemporal {
		return "NonTemporal"
	}
	return ""
}
