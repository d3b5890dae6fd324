//go:build generate

package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/reg"
)

// This file emits the passes of Stockham's FFT. simd.Pass defines their arguments, such as span, stride, groups and run.

const (
	complexSize   = 8
	passSignature = "func(dst, src, twiddles []complex64, span, stride, groups, run int, prefetch *complex64, prefetchStep int)"
)

// fft emits the passes of simd.FFT.
func fft(v vector) fields {
	radix := func(r int) fields {
		return fields{"Middle": middlePass(v, r), "Last": lastPass(v, r, false), "LastNonTemporal": lastPass(v, r, true)}.of("Radix")
	}
	return fields{"Lanes": v.bytes / complexSize, "First": firstPass(v), "Radix4": radix(4), "Radix8": radix(8)}.of("FFT")
}

// A pass is the state that every kind of FFT pass starts with.
type pass struct {
	complexOps
	name  string
	radix int
	src   streamSet
}

func beginPass(v vector, kind string, radix int) pass {
	name := fmt.Sprintf("fft%s%sRadix%d", kind, v.name, radix)
	begin(name, passSignature)
	return pass{
		complexOps: newComplexOps(v),
		name:       name,
		radix:      radix,
		src:        newStreamSet(loadBase("src"), scaled(loadInt("span"), complexSize), radix),
	}
}

func (p pass) points() int { return p.bytes / complexSize }

// next transforms one vector from each source stream.
func (p pass) next() []Register {
	x := make([]Register, p.radix)
	for i := range x {
		x[i] = p.apply(VMOVUPS, p.src.at(i, 0))
	}
	p.src.advance(p.bytes)
	return p.butterfly(x)
}

// prefetcher returns a function that emits the prefetch of one butterfly's part of the next transform:
// at most half of what the butterfly reads itself.
func (p pass) prefetcher() func() {
	prefetchAddress := loadInt("prefetch")
	step := loadInt("prefetchStep")
	return func() {
		for offset := 0; offset < p.radix*p.bytes/2; offset += cacheLine {
			PREFETCHT1(at(prefetchAddress, offset))
		}
		ADDQ(step, prefetchAddress)
	}
}

// firstPass emits the pass of stride 1, whose lanes hold different groups. A radix equal to the lanes makes the results
// a square, whose transpose is contiguous.
func firstPass(v vector) (name string) {
	p := beginPass(v, "First", v.bytes/complexSize)
	dst := loadBase("dst")
	twiddles := loadBase("twiddles")
	prefetchAddress := p.prefetcher()
	countDown(loadInt("groups"), p.points(), func() {
		prefetchAddress()
		y := p.next()
		for k := 1; k < p.radix; k++ {
			factors := at(twiddles, (k-1)*p.bytes)
			y[k] = p.multiply(y[k], p.apply(VMOVSLDUP, factors), p.apply(VMOVSHDUP, factors))
		}
		for i, group := range p.transposed(y) {
			VMOVUPS(group, at(dst, i*p.bytes))
		}
		advance((p.radix-1)*p.bytes, twiddles)
		advance(p.radix*p.bytes, dst)
	})
	end()
	return p.name
}

// middlePass emits a pass whose lanes are all in one group, sharing its twiddles. Either run is the whole stride or groups is 1.
func middlePass(v vector, radix int) (name string) {
	p := beginPass(v, "Middle", radix)
	dst := newStreamSet(loadBase("dst"), scaled(loadInt("stride"), complexSize), radix)
	twiddles := loadBase("twiddles")
	prefetchAddress := p.prefetcher()
	countDown(loadInt("groups"), 1, func() {
		countDown(loadInt("run"), p.points(), func() {
			prefetchAddress()
			for k, y := range p.next() {
				if k > 0 {
					factor := at(twiddles, (k-1)*complexSize)
					y = p.multiply(y, p.apply(VBROADCASTSS, factor), p.apply(VBROADCASTSS, factor.Offset(4)))
				}
				VMOVUPS(y, dst.at(k, 0))
			}
			dst.advance(p.bytes)
		})
		for _, pointer := range dst.pointers {
			LEAQ(at(pointer, 0).Idx(dst.gap, uint8(radix)), pointer)
			SUBQ(dst.gap, pointer)
		}
		advance((radix-1)*complexSize, twiddles)
	})
	end()
	return p.name
}

// lastPass emits the pass of one group, whose twiddles are all 1.
func lastPass(v vector, radix int, nonTemporal bool) (name string) {
	p := beginPass(v, "Last"+nonTemporalSuffix(nonTemporal), radix)
	dst := newStreamSet(loadBase("dst"), scaled(loadInt("stride"), complexSize), radix)
	run := loadInt("run")
	if nonTemporal && p.bytes < cacheLine {
		// A core combines few half-written lines at a time, so the first halves wait on the stack for the second.
		halves := AllocLocal(radix * p.bytes)
		countDown(run, 2*p.points(), func() {
			for k, y := range p.next() {
				VMOVUPS(y, halves.Offset(k*p.bytes))
			}
			for k, y := range p.next() {
				store(p.apply(VMOVUPS, halves.Offset(k*p.bytes)), dst.at(k, 0), nonTemporal)
				store(y, dst.at(k, p.bytes), nonTemporal)
			}
			dst.advance(cacheLine)
		})
	}
	countDown(run, p.points(), func() {
		for k, y := range p.next() {
			store(y, dst.at(k, 0), nonTemporal)
		}
		dst.advance(p.bytes)
	})
	end()
	return p.name
}
