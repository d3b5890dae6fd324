package layer

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"ridgeline/internal/backend/cuda"
	"ridgeline/internal/backend/cuda/cudatest"
	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
	"ridgeline/internal/models"
	"ridgeline/internal/suite/expertjob"
)

func checkedSpec(recipe device.Recipe) spec {
	s := spec{MoEConfig: configOf(smallModel, 1), Routing: expertjob.Uniform, Seed: 1}
	s.Tokens = 96
	s.Recipe = recipe
	s.Backward = true
	return s
}

// edit changes the values of a buffer, and returns a function that puts them back.
func edit(t *testing.T, b device.Buffer, change func([]float64)) (undo func()) {
	before := make([]byte, b.Len()*b.DType().Size())
	must(t, b.Read(0, before))
	values := make([]float64, b.Len())
	b.DType().Decode(values, before)
	change(values)
	after := make([]byte, len(before))
	b.DType().Encode(after, values)
	must(t, b.Write(0, after))
	return func() { must(t, b.Write(0, before)) }
}

func TestAFaultInAnyOutputIsFound(t *testing.T) {
	d := openCPU(t)
	for recipe, gain := range map[device.Recipe]float64{device.RecipeBF16: 1.015, device.FP8Block: 1.2, device.MXFP8: 1.25} {
		r := launchSingleRank(t, d, checkedSpec(recipe), false)
		if c := r.verify(t); c.isWrong() {
			t.Fatal(c.Wrong)
		}
		for _, output := range r.problem.Outputs() {
			for fault, change := range map[string]func([]float64){
				"NaN":         func(v []float64) { v[len(v)-1] = math.NaN() },
				"one element": func(v []float64) { v[len(v)/3] += 4 * slices.Max(v) },
				"a gain":      func(v []float64) { floats.Scale(gain, v) },
			} {
				undo := edit(t, output.Buffer, change)
				if c := r.verify(t); !strings.Contains(c.Wrong, string(output.Tensor)) {
					t.Errorf("%s, %s in %s: %q", recipe, fault, output.Tensor, c.Wrong)
				}
				undo()
			}
		}
	}
}

// A plantedFault makes a layer compute something slightly wrong, by changing what it reads. The checker does not read those buffers.
type plantedFault struct {
	name string
	// plant comes before the launch, and spoil after it. Either may be nil.
	plant, spoil func(*testing.T, singleRank)
	// want is in the message.
	want string
}

var faultModel = models.Model{Experts: 4, TopK: 2, Hidden: 128, Inner: 256}

// changeEach applies change to so many values of a buffer, stride apart, from first on.
func changeEach(t *testing.T, b device.Buffer, first, count, stride int, change func(float64) float64) {
	edit(t, b, func(values []float64) {
		for i := range count {
			values[first+i*stride] = change(values[first+i*stride])
		}
	})
}

func times(factor float64) func(float64) float64 {
	return func(v float64) float64 { return factor * v }
}

var plantedFaults = []plantedFault{
	{name: "one token's scale", want: "row 5 of Y", plant: func(t *testing.T, r singleRank) {
		changeEach(t, r.problem.X, 5*r.problem.Hidden, lowp.FP8Block, 1, times(2))
	}},
	{name: "one tile of weights' scale", want: "of Y", plant: func(t *testing.T, r singleRank) {
		changeEach(t, r.problem.Routed.In, 0, lowp.FP8Block*r.problem.Hidden, 1, times(0.5))
	}},
	{name: "scales of 448/480", want: "Y is", plant: func(t *testing.T, r singleRank) {
		changeEach(t, r.problem.Routed.Out, 0, int(r.problem.Routed.Out.Len()), 1, times(448.0/480))
	}},
	{name: "a dropped expert", want: "of Y", plant: func(t *testing.T, r singleRank) {
		changeEach(t, r.problem.Routed.Out, 0, r.problem.Hidden*r.problem.Width, 1, times(0))
	}},
	{name: "a dropped row", want: "row 7 of Y", plant: func(t *testing.T, r singleRank) {
		must(t, r.problem.Indices.Write(int64(7*r.problem.TopK), device.Bytes([]int32{-1})))
	}},
	{name: "a dropped row of the gradient", want: "row 7 of dX", plant: func(t *testing.T, r singleRank) {
		changeEach(t, r.problem.DY, 7*r.problem.Hidden, r.problem.Hidden, 1, times(0))
	}},
	{name: "one term dropped from the first product", want: "Y", plant: func(t *testing.T, r singleRank) {
		changeEach(t, r.problem.X, 3, r.problem.Live, r.problem.Hidden, times(0))
	}},
	{name: "one term dropped from the second product", want: "is off by", plant: func(t *testing.T, r singleRank) {
		changeEach(t, r.problem.Routed.Out, 3, r.problem.Experts*r.problem.Hidden, r.problem.Width, times(0))
	}},
	{name: "one wrong routing weight", want: "row 9 of Y", plant: func(t *testing.T, r singleRank) {
		changeEach(t, r.problem.RoutingWeights, 9*r.problem.TopK, 1, 1, times(2))
	}},
	{name: "one expert's stale gradient", want: "expert 0's dW_in", spoil: func(t *testing.T, r singleRank) {
		earlier := r.spec
		earlier.Seed++
		stale := make([]byte, 2*r.problem.Width*r.problem.Hidden*bf16Bytes)
		must(t, launchSingleRank(t, r.device, earlier, false).problem.DRouted.In.Read(0, stale))
		must(t, r.problem.DRouted.In.Write(0, stale))
	}},
	{name: "a gradient that lacks one token", want: "dW_out", spoil: func(t *testing.T, r singleRank) {
		other := launchSingleRank(t, r.device, r.spec, false)
		changeEach(t, other.problem.DY, 0, r.problem.Hidden, 1, times(0))
		other.launch(t)
		stale := make([]byte, r.problem.DRouted.Out.Len()*bf16Bytes)
		must(t, other.problem.DRouted.Out.Read(0, stale))
		must(t, r.problem.DRouted.Out.Write(0, stale))
	}},
}

func checkPlantedFaults(t *testing.T, d device.Device) {
	for _, recipe := range device.MoERecipes {
		s := spec{MoEConfig: configOf(faultModel, 1), Routing: expertjob.Uniform, Seed: 1}
		s.Tokens = 64
		s.Recipe = recipe
		s.Rule = lowp.Floor
		s.Backward = true
		for _, outliers := range []bool{false, true} {
			if c := launchSingleRank(t, d, s, outliers).verify(t); c.isWrong() {
				t.Errorf("%s with no fault: %s", recipe, c.Wrong)
			}
		}
		for _, fault := range plantedFaults {
			r := launchSingleRank(t, d, s, false)
			if fault.plant != nil {
				fault.plant(t, r)
				r.launch(t)
			} else {
				fault.spoil(t, r)
			}
			if c := r.verify(t); !strings.Contains(c.Wrong, fault.want) {
				t.Errorf("%s with %s: want %q, got %q", recipe, fault.name, fault.want, c.Wrong)
			}
		}
	}
}

func TestPlantedFaultsAreFoundInEveryRecipe(t *testing.T) { checkPlantedFaults(t, openCPU(t)) }

func TestGPUPlantedFaultsAreFoundInEveryRecipe(t *testing.T) {
	d, err := cuda.OpenNamed(device.GPUName(0))
	cudatest.SkipWithout(t, err)
	t.Cleanup(d.Close)
	cudatest.SkipWithout(t, d.Supports(device.MoEProblemName(device.RecipeBF16), device.BF16, device.Tuned))
	checkPlantedFaults(t, d)
}

// The constants of the error model are held to the real quantisers, on log-uniform values that each outweigh their block.
func TestTheErrorModelFitsTheFormats(t *testing.T) {
	const samples = 1 << 12
	var bf16Variance, e4m3Variance, flooredVariance, flooredMean float64
	for i := range samples {
		value := float32(math.Exp2((float64(i) + 0.5) / samples))
		relative := func(rounded float32) float64 { return float64(rounded/value - 1) }
		bf16Variance += math.Pow(relative(lowp.ToBF16(value).Float32()), 2) / samples
		e4m3Variance += math.Pow(relative(lowp.FromE4M3(lowp.ToE4M3(value))), 2) / samples
		codes, scales := lowp.QuantiseMX([]lowp.BF16{lowp.ToBF16(value)}, lowp.Floor)
		floored := relative(lowp.FromE4M3(codes[0]) * scales[0].Scaling().Scale)
		flooredVariance += floored * floored / samples
		flooredMean -= floored / samples
	}
	for name, ratio := range map[string]float64{
		"bf16's variance":  bf16Variance / roundingVariance(bf16Bits),
		"e4m3's variance":  e4m3Variance / roundingVariance(e4m3Bits),
		"floor's variance": flooredVariance / (roundingVariance(e4m3Bits) + clipVariance),
		"floor's mean":     flooredMean / clipMean,
	} {
		if ratio < 0.9 || ratio > 1.1 {
			t.Errorf("%s is %.3f of the model's", name, ratio)
		}
	}
}

func TestAnEmptyExpertsGradientMustBeZero(t *testing.T) {
	s := checkedSpec(device.MXFP8)
	s.TopK = 1
	s.Routing = expertjob.Hot
	r := launchSingleRank(t, openCPU(t), s, false)
	edit(t, r.problem.DRouted.Out, func(v []float64) { v[slices.Index(v, 0)] = 1e-6 })
	if c := r.verify(t); !strings.Contains(c.Wrong, "should be zero") {
		t.Errorf("%+v", c)
	}
}

// The layer and the device's checker agree here, on routing weights that are not those of the host's probes.
func TestTheHostCatchesAWrongChecker(t *testing.T) {
	r := launchSingleRank(t, openCPU(t), checkedSpec(device.RecipeBF16), false)
	r.probes = r.hostProbes(r.inputs)
	for i := range r.inputs.RoutingWeights {
		r.inputs.RoutingWeights[i] *= 1.02
	}
	must(t, r.problem.RoutingWeights.Write(0, device.Bytes(r.inputs.RoutingWeights)))
	r.launch(t)
	if c := r.verify(t); !strings.Contains(c.Wrong, "the checker gives") {
		t.Errorf("%+v", c)
	}
}

// The gradients of the host's reference are held to finite differences of its own forward pass.
func TestTheHostsGradientsAreDerivatives(t *testing.T) {
	n := neuron{up: []float64{0.3, -1.1}, gate: []float64{0.9, 0.4}, out: []float64{-0.7, 1.3}}
	x := []float64{0.8, -0.6}
	dy := []float64{0.5, 1.5}
	loss := func() float64 { return n.evaluate(x, dy).activation * floats.Dot(n.out, dy) }
	r := n.evaluate(x, dy)
	for weight, want := range map[*float64]float64{&n.up[0]: r.dUp * x[0], &n.gate[1]: r.dGate * x[1], &n.out[0]: r.activation * dy[0]} {
		const step = 1e-7
		before := loss()
		*weight += step
		if got := (loss() - before) / step; math.Abs(got-want) > 1e-5 {
			t.Errorf("the slope is %v, and the gradient %v", got, want)
		}
		*weight -= step
	}
}
