// Package groupedgemm is the suite that times the grouped GEMMs of a mixture-of-experts layer, one group for each expert.
// A recipe is a number format with its scaling scheme, such as mxfp8. Each recipe is checked, and timed against bf16.
package groupedgemm

import (
	"cmp"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
	"ridgeline/internal/models"
	"ridgeline/internal/partition"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/groupedgemm/results"
)

// Passes are the suite's cases, in the order that they run.
var Passes = []string{results.Fwd, results.FwdBwd}

// Impls are the implementations that the suite can time.
var Impls = []device.Impl{device.Tuned, device.Vendor}

// A Request is what the user asked for. An empty field takes the suite's default.
type Request struct {
	Preset suite.Preset
	Seed   uint64
	Shapes []Shape
	Models []models.Model
	// EPs are degrees of expert parallelism. With Tokens for each rank, they derive the models' shapes in place of the presets.
	EPs    []int64
	Tokens int64
	// Recipes are those asked for. bf16 always runs too, as their baseline.
	Recipes []device.Recipe
	Rule    lowp.ScaleRule
	Split   string
	Offsets []int32
	Impls   []device.Impl
	Passes  []string
}

// Check returns an error for flags that conflict, and for shapes that cannot run. It needs no device.
func (r Request) Check() error {
	switch {
	case (len(r.EPs) > 0) != (r.Tokens > 0):
		return suite.BadInputf("--ep and --tokens go together: G is the experts over EP, and M the tokens times top-k")
	case r.Offsets != nil && r.Split != "":
		return suite.BadInputf("--offsets and --split both say how to split the rows; give one")
	case r.Offsets != nil && (len(r.Shapes) == 0 || len(r.Models)+len(r.EPs) > 0):
		return suite.BadInputf("--offsets applies only to shapes from --shape")
	case slices.Contains(r.Recipes, device.MXFP8) && !r.allows(device.Tuned):
		return suite.BadInputf("--impl vendor has no %s; that needs tuned", device.MXFP8)
	case r.Rule != "" && !slices.ContainsFunc(r.recipes(), hasRule):
		return suite.BadInputf("--scale applies to %s and %s, and neither would run", device.MXFP8, device.FP8Block)
	}
	layers, err := r.layers(device.ClassGPU)
	for _, l := range layers {
		err = cmp.Or(err, r.checkShape(l.Shape))
	}
	return err
}

func (r Request) checkShape(s Shape) error {
	if min(s.M, s.N, s.K, s.G) < 1 || max(s.M, s.N, s.K) > maxSide || s.G > maxGroups {
		return suite.BadInputf("shape %v: M, N and K must be from 1 to %d, and G from 1 to %d", s, maxSide, maxGroups)
	}
	for _, recipe := range r.recipes() {
		if err := recipe.Check(s.N, s.K, slices.Contains(r.passes(), results.FwdBwd)); err != nil {
			return suite.BadInputf("shape %v: %w", s, err)
		}
	}
	if r.Offsets != nil {
		return checkOffsets(r.Offsets, s)
	}
	return nil
}

// hasRule reports whether --scale applies to the recipe.
func hasRule(recipe device.Recipe) bool { return recipe == device.MXFP8 || recipe == device.FP8Block }

func (r Request) allows(impl device.Impl) bool {
	return len(r.Impls) == 0 || slices.Contains(r.Impls, impl)
}

// recipes returns the recipes that run: bf16, and then those asked for, or mxfp8 by default.
func (r Request) recipes() []device.Recipe {
	return slices.DeleteFunc(slices.Clone(device.Recipes), func(recipe device.Recipe) bool {
		byDefault := recipe == device.MXFP8 && len(r.Recipes) == 0 && r.allows(device.Tuned)
		return recipe != device.RecipeBF16 && !byDefault && !slices.Contains(r.Recipes, recipe)
	})
}

func (r Request) passes() []string {
	if r.Preset == suite.Quick {
		return Passes[:1]
	}
	if len(r.Passes) == 0 {
		return slices.Clone(Passes)
	}
	return partition.Filter(Passes, func(pass string) bool { return slices.Contains(r.Passes, pass) })
}

// layers returns the shapes for a class of device. A CPU scales down the models' shapes, but never one that the user gave.
func (r Request) layers(class device.Class) ([]Layer, error) {
	layers, err := r.modelLayers(class)
	if class == device.ClassCPU {
		for i := range layers {
			layers[i] = layers[i].scaledDown()
		}
	}
	for _, s := range r.Shapes {
		layers = append(layers, Layer{Shape: s})
	}
	return layers, err
}

// modelLayers returns the shapes that come from models: those of the models asked for, or else a default for the preset.
func (r Request) modelLayers(class device.Class) (layers []Layer, err error) {
	const presetGroups = 4
	chosen := r.Models
	switch {
	case r.Preset == suite.Standard && class == device.ClassCPU:
		return findModel(defaultModel).presetLayers(presetGroups), nil
	case r.Preset != suite.Full:
		return findModel(defaultModel).presetLayers(presetGroups)[:1], nil
	case len(chosen) == 0 && len(r.EPs) > 0:
		chosen = []models.Model{models.Find(defaultModel)}
	case len(chosen) == 0 && len(r.Shapes) == 0:
		chosen = partition.Filter(models.All(), func(m models.Model) bool { return model{m}.hasPresets() })
	}
	for _, m := range chosen {
		ofModel, err := model{m}.layers(r.EPs, r.Tokens)
		if err != nil {
			return nil, err
		}
		layers = append(layers, ofModel...)
	}
	return layers, nil
}
