package simd

import (
	"unsafe"

	"github.com/klauspost/cpuid/v2"
)

// Available lists the instruction sets that this CPU runs, best first.
func Available() []*ISA {
	switch {
	case !cpuid.CPU.Supports(cpuid.AVX, cpuid.AVX2, cpuid.FMA3, cpuid.F16C):
		return []*ISA{&generic}
	case !cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512DQ, cpuid.AVX512VL):
		return []*ISA{&avx2, &generic}
	}
	return []*ISA{&avx512, &avx2, &generic}
}

// BF16Tiles lists the native bf16 micro-kernels that this CPU runs together with isa, best first.
func BF16Tiles(isa *ISA) (tiles []*BF16Tile) {
	if isa != &avx512 {
		return nil
	}
	if cpuid.CPU.Supports(cpuid.AMXTILE, cpuid.AMXBF16) && amxPermitted() {
		tiles = append(tiles, &amxTile)
	}
	if cpuid.CPU.Supports(cpuid.AVX512BF16) {
		tiles = append(tiles, &dpbf16Tile)
	}
	return tiles
}

// BestBF16Tile returns the fastest native bf16 micro-kernel, or nil if widening to f32 is faster.
// Intel's cores get no more from VDPBF16PS than from FMAs.
func BestBF16Tile(isa *ISA) *BF16Tile {
	for _, tile := range BF16Tiles(isa) {
		if tile != &dpbf16Tile || cpuid.CPU.VendorID == cpuid.AMD {
			return tile
		}
	}
	return nil
}

// CopyToShared copies src to memory that another core has read. A string move overwrites whole lines without fetching
// them first, as vector stores must: between two dies of an EPYC, that halves the time.
func CopyToShared(dst, src []byte) {
	const minStringMoveBytes = 1024
	if len(src) < minStringMoveBytes || !fastStrings {
		copy(dst, src)
	} else {
		moveString(dst[:len(src)], src)
	}
}

var fastStrings = cpuid.CPU.Supports(cpuid.ERMS)

// CanFlush reports whether Flush works on this CPU.
func CanFlush() bool { return hasCLFLUSHOPT() }

// Flush writes memory back and drops it from every cache. It starts on a cache line.
func Flush(memory []byte) { flushLines(unsafe.SliceData(memory), (len(memory)+63)/64) }

// FMAPipes is how many of isa's multiply-adds a core is assumed to start each clock, or 0 if unknown.
// No CPUID bit reports it. The guess is too high for laptops and for the first two generations of Xeon Bronze and Silver,
// which have one 512-bit pipe.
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
