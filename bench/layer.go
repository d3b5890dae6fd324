package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/flagvalue"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	layerresults "ridgeline/internal/suites/layer/results"
)

// A layerModel is a layer's routed experts. It has no shared one, since the peer has none.
type layerModel struct {
	name                         string
	experts, topK, hidden, width int
}

var (
	layerModels = []layerModel{
		{"dsv3-671b", 256, 8, 7168, 2048},
		{"qwen3-235b", 128, 8, 4096, 1536},
		{"qwen3-30b", 128, 8, 2048, 768},
		{"mixtral-8x7b", 8, 2, 4096, 14336},
	}
	fewTokens  = []int{16, 128}
	manyTokens = []int{4096, 16384}
)

// A layerCase is one pass of a model on one rank.
type layerCase struct {
	layerModel
	tokens int
	pass   string
}

// A layerBench measures the layer on one GPU. Our side is the command itself, so every time is of a verified layer.
type layerBench struct {
	ctx    context.Context
	target suite.Target
	only   *regexp.Regexp
	// wanted are the cases of the chosen rows. Those of one model and pass share a run of the command.
	wanted []layerCase
	runs   map[layerCase]layerRun
	// torch has PyTorch's reply for each case that is set against it.
	torch map[layerCase]reply
}

// A layerRun is one case's records by recipe, or the reason that there are none.
type layerRun struct {
	records map[device.Recipe]record.Record
	err     error
}

// A layerComparison is a set of rows: one for each model and token count, and one for their geometric mean if that has a target.
type layerComparison struct {
	name, pass     string
	tokens         []int
	minRatio, mean float64
	needsTorch     bool
	// measure returns the ratio, in which more is better for us, and what it is of.
	measure func(layerCase) (ratio float64, meaning string, err error)
}

func (s *score) compareLayer(ctx context.Context, _ *cluster.Pool, target suite.Target, only *regexp.Regexp) error {
	if target.Class != device.ClassGPU {
		return nil
	}
	const fwd, fwdBwd = layerresults.Fwd, layerresults.FwdBwd
	b := &layerBench{ctx: ctx, target: target, only: only, runs: map[layerCase]layerRun{}}
	comparisons := []layerComparison{
		{name: "bf16 fwd", pass: fwd, tokens: manyTokens, minRatio: 1, mean: 1.25, needsTorch: true, measure: b.againstTorch},
		{name: "bf16 fwd_bwd", pass: fwdBwd, tokens: manyTokens, minRatio: 1, mean: 1.25, needsTorch: true, measure: b.againstTorch},
		{name: "bf16 read", pass: fwd, tokens: fewTokens, minRatio: 1 / 1.10, measure: b.againstFloor},
		{name: "bf16 memory", pass: fwdBwd, tokens: manyTokens, minRatio: 1, measure: b.memory(device.RecipeBF16)},
		{name: "fp8-block memory", pass: fwdBwd, tokens: manyTokens, minRatio: 1, measure: b.memory(device.FP8Block)},
	}
	for _, recipe := range []device.Recipe{device.FP8Block, device.MXFP8} {
		comparisons = append(comparisons,
			layerComparison{name: string(recipe) + " many", pass: fwd, tokens: manyTokens, mean: 1.4, measure: b.againstBF16(recipe)},
			layerComparison{name: string(recipe) + " few", pass: fwd, tokens: fewTokens, mean: 1.7, measure: b.againstBF16(recipe)})
	}
	var torchCases []layerCase
	for _, c := range comparisons {
		b.wanted = append(b.wanted, b.casesOf(c)...)
		if c.needsTorch {
			torchCases = append(torchCases, b.casesOf(c)...)
		}
	}
	b.torch = timeTorchLayers(ctx, target.Name, torchCases)
	for _, c := range comparisons {
		s.compareLayerCases(b, c)
	}
	for _, row := range []struct {
		name    string
		measure func() (line string, missed bool, err error)
	}{{"layer SonicMoE's shape", b.sonicMoE}, {"layer repeat", b.repeat}} {
		if b.wants(row.name) {
			line, missed, err := row.measure()
			s.count(row.name, row.name+"  "+line, missed, err)
		}
	}
	return nil
}

func (b *layerBench) wants(row string) bool { return b.only.MatchString(row) && b.ctx.Err() == nil }

func (c layerComparison) rowName(of layerCase) string {
	return fmt.Sprintf("layer %s %s %d", c.name, of.name, of.tokens)
}

// casesOf returns the cases of a comparison's chosen rows.
func (b *layerBench) casesOf(c layerComparison) (cases []layerCase) {
	for _, model := range layerModels {
		for _, tokens := range c.tokens {
			cases = append(cases, layerCase{model, tokens, c.pass})
		}
	}
	return partition.Filter(cases, func(each layerCase) bool { return b.wants(c.rowName(each)) })
}

func (s *score) compareLayerCases(b *layerBench, c layerComparison) {
	var ratios []float64
	for _, each := range b.casesOf(c) {
		name := c.rowName(each)
		ratio, meaning, err := c.measure(each)
		s.count(name, fmt.Sprintf("%-44s %6.3f %6s  %s", name, ratio, targetText(c.minRatio), meaning), ratio < c.minRatio, err)
		if err == nil {
			ratios = append(ratios, ratio)
		}
	}
	if c.mean > 0 && len(ratios) == len(layerModels)*len(c.tokens) {
		name := "layer " + c.name + " mean"
		mean := stat.GeometricMean(ratios, nil)
		s.count(name, fmt.Sprintf("%-44s %6.3f %6s", name, mean, targetText(c.mean)), mean < c.mean, nil)
	}
}

// run runs the command on a case's model and pass, at each count of tokens, and returns what each gave.
func (b *layerBench) run(c layerCase, tokens []int, recipes ...device.Recipe) map[layerCase]layerRun {
	var counts []string
	for _, count := range tokens {
		counts = append(counts, fmt.Sprint(count))
	}
	args := []string{
		layerresults.Name, "--device", b.target.Name, "--ep=1", "--pass", c.pass,
		fmt.Sprint("--experts=", c.experts), fmt.Sprint("--top-k=", c.topK), fmt.Sprint("--hidden=", c.hidden), fmt.Sprint("--width=", c.width),
		"--tokens", strings.Join(counts, ","), "--recipe", strings.Join(flagvalue.Strings(recipes), ","),
	}
	result, err := runCommand(b.ctx, args...)
	runs := map[layerCase]layerRun{}
	for _, c.tokens = range tokens {
		run := layerRun{records: map[device.Recipe]record.Record{}}
		for _, r := range result.Records {
			if params := record.ParamsAs[layerresults.Params](&r); params.Tokens == c.tokens {
				run.records[device.Recipe(params.Recipe)] = r
			}
		}
		if len(run.records) == 0 {
			run.err = cmp.Or(err, result.exit, errors.New("the run has no such record"))
		}
		runs[c] = run
	}
	return runs
}

// metrics returns a recipe's microseconds and other metrics.
func (run layerRun) metrics(recipe device.Recipe) (timeUS float64, metrics layerresults.Metrics, err error) {
	r := run.records[recipe]
	return r.Metrics[record.TimeUS], record.MetricsAs[layerresults.Metrics](&r), usable([]record.Record{r}, run.err)
}

// metrics runs a case, with the wanted ones of its model and pass, unless it has run already.
func (b *layerBench) metrics(c layerCase, recipe device.Recipe) (timeUS float64, metrics layerresults.Metrics, err error) {
	if _, hasRun := b.runs[c]; hasRun {
		return b.runs[c].metrics(recipe)
	}
	var tokens []int
	for _, other := range b.wanted {
		if other.layerModel == c.layerModel && other.pass == c.pass {
			tokens = append(tokens, other.tokens)
		}
	}
	recipes := device.MoERecipes
	if c.pass == layerresults.FwdBwd {
		// Its only row of FP8 is the memory, which is the same in both recipes.
		recipes = []device.Recipe{device.FP8Block}
	}
	maps.Copy(b.runs, b.run(c, partition.Unique(tokens), recipes...))
	return b.runs[c].metrics(recipe)
}

func (b *layerBench) againstTorch(c layerCase) (float64, string, error) {
	ours, _, err := b.metrics(c, device.RecipeBF16)
	if err != nil {
		return 0, "", err
	}
	peer := b.torch[c]
	if peer.Error != "" {
		return 0, "", errors.New(peer.Error)
	}
	theirs := 1e6 * measure.Median(peer.Seconds)
	return theirs / ours, fmt.Sprintf("%.0f µs; %.0f for %s", ours, theirs, peer.Name), nil
}

func (b *layerBench) againstFloor(c layerCase) (float64, string, error) {
	ours, m, err := b.metrics(c, device.RecipeBF16)
	return m.FloorFraction, fmt.Sprintf("%.0f µs; %.0f to read the active weights", ours, m.FloorUS), err
}

func (b *layerBench) againstBF16(recipe device.Recipe) func(layerCase) (float64, string, error) {
	return func(c layerCase) (float64, string, error) {
		ours, m, err := b.metrics(c, recipe)
		speedup := storedSummary(b.runs[c].records[recipe].Metrics, layerresults.SpeedupMetric.Name)
		return m.Speedup, fmt.Sprintf("%s; %.0f µs; %.0f for our bf16", interval(speedup), ours, ours*m.Speedup), err
	}
}

// memory allows the weights, X and Y, the gradients of those, up and gate for each row, and a quarter more.
// In FP8 the weights are also kept already cast, once for each pass.
func (b *layerBench) memory(recipe device.Recipe) func(layerCase) (float64, string, error) {
	return func(c layerCase) (float64, string, error) {
		ours, m, err := b.metrics(c, recipe)
		weights := int64(3 * c.experts * c.hidden * c.width)
		bytes := device.BF16.Size() * (2*weights + int64(4*c.tokens*c.hidden+2*c.tokens*c.topK*c.width))
		if recipe != device.RecipeBF16 {
			bytes += 2 * weights * device.E4M3.Size()
		}
		allowed := 1.25 * float64(bytes)
		return allowed / m.MemoryBytes, fmt.Sprintf("%.2f GB; %.2f allowed; %.0f µs", m.MemoryBytes/1e9, allowed/1e9, ours), err
	}
}

// sonicMoE has no target, since the published rate is from another card.
func (b *layerBench) sonicMoE() (line string, missed bool, err error) {
	const publishedTFLOPs = 595
	c := layerCase{layerModel{experts: 64, topK: 4, hidden: 4096, width: 2048}, 32768, layerresults.Fwd}
	run := b.run(c, []int{c.tokens}, device.RecipeBF16)[c]
	ours, _, err := run.metrics(device.RecipeBF16)
	rate := run.records[device.RecipeBF16].Metrics[record.GFLOPs] / 1e3
	return fmt.Sprintf("bf16 fwd: %.0f µs, %.0f TFLOP/s; about %d published for an H100", ours, rate, publishedTFLOPs), false, err
}

// repeat runs one case several times, alone and after another in turn, and compares the speedups that it reports.
func (b *layerBench) repeat() (line string, missed bool, err error) {
	const runs, target = 5, 0.02
	c := layerCase{layerModels[1], 4096, layerresults.Fwd}
	var speedups []float64
	for run := range runs {
		tokens := []int{c.tokens}
		if run%2 == 1 {
			tokens = []int{16, c.tokens}
		}
		_, m, err := b.run(c, tokens, device.FP8Block)[c].metrics(device.FP8Block)
		if err != nil {
			return "", false, err
		}
		speedups = append(speedups, m.Speedup)
	}
	spread := slices.Max(speedups)/slices.Min(speedups) - 1
	line = fmt.Sprintf("fp8-block, %s at %d tokens: speedups %.3f, within %.1f%% (target %.0f%%)", c.name, c.tokens, speedups, 100*spread, 100*target)
	return line, spread > target, nil
}
