package cuda

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"ridgeline/internal/backend/cuda/cudatest"
	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
)

// A solution is one way to solve grouped problems.
type solution struct {
	*Device
	impl   device.Impl
	recipe device.Recipe
	rule   lowp.ScaleRule
}

// forEachSolution runs a subtest for each that the card offers, and on Hopper for the portable kernels too.
func forEachSolution(t *testing.T, recipes []device.Recipe, test func(*testing.T, solution)) {
	d := openGPU(t)
	cudatest.SkipWithout(t, d.Supports(groupedName(device.RecipeBF16), device.BF16, device.Tuned))
	offer := func(as string, impl device.Impl) {
		for _, recipe := range recipes {
			err := d.Supports(groupedName(recipe), device.BF16, impl)
			if _, notOffered := errors.AsType[*device.UnsupportedError](err); notOffered {
				continue
			}
			rules := []lowp.ScaleRule{lowp.Floor}
			if recipe == device.MXFP8 || recipe == device.FP8Block {
				rules = append(rules, lowp.RCeil)
			}
			for _, rule := range rules {
				t.Run(fmt.Sprintf("%s-%s-%s", as, recipe, rule), func(t *testing.T) {
					cudatest.SkipWithout(t, err)
					test(t, solution{d, impl, recipe, rule})
				})
			}
		}
	}
	offer("tuned", device.Tuned)
	offer("vendor", device.Vendor)
	if d.hopper() {
		d.portable = true
		offer("portable", device.Tuned)
	}
}

// pose gives a problem its poisoned buffers, each between guard bands.
func (s solution) pose(t *testing.T, m, n, k, groups int64, backward bool) device.Grouped {
	matrix := func(elements int64) device.Buffer { return guarded(t, s.Device, device.BF16, elements) }
	p := device.Grouped{M: m, N: n, K: k, G: groups, Recipe: s.recipe, Rule: s.rule, Offsets: guarded(t, s.Device, device.I32, groups)}
	p.A, p.W, p.Y = matrix(m*k), matrix(groups*n*k), matrix(m*n)
	if backward {
		p.DA, p.DW, p.DY = matrix(m*k), matrix(groups*n*k), matrix(m*n)
	}
	return p
}

func (s solution) bind(t *testing.T, p device.Grouped) *device.Kernel {
	k, err := s.Bind(p, s.impl)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(k.Close)
	return k
}

// A groupedCase is bound once, and launched for each of its rounds.
type groupedCase struct {
	name        string
	m, n, k     int64
	forwardOnly bool
	// values checks Stages.Values too, and onlyValues leaves out the results.
	values, onlyValues bool
	rounds             []round
}

type round struct {
	offsets []int32
	// alter changes the host's copy of the inputs, which starts out normal.
	alter func(*trial)
	// paths, if set, is the side of the folding bound that alter means to put each product on.
	paths []string
}

func splits(offsets ...[]int32) []round {
	rounds := make([]round, len(offsets))
	for i := range rounds {
		rounds[i].offsets = offsets[i]
	}
	return rounds
}

func runCases(t *testing.T, recipes []device.Recipe, cases ...groupedCase) {
	forEachSolution(t, recipes, func(t *testing.T, s solution) {
		for _, c := range cases {
			if s.recipe.Check(c.n, c.k, !c.forwardOnly) == nil {
				t.Run(c.name, func(t *testing.T) { c.run(t, s) })
			}
		}
	})
}

func (c groupedCase) run(t *testing.T, s solution) {
	p := s.pose(t, c.m, c.n, c.k, int64(len(c.rounds[0].offsets)), !c.forwardOnly)
	var kernel *device.Kernel
	for i, r := range c.rounds {
		tr := &trial{T: t, Grouped: p, offsets: r.offsets}
		tr.writeInputs(uint64(i), r.alter)
		// cuBLAS is given the offsets when it is bound.
		if i == 0 || s.impl == device.Vendor && !slices.Equal(r.offsets, c.rounds[i-1].offsets) {
			kernel = s.bind(t, p)
		}
		t.Run(fmt.Sprint("launch-", i), func(t *testing.T) {
			tr.T, tr.kernel = t, kernel
			if (c.values || c.onlyValues) && p.Recipe != device.RecipeBF16 {
				tr.succeed(kernel.Stages.Casts())
				for _, product := range p.Products() {
					tr.checkValues(product)
				}
				tr.succeed(kernel.Stages.Products())
			}
			for _, product := range p.Products() {
				tr.succeed([]device.Buffer{p.Y, p.DA, p.DW}[product].Poison())
			}
			tr.succeed(kernel.Launch())
			for _, product := range p.Products() {
				if p.Recipe == device.MXFP8 {
					s.checkPath(tr, product, r.paths)
				}
				if !c.onlyValues {
					tr.checkProduct(product)
				}
			}
			tr.checkInputsAreIntact()
		})
	}
}

// writeInputs puts NaN in the rows past the last offset, which spoils any result that reads them.
func (t *trial) writeInputs(seed uint64, alter func(*trial)) {
	t.inputs = map[device.Buffer][]lowp.BF16{}
	for stream, b := range []device.Buffer{t.A, t.W, t.DY} {
		if b != nil {
			t.succeed(b.Fill(device.NewNormal(seed, uint64(stream), device.BF16)))
			t.inputs[b] = t.read(b)
		}
	}
	if alter != nil {
		alter(t)
	}
	for b, input := range t.inputs {
		if b != t.W {
			for i := b.Len() / t.M * int64(t.offsets[t.G-1]); i < b.Len(); i++ {
				input[i] = lowp.ToBF16(float32(math.NaN()))
			}
		}
		t.succeed(b.Write(0, device.Bytes(input)))
	}
	t.succeed(t.Offsets.Write(0, device.Bytes(t.offsets)))
}

func (s solution) checkPath(t *trial, product device.Product, meant []string) {
	want := t.allowedPath(product)
	if meant != nil && want != meant[product] {
		t.Errorf("%s: the data is meant to be %s, and lowp.Fold says %q", productKernels[product], meant[product], want)
	}
	switch {
	case !s.hopper():
		want = device.Decoded
	case want == device.Folded && t.N%8 != 0:
		return // the copy engine cannot store such rows, so either path will do
	}
	if got := t.path(product); want != "" && got != want {
		t.Errorf("%s: the path was %s, want %s", productKernels[product], got, want)
	}
}

// TestGPUGroupedSmall is quick enough for compute-sanitizer. Its second launch takes MXFP8's exact path.
func TestGPUGroupedSmall(t *testing.T) {
	runCases(t, device.Recipes,
		groupedCase{name: "aligned", m: 180, n: 96, k: 160, rounds: []round{
			{offsets: []int32{0, 1, 34, 170}}, {offsets: []int32{33, 33, 180, 180}, alter: plant(float32(math.NaN()))}}},
		groupedCase{name: "unaligned", m: 50, n: 13, k: 21, rounds: splits([]int32{0, 33, 45}, []int32{1, 50, 50})},
	)
}

// manyGroups has 256 groups of up to 7 rows, some of them empty, and one of 150.
func manyGroups(seed uint64) []int32 {
	offsets := make([]int32, 256)
	var end int32
	for g := range offsets {
		if end += int32(device.Hash(seed, uint64(g)) % 8); g == 200 {
			end += 150
		}
		offsets[g] = end
	}
	return offsets
}

func TestGPUGroupedShapes(t *testing.T) {
	runCases(t, device.Recipes, []groupedCase{
		{name: "one-row", m: 1, n: 32, k: 32, rounds: splits([]int32{1}, []int32{0}, []int32{1})},
		{name: "whole-tiles", m: 512, n: 256, k: 256, rounds: splits([]int32{256, 512}, []int32{128, 384})},
		{name: "empty-groups", m: 200, n: 64, k: 96, rounds: splits(
			[]int32{0, 70, 200}, []int32{70, 200, 200}, []int32{0, 0, 0}, []int32{64, 64, 200})},
		{name: "1-and-33-rows", m: 140, n: 160, k: 96, rounds: splits([]int32{1, 34, 35, 140}, []int32{33, 66, 139, 140})},
		{name: "long-tail", m: 700, n: 96, k: 160, rounds: splits([]int32{130, 690}, []int32{5, 131})},
		{name: "256-groups", m: 2000, n: 32, k: 64, rounds: splits(manyGroups(1), manyGroups(2))},
		{name: "many-tiles", m: 1250, n: 544, k: 608, rounds: splits([]int32{530, 545, 1250}, []int32{129, 130, 300})},
		{name: "more-tiles-than-SMs", m: 9000, n: 800, k: 32, rounds: splits([]int32{4001, 9000}, []int32{300, 700})},
		{name: "long-K", m: 150, n: 96, k: 2208, rounds: splits([]int32{17, 150}, []int32{140, 149})},
		{name: "long-N", m: 150, n: 2208, k: 96, rounds: splits([]int32{17, 150}, []int32{140, 149})},
		// Past 16,384, a block no longer has a thread for every 16 elements of a row, and another kernel casts it.
		{name: "longest-K", m: 40, n: 32, k: 16416, rounds: splits([]int32{7, 40}, []int32{33, 39})},
		{name: "longest-N", m: 40, n: 16416, k: 32, rounds: splits([]int32{7, 40}, []int32{33, 39})},
		{name: "long-group", m: 4500, n: 96, k: 160, rounds: splits([]int32{7, 2250, 4500}, []int32{4300, 4301, 4490})},
		{name: "multiples-of-16", m: 300, n: 144, k: 272, rounds: splits([]int32{45, 300}, []int32{257, 290})},
		{name: "multiples-of-8", m: 300, n: 136, k: 72, rounds: splits([]int32{45, 300}, []int32{257, 290})},
		{name: "odd-sides", m: 300, n: 131, k: 77, rounds: splits([]int32{45, 300}, []int32{257, 290})},
		{name: "forward", m: 400, n: 288, k: 160, forwardOnly: true, rounds: splits([]int32{0, 33, 400}, []int32{260, 261, 390})},
		{name: "forward-N-of-8", m: 200, n: 40, k: 96, forwardOnly: true, rounds: splits([]int32{33, 200}, []int32{160, 190})},
		{name: "forward-odd-N", m: 200, n: 67, k: 96, forwardOnly: true, rounds: splits([]int32{33, 200}, []int32{160, 190})},
	}...)
}

// plant puts a value in each input, in rows beside the second group, whose results it must not reach.
func plant(value float32) func(*trial) {
	return func(t *trial) {
		end := int64(t.offsets[1])
		t.inputs[t.A][end*t.K+40] = lowp.ToBF16(value)
		t.inputs[t.DY][int64(t.offsets[0])*t.N-1] = lowp.ToBF16(-value)
		t.inputs[t.W][2*t.N*t.K+3] = lowp.ToBF16(value)
	}
}

// zeroBlocks clears one whole vector of each operand, and a block of every recipe's size in another.
func zeroBlocks(t *trial) {
	for _, product := range t.Products() {
		for _, right := range []bool{false, true} {
			vectors := t.vectors(product, right, t.G-1)
			t.scale(vectors[1], 0, math.MaxInt64, 0)
			t.scale(vectors[len(vectors)-1], 0, lowp.FP8Block, 0)
		}
	}
}

func TestGPUGroupedSpecialValues(t *testing.T) {
	offsets := []int32{37, 70, 250}
	runCases(t, device.Recipes, groupedCase{name: "NaN-infinity-zeros", m: 260, n: 160, k: 192, rounds: []round{
		{offsets: offsets, alter: plant(float32(math.NaN()))},
		{offsets: offsets, alter: plant(float32(math.Inf(1)))},
		{offsets: offsets, alter: zeroBlocks},
		{offsets: offsets, alter: func(t *trial) { clear(t.inputs[t.A]) }},
		{offsets: offsets},
	}})
}

// fillBits sets element i of every input to bits(i).
func fillBits(bits func(i int) lowp.BF16) func(*trial) {
	return func(t *trial) {
		for _, input := range t.inputs {
			for i := range input {
				input[i] = bits(i)
			}
		}
	}
}

func TestGPUGroupedCasts(t *testing.T) {
	whole := []int32{256}
	runCases(t, []device.Recipe{device.MXFP8, device.FP8Rowwise, device.FP8Block},
		groupedCase{name: "awkward", m: 210, n: 96, k: 160, values: true, rounds: []round{
			{offsets: []int32{0, 1, 34, 201}}, {offsets: []int32{33, 33, 70, 210}, alter: zeroBlocks}}},
		groupedCase{name: "every-bf16", m: 256, n: 256, k: 256, onlyValues: true, rounds: []round{
			{offsets: whole, alter: fillBits(func(i int) lowp.BF16 { return lowp.BF16(i) })},
			{offsets: whole, alter: fillBits(func(i int) lowp.BF16 { return lowp.BF16(i<<8 | i>>8) })},
			// Along a row, a block now spans all of e4m3's range, and no NaN hides a whole vector.
			{offsets: whole, alter: fillBits(func(i int) lowp.BF16 {
				if x := lowp.BF16(i * 73); x&0x7f80 != 0x7f80 {
					return x
				}
				return 0
			})},
		}},
	)
}

// level keeps the signs, and brings every magnitude into [1, 1.5), so that all blocks have one scale by either rule.
func level(t *trial) {
	for _, input := range t.inputs {
		for i, x := range input {
			input[i] = x&0x803f | 0x3f80
		}
	}
}

func TestGPUGroupedFoldingBound(t *testing.T) {
	const block = lowp.MXBlock
	var cases []groupedCase
	for product := range device.Product(len(productKernels)) {
		folded := []string{device.Folded, device.Folded, device.Folded}
		decoded := slices.Clone(folded)
		decoded[product] = device.Decoded
		c := groupedCase{name: productKernels[product], m: 200, n: 96, k: 160}
		add := func(paths []string, alter func(*trial)) {
			c.rounds = append(c.rounds, round{[]int32{75, 190}, func(t *trial) { level(t); alter(t) }, paths})
		}
		for _, right := range []bool{false, true} {
			last := func(t *trial) device.Vector {
				vectors := t.vectors(product, right, 1)
				return vectors[len(vectors)-1]
			}
			// One element of the sunken block is e4m3's smallest, which any folding loses.
			sink := func(spread int) func(*trial) {
				return func(t *trial) {
					t.scale(last(t), block, 2*block, math.Ldexp(1, -spread))
					t.scale(last(t), block+5, block+6, 0x1p-17)
				}
			}
			add(decoded, sink(lowp.FoldSpread+1))
			add(folded, sink(lowp.FoldSpread))
			add(decoded, func(t *trial) { t.scale(last(t), 0, math.MaxInt64, math.Ldexp(1, -lowp.FoldRange)) })
		}
		// Each operand is large just where the other is small, so a product that folded would be far out.
		add(nil, func(t *trial) {
			for right, factor := range map[bool]float64{false: 0x1p-20, true: 0x1p20} {
				for _, v := range t.vectors(product, right, 0) {
					t.scale(v, 0, block, factor)
				}
			}
		})
		add(folded, func(*trial) {})
		cases = append(cases, c)
	}
	runCases(t, []device.Recipe{device.MXFP8}, cases...)
}

// TestGPUGroupedPast2To31 checks the last group, which lies past element 2^31 of A, Y, DY and DA.
func TestGPUGroupedPast2To31(t *testing.T) {
	if d := openGPU(t); testing.Short() || d.Info().FreeBytes < 40e9 {
		t.Skip("needs 40 GB of GPU memory, and no -short")
	}
	const side, first, rows, tail = 256, 1<<23 + 5, 200, 40
	forEachSolution(t, device.Recipes, func(t *testing.T, s solution) {
		p := s.pose(t, first+rows+tail, side, side, 2, true)
		for stream, b := range []device.Buffer{p.A, p.W, p.DY} {
			must(0, b.Fill(device.NewNormal(1, uint64(stream), device.BF16)))
		}
		must(0, p.Offsets.Write(0, device.Bytes([]int32{first, first + rows})))
		from := func(b device.Buffer, row int64) device.Buffer {
			return &buffer{s.Device, addressOf(b) + uintptr(row*side*device.BF16.Size()), device.BF16, b.Len() - row*side}
		}
		last := &trial{T: t, Grouped: p, kernel: s.bind(t, p), offsets: []int32{rows}}
		last.M, last.G, last.W, last.DW = rows+tail, 1, from(p.W, side), from(p.DW, side)
		last.A, last.Y, last.DY, last.DA = from(p.A, first), from(p.Y, first), from(p.DY, first), from(p.DA, first)
		last.inputs = map[device.Buffer][]lowp.BF16{last.A: last.read(last.A), last.W: last.read(last.W), last.DY: last.read(last.DY)}
		last.succeed(last.kernel.Launch())
		for _, product := range p.Products() {
			last.checkProduct(product)
		}
	})
}

func TestGPUGroupedTimesManyGroups(t *testing.T) {
	forEachSolution(t, []device.Recipe{device.RecipeBF16}, func(t *testing.T, s solution) {
		offsets := make([]int32, 256)
		for g := range offsets {
			offsets[g] = int32(g+1) * 16
		}
		tr := &trial{T: t, Grouped: s.pose(t, 4096, 64, 64, 256, true), offsets: offsets}
		tr.writeInputs(1, nil)
		tr.kernel = s.bind(t, tr.Grouped)
		if took, err := s.Time(tr.kernel.Launch, 2); err != nil || took <= 0 {
			t.Fatalf("took %v, with error %v", took, err)
		}
		tr.checkProduct(device.WeightGradient)
	})
}
