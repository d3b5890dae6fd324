package cpu

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"testing"

	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
)

func TestGroupedSplits(t *testing.T) {
	many := make([]int32, 256)
	for i := range many {
		many[i] = int32(i * i / 1500)
	}
	for name, c := range map[string]groupedCase{
		"empty first and last": {m: 40, n: 32, k: 64, offsets: []int32{0, 17, 17, 40, 40}},
		"all empty":            {m: 9, n: 32, k: 32, offsets: []int32{0, 0, 0}},
		"no rows":              {m: 0, n: 32, k: 32, offsets: []int32{0, 0}},
		"1 and 33 rows":        {m: 35, n: 64, k: 32, offsets: []int32{1, 34, 35}},
		"ends before M":        {m: 50, n: 32, k: 32, offsets: []int32{5, 31}},
		"256 groups":           {m: 43, n: 32, k: 32, offsets: many},
		"ragged tiles":         {m: 14, n: 160, k: 288, offsets: []int32{3, 14}, rule: lowp.RCeil},
		"long group":           {m: 570, n: 32, k: 32, offsets: []int32{7, 570}},
		"deep K":               {m: 110, n: 32, k: 544, offsets: []int32{110}},
		"deep N":               {m: 13, n: 544, k: 32, offsets: []int32{13}, rule: lowp.RCeil},
		"forward, odd N":       {m: 30, n: 37, k: 96, offsets: []int32{11, 30}, forwardOnly: true},
		"multiples of 16":      {m: 30, n: 48, k: 144, offsets: []int32{11, 30}},
		"one long odd group":   {m: 531, n: 5, k: 3, offsets: []int32{531}},
		"odd N and K":          {m: 30, n: 37, k: 131, offsets: []int32{11, 30}},
	} {
		t.Run(name, c.test)
	}
}

// The reference has NaN only where the arithmetic produces it, so a match shows that no NaN leaks to other rows or groups.
func TestGroupedSpecialValues(t *testing.T) {
	const m, n, k = 80, 64, 160
	nan := math.NaN()
	inf := math.Inf(1)
	for name, edit := range map[string]func(a, w, dy []float64){
		"NaN":      func(a, w, dy []float64) { a[32*k+159], dy[33*n], w[3*n*k-1] = nan, nan, nan },
		"infinity": func(a, w, dy []float64) { a[33*k], dy[32*n+63], w[2*n*k] = inf, -inf, inf },
		"NaN past the last offset": func(a, _, dy []float64) {
			copy(a[75*k:], slices.Repeat([]float64{nan}, 5*k))
			copy(dy[75*n:], slices.Repeat([]float64{nan}, 5*n))
		},
		"zero blocks": func(a, w, dy []float64) {
			clear(a[:33*k+32])
			clear(w[n*k : 2*n*k])
			clear(dy[70*n:])
		},
		"spread scales": func(a, w, _ []float64) {
			for i := range a {
				a[i] *= math.Ldexp(1, i%k/32*7)
			}
			for i := range w {
				w[i] *= math.Ldexp(1, -i%k/32*7)
			}
		},
	} {
		t.Run(name, groupedCase{m: m, n: n, k: k, offsets: []int32{33, 70, 75}, edit: edit}.test)
	}
}

func TestGroupedReadsOffsetsAtEachLaunch(t *testing.T) {
	c := groupedCase{m: 200, n: 32, k: 32, offsets: []int32{1, 2, 200}}
	onThreeThreads(t, func(r *fixture) {
		for _, recipe := range device.Recipes {
			p := c.problem(r, recipe)
			offsets := view[int32](p.Offsets.(*buffer).bytes)
			copy(offsets, []int32{3, 3, 4})
			k, err := r.Bind(p, device.Tuned)
			r.must(err)
			r.must(k.Launch())
			for _, bad := range [][]int32{{5, 4, 6}, {-1, 4, 6}, {1, 2, 201}} {
				copy(offsets, bad)
				expectError(r.T, k.Launch(), "never decrease or pass M")
			}
			copy(offsets, c.offsets)
			r.must(k.Launch())
			c.reference(r, p).check(r, p, k)
			k.Close()
		}
	})
}

func TestGroupedStages(t *testing.T) {
	c := groupedCase{m: 50, n: 32, k: 64, offsets: []int32{7, 40}, forwardOnly: true}
	onThreeThreads(t, func(r *fixture) {
		p := c.problem(r, device.MXFP8)
		k, err := r.Bind(p, device.Tuned)
		r.must(err)
		defer k.Close()
		want := c.reference(r, p)
		r.must(k.Stages.Casts())
		if y := p.Y.(*buffer).bytes; bytes.Count(y, []byte{0xff}) != len(y) {
			r.Error("the casts wrote to Y")
		}
		r.must(errors.Join(p.A.Poison(), p.W.Poison(), k.Stages.Products()))
		want.check(r, p, k)

		if path, err := k.Stages.Path(device.Forward); path != device.Decoded || err != nil {
			r.Errorf("the path is %q, %v", path, err)
		}
		if want := (40 + 2*32) * (64*3 + 2*4.0); k.Stages.CastBytes != want {
			r.Errorf("the casts move %v bytes, want %v", k.Stages.CastBytes, want)
		}
		for _, v := range []device.Vector{{Index: 7}, {Index: -1}, {Group: 2}, {Product: device.InputGradient}} {
			_, _, err := k.Stages.Values(v)
			expectError(r.T, err, "no vector")
		}
	})
}

func TestGroupedRefusesBadProblems(t *testing.T) {
	c := groupedCase{m: 8, n: 32, k: 32, offsets: []int32{8}}
	onThreeThreads(t, func(r *fixture) {
		for _, recipe := range device.Recipes {
			name := device.Grouped{Recipe: recipe}.Name()
			unsupported := new(*device.UnsupportedError)
			r.must(r.Supports(name, device.BF16, device.Tuned))
			fromVendor := r.Supports(name, device.BF16, device.Vendor)
			inF32 := r.Supports(name, device.F32, device.Tuned)
			if !errors.As(fromVendor, unsupported) || !errors.As(inF32, unsupported) {
				r.Errorf("%s is offered from a vendor, or in f32", name)
			}
		}
		for wantText, corrupt := range map[string]func(*device.Grouped){
			"multiple of 32":       func(p *device.Grouped) { p.K = 16 },
			"at least 1":           func(p *device.Grouped) { p.G = 0 },
			"too few":              func(p *device.Grouped) { p.M = 9 },
			"pass M":               func(p *device.Grouped) { p.M = 7 },
			"DW is not a live":     func(p *device.Grouped) { p.DW = nil },
			"where bf16 is needed": func(p *device.Grouped) { p.A = r.output(device.F32, 256) },
		} {
			p := c.problem(r, device.MXFP8)
			corrupt(&p)
			_, err := r.Bind(p, device.Tuned)
			expectError(r.T, err, wantText)
		}
	})
}

// allocUntouched allocates a bf16 buffer that has no pages until they are used.
func (r *fixture) allocUntouched(n int64) *buffer {
	b, err := r.Alloc(device.BF16, n)
	if err != nil {
		r.Skip(err)
	}
	r.Cleanup(b.Free)
	return b.(*buffer)
}

func TestGroupedScratchIsNoLargerThanTheOperands(t *testing.T) {
	onThreeThreads(t, func(r *fixture) {
		for _, s := range [][4]int64{
			{2048, 1024, 1024, 4},
			{4096, 4096, 128, 1},
			{4096, 128, 4096, 1},
			{64, 2048, 2048, 1},
			{512, 128, 128, 256},
		} {
			m, n, k, groups := s[0], s[1], s[2], s[3]
			a := r.allocUntouched(m * k)
			w := r.allocUntouched(groups * n * k)
			y := r.allocUntouched(m * n)
			forward := device.Grouped{M: m, N: n, K: k, G: groups, Offsets: r.input(device.I32, make([]float64, groups)), A: a, W: w, Y: y}
			both := forward
			both.DY = y
			both.DA = a
			both.DW = w
			for i, p := range []device.Grouped{forward, both} {
				for _, p.Recipe = range device.Recipes {
					g, err := newGrouped(r.cpuDevice, p)
					r.must(err)
					_, err = g.kernel()
					r.must(err)
					g.release()
					if operands := (i + 1) * (len(a.bytes) + len(w.bytes) + len(y.bytes)); g.scratchBytes > operands {
						r.Errorf("%v in %s takes %d bytes for operands of %d", s, p.Recipe, g.scratchBytes, operands)
					}
				}
			}
		}
	})
}

// Only the last expert has a row, and its weights start past element 2^31.
func TestGroupedWeightsPast32Bits(t *testing.T) {
	const n, k, groups = 256, 256, 1<<15 + 2
	offsets := make([]float64, groups)
	offsets[groups-1] = 1
	for _, isa := range simd.Available() {
		eachThreadCount(t, isa, device.Tuned, []int{2}, func(r *fixture) {
			a := normals(device.BF16, 1, k)
			last := normals(device.BF16, 2, n*k)
			w := r.allocUntouched(groups * n * k)
			y := r.output(device.BF16, n)
			device.BF16.Encode(w.bytes[2*(groups-1)*n*k:], last)
			got, _ := r.solve(device.Grouped{
				M:       1,
				N:       n,
				K:       k,
				G:       groups,
				Recipe:  device.RecipeBF16,
				Offsets: r.input(device.I32, offsets),
				A:       r.input(device.BF16, a),
				W:       w,
				Y:       y,
			}, y)
			for j := range n {
				if want := plainDot(a, last[j*k:][:k]); !want.accepts(got[j]) {
					r.Fatalf("%s: element %d is %v, want %v", isa.Name, j, got[j], want.sum)
				}
			}
		})
	}
}
