//go:build generate

package main

import . "github.com/mmcloughlin/avo/build"

// peak emits simd.Peak.Run, a loop of independent chains of multiply-adds. Two FMA pipes with a latency of five clocks need ten
// chains, and three quarters of the registers give at least twelve.
func peak(v vector) fields {
	name := v.begin("peak", "func(sums []%[1]s, one %[1]s, rounds int)")
	chains := v.registers * 3 / 4
	one := v.register(chains)
	v.broadcast(loadFloat("one"), one)
	for i := range chains {
		v.zero(v.register(i))
	}
	countDown(loadInt("rounds"), 1, func() {
		for i := range chains {
			v.multiplyAdd(one, one, v.register(i))
		}
	})
	sums := loadBase("sums")
	for i := range chains {
		VMOVUPS(v.register(i), at(sums, i*v.bytes))
	}
	end()
	return fields{"Run": name, "Sums": chains * v.lanes()}.of("Peak[" + v.goType() + "]")
}
