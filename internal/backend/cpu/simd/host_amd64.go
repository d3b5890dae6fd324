package simd

import (
	"unsafe"

	"github.com/klauspost/cpuid/v2"
)

// Available lists the instruction sets that this CPU runs, best first.
func Available() []*ISA {
	switch {
	case !cpuid.CPU.Supports(cpuid.AVX, cpuid.AVX2, cpuid.FMA3, cpuid.F16C):
		return []*ISA{&plain}
	case !cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512DQ, cpuid.AVX512VL):
		return []*ISA{&avx2, &plain}
	}
	return []*ISA{&avx512, &avx2, &plain}
}

// PairTiles lists those that this CPU runs beside isa, best first.
func PairTiles(isa *ISA) (tiles []*PairTile) {
	if isa != &avx512 {
		return nil
	}
	if cpuid.CPU.Supports(cpuid.AMXTILE, cpuid.AMXBF16) && amxPermitted() {
		tiles = append(tiles, &amxTile)
	}
	if cpuid.CPU.Supports(cpuid.AVX512BF16) {
		tiles = append(tiles, &dotTile)
	}
	return tiles
}

// BestPairTile is nil where widening to f32 is faster. Intel's cores get no more from VDPBF16PS than from FMAs.
func BestPairTile(isa *ISA) *PairTile {
	for _, tile := range PairTiles(isa) {
		if tile != &dotTile || cpuid.CPU.VendorID == cpuid.AMD {
			return tile
		}
	}
	return nil
}

// Hand copies src to memory that another core has read. A string move overwrites whole lines without fetching them
// first, as vector stores must: between two dies of an EPYC, that halves the time.
func Hand(dst, src []byte) {
	if len(src) < 1024 || !fastStrings {
		copy(dst, src)
	} else {
		moveString(dst[:len(src)], src)
	}
}

var fastStrings = cpuid.CPU.Supports(cpuid.ERMS)

// CanFlush says whether Flush works on this CPU.
func CanFlush() bool { return hasCLFLUSHOPT() }

// Flush writes memory back and drops it from every cache. It starts on a cache line.
func Flush(memory []byte) { flushLines(unsafe.SliceData(memory), (len(memory)+63)/64) }

// FMAPipes is how many of isa's multiply-adds a core is assumed to start each clock, or 0 if unknown.
// Nothing reports it: Xeon Bronze and Silver of the first two generations, and laptops, have one 512-bit pipe.
func FMAPipes(isa *ISA) int {
	const zen1, firstZen2Model, zen5 = 0x17, 0x30, 0x1a
	cpu := cpuid.CPU
	amd := cpu.VendorID == cpuid.AMD
	switch {
	case isa.VectorBytes == 0:
		return 0
	case isa.VectorBytes == 64 && amd && cpu.Family < zen5:
		return 1
	case amd && (cpu.Family < zen1 || cpu.Family == zen1 && cpu.Model < firstZen2Model):
		return 1
	}
	return 2
}
