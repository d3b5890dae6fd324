package main

import . "github.com/mmcloughlin/avo/build"

// triad emits simd.Routines.Triad, or TriadBypass.
func triad(v vector, bypass bool) (name string) {
	const unroll = 4
	name = v.begin("triad"+bypassName(bypass), "func(a, b, c []%[1]s, scalar %[1]s)")
	a, b, c, n := base("a"), base("b"), base("c"), length("a")
	scalar := v.register(unroll)
	v.broadcast(inRegister("scalar"), scalar)
	for _, vectors := range []int{unroll, 1} {
		consume(n, vectors*v.lanes(), func() {
			for i := range vectors {
				VMOVUPS(at(b, i*v.bytes), v.register(i))
				v.multiplyAdd(at(c, i*v.bytes), scalar, v.register(i))
			}
			for i := range vectors {
				store(v.register(i), at(a, i*v.bytes), bypass)
			}
			advance(vectors*v.bytes, a, b, c)
		})
	}
	consume(n, 1, func() {
		move, sum := byType(v, VMOVSS, VMOVSD), sized(0, 16)
		move(at(b, 0), sum)
		byType(v, VFMADD231SS, VFMADD231SD)(at(c, 0), sized(unroll, 16), sum)
		move(sum, at(a, 0))
		advance(v.size, a, b, c)
	})
	if bypass {
		SFENCE()
	}
	end()
	return name
}

func bypassName(bypass bool) string {
	if bypass {
		return "Bypass"
	}
	return ""
}
