package cuda

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"
	"unsafe"

	"ridgeline/internal/backend/cuda/cudatest"
	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
)

// A testRouting returns a token's experts.
type testRouting func(c device.MoEConfig, random *rand.Rand) []int

func uniformRouting(c device.MoEConfig, random *rand.Rand) []int {
	return random.Perm(c.Experts)[:c.TopK]
}

// skewedRouting sends every token to expert 1 and none to expert 0, and leaves some slots with no expert.
func skewedRouting(c device.MoEConfig, random *rand.Rand) []int {
	experts := []int{1}
	for _, e := range random.Perm(c.Experts - 2)[:c.TopK-1] {
		if random.IntN(3) == 0 {
			e = -3
		}
		experts = append(experts, e+2)
	}
	return experts
}

// A layerTest is a layer and its inputs.
type layerTest struct {
	device.MoEConfig
	inputs device.MoEInputs
}

// newLayerTest draws the inputs of ranks with so many tokens each, and sets the config's limits from them.
func newLayerTest(c device.MoEConfig, routing testRouting, live ...int) layerTest {
	normal := func(stream uint64) device.Normal { return device.NewNormal(7, stream, device.BF16) }
	in := device.MoEInputs{
		Starts: []int{0}, X: normal(0), DY: normal(1), In: normal(2), Out: normal(3), SharedIn: normal(4), SharedOut: normal(5),
	}
	// Up and gate get a variance near 1. The blocks of a row differ, so that a misplaced scale shows.
	for column := range c.Hidden {
		in.ColumnScales = append(in.ColumnScales, float32(math.Exp2(float64(column/96%3)-math.Round(math.Log2(float64(7*c.Hidden))/2))))
	}
	c.Ranks = len(live)
	random := rand.New(rand.NewPCG(1, 2))
	expertRows := make([]int, c.Experts)
	rankRows := make([]int, c.Ranks)
	c.ExpertRows = 1
	c.RankRows = 1
	for rank, tokens := range live {
		in.Starts = append(in.Starts, in.Starts[rank]+tokens)
		c.Tokens = max(c.Tokens, tokens)
		for range tokens {
			for _, e := range routing(c, random) {
				in.Indices = append(in.Indices, int32(e))
				in.RoutingWeights = append(in.RoutingWeights, 0.1+random.Float32())
				if e >= 0 {
					expertRows[e]++
					rankRows[e/c.LocalExperts()]++
					c.ExpertRows = max(c.ExpertRows, expertRows[e])
					c.RankRows = max(c.RankRows, rankRows[e/c.LocalExperts()])
				}
			}
		}
	}
	return layerTest{MoEConfig: c, inputs: in}
}

// problem allocates one rank's operands, between guard bands.
func (l layerTest) problem(t *testing.T, d *Device, rank int) device.MoE {
	first := l.inputs.Starts[rank]
	p := device.MoE{MoEConfig: l.MoEConfig, Rank: rank, Live: l.inputs.Starts[rank+1] - first}
	hidden := int64(l.Hidden)
	elements := int64(p.Live) * hidden
	slots := int64(p.Live * l.TopK)
	filled := func(source device.Normal, skip, n int64) device.Buffer {
		b := guardedBuffer(t, d, device.BF16, n)
		must(0, b.Fill(source.Skip(skip)))
		return b
	}
	p.Indices = guardedBuffer(t, d, device.I32, slots)
	must(0, p.Indices.Write(0, rawBytes(l.inputs.Indices[first*l.TopK:][:slots])))
	p.RoutingWeights = guardedBuffer(t, d, device.F32, slots)
	must(0, p.RoutingWeights.Write(0, rawBytes(l.inputs.RoutingWeights[first*l.TopK:][:slots])))
	p.X = filled(l.inputs.X, int64(first)*hidden, elements)
	x := make([]lowp.BF16, elements)
	must(0, p.X.Read(0, rawBytes(x)))
	for i := range x {
		x[i] = lowp.ToBF16(x[i].Float32() * l.inputs.ColumnScales[i%l.Hidden])
	}
	must(0, p.X.Write(0, rawBytes(x)))
	p.Y = guardedBuffer(t, d, device.BF16, elements)
	routed := int64(l.LocalExperts()) * int64(l.Width) * hidden
	shared := int64(l.SharedWidth) * hidden
	p.Routed = device.Weights{In: filled(l.inputs.In, int64(rank)*2*routed, 2*routed), Out: filled(l.inputs.Out, int64(rank)*routed, routed)}
	p.Shared = device.Weights{In: filled(l.inputs.SharedIn, 0, 2*shared), Out: filled(l.inputs.SharedOut, 0, shared)}
	if l.Backward {
		gradients := func(n int64) device.Weights {
			return device.Weights{In: guardedBuffer(t, d, device.BF16, 2*n), Out: guardedBuffer(t, d, device.BF16, n)}
		}
		p.DY = filled(l.inputs.DY, int64(first)*hidden, elements)
		p.DX = guardedBuffer(t, d, device.BF16, elements)
		p.DRoutingWeights = guardedBuffer(t, d, device.F32, slots)
		p.DRouted = gradients(routed)
		p.DShared = gradients(shared)
	}
	return p
}

// verify holds each output to its recipe's noise: as a whole, and more loosely row by row.
func (l layerTest) verify(t *testing.T, d *Device, p device.MoE) {
	t.Helper()
	noise := map[device.Recipe]float64{device.RecipeBF16: 0.007, device.FP8Block: 0.09, device.MXFP8: 0.12}[l.Recipe]
	checked := must(d.CheckMoE(device.MoECheck{MoE: p, Inputs: l.inputs}))
	for i, output := range p.Outputs() {
		var errorSquares, wantSquares float64
		for _, row := range checked[i].Rows {
			errorSquares += float64(row.ErrorSquares)
			wantSquares += float64(row.WantSquares)
		}
		// The norms of a few elements, such as the gradients of a few routing weights, scatter about their means.
		limit := noise * (1 + 4/math.Sqrt(float64(output.Rows*output.Columns+1)))
		if !(errorSquares <= limit*limit*wantSquares) {
			t.Errorf("rank %d: %s is off by %.3g of its norm", p.Rank, output.Tensor, math.Sqrt(errorSquares/wantSquares))
			continue
		}
		for r, row := range checked[i].Rows {
			rowLimit := 16 * limit * limit * max(float64(row.WantSquares), wantSquares/float64(output.Rows))
			if float64(row.ErrorSquares) > rowLimit || row.WantSquares == 0 && row.ErrorSquares != 0 {
				t.Errorf("rank %d: row %d of %s is %+v", p.Rank, r, output.Tensor, row)
				break
			}
		}
	}
}

func launchLayer(k *device.Kernel) {
	if k.Stages.CastWeights != nil {
		must(0, k.Stages.CastWeights())
	}
	must(0, k.Launch())
}

// bindPlan binds a single rank, with a plan that the test has changed.
func bindPlan(d *Device, p device.MoE, change func(*layerPlan)) *device.Kernel {
	plan := must(d.planLayer(p.MoEConfig))
	change(&plan)
	b := &builder{Device: d}
	return must(b.finish(b.bindLayer([]*layerRank{b.singleRank(plan, p)})))
}

func forEachRecipe(t *testing.T, c device.MoEConfig, test func(*testing.T, device.MoEConfig)) {
	for _, c.Recipe = range device.MoERecipes {
		t.Run(string(c.Recipe), func(t *testing.T) { test(t, c) })
	}
}

// unalignedLayer has no size that is whole blocks, and its widths take more than one.
var unalignedLayer = device.MoEConfig{Experts: 8, TopK: 3, Hidden: 288, Width: 160, SharedWidth: 96, Backward: true}

func TestGPULayerOfOneRank(t *testing.T) {
	d := openGPU(t)
	cudatest.SkipWithout(t, d.Supports(device.MoEProblemName(device.RecipeBF16), device.BF16, device.Tuned))
	deep := device.MoEConfig{Experts: 40, TopK: 2, Hidden: 672, Width: 32}
	planned := func(*layerPlan) {}
	for _, test := range []struct {
		name    string
		config  device.MoEConfig
		routing testRouting
		tokens  int
		change  func(*layerPlan)
	}{
		{"few-tokens", unalignedLayer, uniformRouting, 21, planned},
		{"no-tokens", unalignedLayer, uniformRouting, 0, planned},
		{"skewed", unalignedLayer, skewedRouting, 150, planned},
		{"forward", deep, skewedRouting, 45, planned},
		{"copied", deep, uniformRouting, 9, func(p *layerPlan) { p.gathers = false }},
		{"unfused", unalignedLayer, skewedRouting, 37, func(p *layerPlan) { p.fused, p.gathers, p.format.codes = false, false, false }},
	} {
		t.Run(test.name, func(t *testing.T) {
			forEachRecipe(t, test.config, func(t *testing.T, c device.MoEConfig) {
				l := newLayerTest(c, test.routing, test.tokens)
				p := l.problem(t, d, 0)
				k := bindPlan(d, p, test.change)
				defer k.Close()
				launchLayer(k)
				l.verify(t, d, p)
			})
		})
	}
}

// Expert e gets 16e + 9 rows, so that every width of tile is used. That is also more slots than one block sorts.
func TestGPULayerAtEveryTileWidth(t *testing.T) {
	d := openGPU(t)
	cudatest.SkipWithout(t, d.Supports(device.MoEProblemName(device.RecipeBF16), device.BF16, device.Tuned))
	c := device.MoEConfig{Experts: 17, TopK: 17, Hidden: 32, Width: 32, Backward: true}
	forEachRecipe(t, c, func(t *testing.T, c device.MoEConfig) {
		token := 0
		l := newLayerTest(c, func(device.MoEConfig, *rand.Rand) (experts []int) {
			for e := range c.Experts {
				if token >= 16*e+9 {
					e = -1
				}
				experts = append(experts, e)
			}
			token++
			return experts
		}, 265)
		p := l.problem(t, d, 0)
		k := bindPlan(d, p, func(plan *layerPlan) {
			plan.routedWidth = tileColumns
			plan.gathers = plan.fused && !plan.format.quantises()
			if plan.format.codes {
				plan.routedWidth = maxFP8Width
			}
		})
		defer k.Close()
		launchLayer(k)
		l.verify(t, d, p)
	})
}

// A launch must read the routes anew, and give the same bits for the same routes.
func TestGPULayerReplays(t *testing.T) {
	d := openGPU(t)
	cudatest.SkipWithout(t, d.Supports(device.MoEProblemName(device.RecipeBF16), device.BF16, device.Tuned))
	c := device.MoEConfig{Experts: 4, TopK: 2, Hidden: 64, Width: 64, Recipe: device.FP8Block, Backward: true}
	l := newLayerTest(c, uniformRouting, 40)
	p := l.problem(t, d, 0)
	k := must(d.Bind(p, device.Tuned))
	defer k.Close()
	launchWith := func(routes layerTest) []byte {
		must(0, p.Indices.Write(0, rawBytes(routes.inputs.Indices)))
		must(0, p.RoutingWeights.Write(0, rawBytes(routes.inputs.RoutingWeights)))
		launchLayer(k)
		routes.verify(t, d, p)
		gradient := make([]byte, p.DRouted.In.Len()*bf16Bytes)
		must(0, p.DRouted.In.Read(0, gradient))
		return gradient
	}
	first := launchWith(l)
	launchWith(newLayerTest(c, skewedRouting, 40))
	if !bytes.Equal(first, launchWith(l)) {
		t.Error("the same routes gave another gradient")
	}
}

func TestGPULayerOfRanksOnOneCard(t *testing.T) {
	d := openGPU(t)
	cudatest.SkipWithout(t, d.Supports(device.MoEProblemName(device.RecipeBF16), device.BF16, device.Tuned))
	for _, live := range [][]int{{19, 30}, {9, 0, 3, 12, 1, 7, 0, 5}} {
		t.Run(fmt.Sprint(len(live)), func(t *testing.T) {
			c := device.MoEConfig{Experts: 8, TopK: 3, Hidden: 160, Width: 160, SharedWidth: 32, Backward: true}
			forEachRecipe(t, c, func(t *testing.T, c device.MoEConfig) {
				l := newLayerTest(c, skewedRouting, live...)
				ranks := openLayerRanks(t, l.MoEConfig)
				var problems []device.MoE
				for rank := range live {
					problems = append(problems, l.problem(t, d, rank))
				}
				k := must(ranks.BindMoE(problems))
				defer k.Close()
				launchLayer(k)
				// The stages must leave nothing behind that a launch would trip on.
				must(0, cmp.Or(k.Stages.Exchange(), k.Stages.Products(), k.Launch(), ranks.Wait()))
				for _, p := range problems {
					l.verify(t, d, p)
				}
			})
		})
	}
}

// openLayerRanks opens every rank of a layer in this process.
func openLayerRanks(t *testing.T, c device.MoEConfig) device.MoEDispatcher {
	config := device.DispatcherConfig{CommConfig: device.CommConfig{Kind: device.CUDA, Ranks: c.Ranks}, Timeout: time.Minute}
	for rank := range c.Ranks {
		config.LocalRanks = append(config.LocalRanks, device.Rank{ID: rank})
	}
	ranks := must(OpenDispatcher(config)).(device.MoEDispatcher)
	t.Cleanup(ranks.Close)
	peers := make([]device.Peer, c.Ranks)
	for i := range peers {
		peers[i].Address = ranks.Address()
	}
	must(ranks.Connect(peers))
	must(0, ranks.Join(must(ranks.PrepareMoE(c))))
	return ranks
}

func TestGPULayerReportsOverflow(t *testing.T) {
	d := openGPU(t)
	cudatest.SkipWithout(t, d.Supports(device.MoEProblemName(device.RecipeBF16), device.BF16, device.Tuned))
	l := newLayerTest(device.MoEConfig{Experts: 4, TopK: 1, Hidden: 32, Width: 32, Recipe: device.RecipeBF16}, skewedRouting, 5, 5)
	l.RankRows--
	ranks := openLayerRanks(t, l.MoEConfig)
	k := must(ranks.BindMoE([]device.MoE{l.problem(t, d, 0), l.problem(t, d, 1)}))
	defer k.Close()
	launchLayer(k)
	if overflow, ok := ranks.Wait().(*device.OverflowError); !ok || overflow.Rows != 10 || overflow.Capacity != 9 {
		t.Errorf("10 rows in room for 9 gave %v", overflow)
	}
}

// Folding must leave MXFP8's own values, but for elements under 2^-14 of the largest among their 128.
func TestGPULayerFoldsMXFP8Exactly(t *testing.T) {
	d := openGPU(t)
	const tokens, hidden = 16, 2 * scaleBlock
	random := rand.New(rand.NewPCG(3, 4))
	x := make([]lowp.BF16, tokens*hidden)
	for i := range x {
		// Each block of 32 is 8 times smaller than the one before.
		x[i] = lowp.ToBF16(float32(math.Ldexp(random.NormFloat64(), -3*(i/lowp.MXBlock%4))))
	}
	from := guardedBuffer(t, d, device.BF16, tokens*hidden)
	must(0, from.Write(0, rawBytes(x)))
	for _, rule := range []lowp.ScaleRule{lowp.Floor, lowp.RCeil} {
		format := rowFormat{recipe: device.MXFP8, rule: rule, codes: true}
		codes := make([]byte, tokens*hidden)
		scales := make([]float32, tokens*format.scaleBytes(hidden)/wordBytes)
		codesBuffer := guardedBuffer(t, d, device.U8, int64(len(codes)))
		scalesBuffer := guardedBuffer(t, d, device.F32, int64(len(scales)))
		to := format.rows(codesBuffer.address, scalesBuffer.address, hidden)
		r := &layerRank{builder: &builder{Device: d}, problem: device.MoE{MoEConfig: device.MoEConfig{Hidden: hidden}, Live: tokens}}
		r.launchOverTokens(r.builder, "dispatch", from, 0, unsafe.Pointer(&to))
		must(0, cmp.Or(r.run(), codesBuffer.Read(0, codes), scalesBuffer.Read(0, rawBytes(scales))))

		wantCodes, wantScales := lowp.QuantiseMX(x, rule)
		for i, code := range codes {
			scale := scales[i/hidden*int(to.scalePitch)+i%hidden/scaleBlock]
			got := float64(lowp.FromE4M3(code) * scale)
			want := float64(lowp.FromE4M3(wantCodes[i]) * wantScales[i/lowp.MXBlock].Scaling().Scale)
			// Under the smallest normal code, a value may move by the step between subnormal ones.
			isSubnormal := math.Abs(want) < 0x1p-6*float64(scale)
			if got != want && !(isSubnormal && math.Abs(got-want) <= 0x1p-9*float64(scale)) {
				t.Fatalf("%s: element %d is %g, and %g in MXFP8", rule, i, got, want)
			}
		}
	}
}
