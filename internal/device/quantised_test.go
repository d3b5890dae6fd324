package device

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/lowp"
)

func TestRecipeCheck(t *testing.T) {
	for _, c := range []struct {
		recipe   Recipe
		n, k     int64
		backward bool
		mention  string
	}{
		{RecipeBF16, 7, 9, true, ""},
		{MXFP8, 7, 32, false, ""},
		{MXFP8, 64, 32, true, ""},
		{FP8Rowwise, 16, 48, true, ""},
		{FP8Block, 48, 16, true, ""},
		{MXFP8, 32, 48, false, "K must be a multiple of 32, and it is 48"},
		{MXFP8, 48, 32, true, "N must be a multiple of 32, and it is 48"},
		{FP8Rowwise, 8, 16, false, "multiples of 16"},
		{FP8Block, 16, 24, false, "multiples of 16"},
		{"fp4", 32, 32, false, `"fp4"`},
	} {
		err := c.recipe.Check(c.n, c.k, c.backward)
		if (err == nil) != (c.mention == "") || err != nil && !strings.Contains(err.Error(), c.mention) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

// A hostMatrix is a Buffer only as far as Span needs.
type hostMatrix struct {
	Buffer
	values []lowp.BF16
}

func TestSpan(t *testing.T) {
	p := Grouped{M: 1 << 30, N: 5, K: 7, G: 3, A: new(hostMatrix), W: new(hostMatrix), DY: new(hostMatrix)}
	const start = 1 << 29
	for v, want := range map[Vector]struct {
		from                  Buffer
		first, stride, length int64
	}{
		{Forward, false, 0, 2}:        {p.A, 14, 1, 7},
		{Forward, false, 2, 2}:        {p.A, 7*start + 14, 1, 7},
		{Forward, true, 2, 3}:         {p.W, 70 + 21, 1, 7},
		{InputGradient, false, 2, 2}:  {p.DY, 5*start + 10, 1, 5},
		{InputGradient, true, 2, 3}:   {p.W, 70 + 3, 7, 5},
		{WeightGradient, false, 2, 4}: {p.DY, 5*start + 4, 5, 33},
		{WeightGradient, true, 2, 6}:  {p.A, 7*start + 6, 7, 33},
		{WeightGradient, true, 1, 0}:  {p.A, 7 * start, 7, 0},
	} {
		from, first, stride, length := p.Span(v, []int32{start, start, start + 33})
		if from != want.from || first != want.first || stride != want.stride || length != want.length {
			t.Errorf("%+v: got %d + i × %d for %d, want %+v", v, first, stride, length, want)
		}
	}
}

func TestQuantisedSharesScalesByRecipe(t *testing.T) {
	// In matrices of ones, a NaN marks every element that shares its scale.
	const side, row, column = 272, 130, 140
	m := &hostMatrix{values: slices.Repeat([]lowp.BF16{lowp.ToBF16(1)}, side*side)}
	m.values[row*side+column] = lowp.ToBF16(float32(math.NaN()))
	p := Grouped{M: side, N: side, K: side, G: 1, A: m, W: m, DY: m}
	offsets := []int32{side}
	read := func(v Vector) (x []lowp.BF16, _ error) {
		_, first, stride, length := p.Span(v, offsets)
		for i := range length {
			x = append(x, m.values[first+i*stride])
		}
		return x, nil
	}
	for _, c := range []struct {
		recipe Recipe
		folded bool
		v      Vector
		lo, hi int
	}{
		{RecipeBF16, false, Vector{Forward, false, 0, row}, column, column + 1},
		{MXFP8, false, Vector{Forward, false, 0, row}, 128, 160},
		{MXFP8, true, Vector{Forward, false, 0, row}, 0, side},
		{MXFP8, false, Vector{Forward, true, 0, row + 1}, 0, 0},
		{FP8Rowwise, false, Vector{InputGradient, true, 0, column}, 0, side},
		{FP8Block, false, Vector{Forward, false, 0, row}, 128, 256},
		{FP8Block, false, Vector{Forward, false, 0, row + 1}, 0, 0},
		{FP8Block, false, Vector{Forward, true, 0, 127}, 0, 0},
		{FP8Block, false, Vector{Forward, true, 0, 255}, 128, 256},
		{FP8Block, false, Vector{Forward, true, 0, 256}, 0, 0},
		{FP8Block, false, Vector{InputGradient, true, 0, 128}, 128, 256},
		{FP8Block, false, Vector{WeightGradient, true, 0, column}, 128, 256},
		{FP8Block, false, Vector{WeightGradient, true, 0, column + 1}, 0, 0},
	} {
		p.Recipe = c.recipe
		p.Rule = lowp.RCeil
		values, err := p.Quantised(c.v, offsets, c.folded, read)
		if err != nil || len(values) != side {
			t.Fatalf("%+v: got %d values, %v", c, len(values), err)
		}
		for i, x := range values {
			if marked := c.lo <= i && i < c.hi; marked != math.IsNaN(x) || !marked && x != 1 {
				t.Fatalf("%+v: element %d is %v", c, i, x)
			}
		}
	}
}

func TestQuantisedReportsBadReads(t *testing.T) {
	p := Grouped{M: 1, N: 16, K: 16, G: 1, Recipe: FP8Block}
	lost := errors.New("lost")
	read := func(v Vector) ([]lowp.BF16, error) {
		if v.Index == 9 {
			return nil, lost
		}
		return make([]lowp.BF16, 16), nil
	}
	if _, err := p.Quantised(Vector{Right: true}, []int32{1}, false, read); err != lost {
		t.Errorf("a neighbour's error became %v", err)
	}
	if _, err := p.Quantised(Vector{Product: WeightGradient}, []int32{1}, false, read); err == nil {
		t.Error("16 elements passed for a vector of 1")
	}
}
