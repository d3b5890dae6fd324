package groupedgemm

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"ridgeline/internal/device"
	"ridgeline/internal/models"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/groupedgemm/results"
)

// target describes a device that supports all of our kernels. Supports returns library for the vendor's kernels.
func target(kind string, freeBytes int64, library error) suite.Target {
	supports := func(_ string, _ device.DType, impl device.Impl) error {
		if impl == device.Vendor {
			return library
		}
		return nil
	}
	return suite.Target{Info: device.Info{Name: kind, Kind: kind, FreeBytes: freeBytes}, Supports: supports}
}

var gpu = target(device.CUDA, 80e9, nil)

func TestTheDefaultIsEveryPresetInBF16AndMXFP8(t *testing.T) {
	full := casesOf(t, Request{}, gpu)
	small := casesOf(t, Request{}, target(device.CPU, 1e9, device.Unsupportedf("none")))
	var flops int64
	for i, c := range full {
		flops += 2 * c.M * c.N * c.K
		if !slices.Equal(c.Entries, []Entry{ours, library, mx}) || len(c.Passes) != 2 || c.Unfinished("")[0].Labels != nil {
			t.Errorf("%+v", c)
		}
		s := small[i]
		r := s.Unfinished("")
		runnable := s.M*s.N*s.K <= 1e8 && device.MXFP8.Check(s.N, s.K, true) == nil
		if s.Full != c.Shape || !runnable || len(r) != 4 || r[0].Labels[0] != results.LabelScaledDown {
			t.Errorf("%+v", s)
		}
	}
	if len(full) != 24 || flops/1e12 != 74 {
		t.Errorf("%d shapes, of %d FLOPs", len(full), flops)
	}
}

func TestEPDerivesShapesAndAGivenOneIsKept(t *testing.T) {
	r := Request{EPs: []int64{64, 1}, Tokens: 4096, Shapes: []Shape{{9000, 4096, 4096, 3}}}
	var got []string
	for _, c := range casesOf(t, r, gpu) {
		got = append(got, c.Shape.String())
	}
	if want := "[32768,2048,7168,4 32768,7168,2048,4 32768,2048,7168,256 32768,7168,2048,256 9000,4096,4096,3]"; fmt.Sprint(got) != want {
		t.Errorf("%v", got)
	}
	if c := casesOf(t, r, target(device.CPU, 8e9, nil))[4]; c.Layer != (Layer{Shape: r.Shapes[0]}) {
		t.Errorf("on a CPU: %+v", c.Layer)
	}
}

func TestAModelWithoutPresetsGetsItsOwnShapes(t *testing.T) {
	var got []string
	for _, c := range casesOf(t, Request{Models: []models.Model{{Name: "qwen2_moe", Experts: 60, TopK: 4, Hidden: 2048, Inner: 1408}}}, gpu) {
		got = append(got, c.Shape.String())
	}
	if want := "[16384,1408,2048,10 16384,2048,1408,10]"; fmt.Sprint(got) != want {
		t.Errorf("%v", got)
	}
}

func TestAMissingLibraryIsReportedOnceUnlessItWasNamed(t *testing.T) {
	bare := target(device.CUDA, 80e9, &device.UnavailableError{What: "no cuBLAS"})
	statuses := func(r Request) (all []record.Status) {
		for _, c := range casesOf(t, r, bare) {
			for _, o := range c.omitted {
				all = append(all, o.status)
			}
		}
		return all
	}
	if got := statuses(Request{}); !slices.Equal(got, []record.Status{record.Skipped}) {
		t.Errorf("unasked: %v", got)
	}
	if got := statuses(Request{Impls: Impls}); !slices.Equal(got, slices.Repeat([]record.Status{record.Error}, 24)) {
		t.Errorf("named: %v", got)
	}
	if _, err := NewPlan(Request{Impls: []device.Impl{device.Vendor}},
		[]suite.Target{bare}); !errors.As(err, new(*device.UnavailableError)) {
		t.Errorf("alone: %v", err)
	}
}

// planned lists the first case's entries, and the status of those that it omits.
func planned(t *testing.T, r Request, target suite.Target) string {
	c := casesOf(t, r, target)[0]
	text := fmt.Sprint(c.Entries)
	for _, o := range c.omitted {
		text += fmt.Sprint(" ", o.Entry, o.status)
	}
	return text
}

func TestTheVendorRunsTheFP8RecipesThatItHas(t *testing.T) {
	withoutFP8 := gpu
	withoutFP8.Supports = func(problem string, _ device.DType, impl device.Impl) error {
		if impl == device.Vendor && problem != (device.Grouped{Recipe: device.RecipeBF16}).Name() {
			return device.Unsupportedf("none")
		}
		return nil
	}
	block := []device.Recipe{device.FP8Block}
	vendorAlone := []device.Impl{device.Vendor}
	for _, c := range []struct {
		Request
		target suite.Target
		want   string
	}{
		{Request{Recipes: block}, gpu, "[{bf16 tuned} {bf16 vendor} {fp8-block tuned} {fp8-block vendor}]"},
		{Request{Recipes: block, Impls: vendorAlone}, gpu, "[{bf16 vendor} {fp8-block vendor}]"},
		{Request{Recipes: block, Impls: Impls}, withoutFP8, "[{bf16 tuned} {bf16 vendor} {fp8-block tuned}]"},
		{Request{Recipes: block, Impls: vendorAlone}, withoutFP8, "[{bf16 vendor}] {fp8-block vendor}error"},
	} {
		if got := planned(t, c.Request, c.target); got != c.want {
			t.Errorf("%+v: got %s", c.Request, got)
		}
	}
}

func TestBlackwellRequiresTheVendorsBaseline(t *testing.T) {
	blackwell := gpu
	blackwell.NeedsVendor = true
	tunedAlone := []device.Impl{device.Tuned}
	for _, c := range []struct {
		Request
		want string
	}{
		{Request{}, "[{bf16 vendor} {mxfp8 tuned}]"},
		{Request{Preset: suite.Quick}, "[{bf16 vendor} {mxfp8 tuned}]"},
		{Request{Impls: tunedAlone}, "[{bf16 tuned} {bf16 vendor} {mxfp8 tuned}]"},
		{Request{Impls: tunedAlone, Recipes: []device.Recipe{device.RecipeBF16}}, "[{bf16 tuned}]"},
	} {
		if got := planned(t, c.Request, blackwell); got != c.want {
			t.Errorf("%+v: got %s", c.Request, got)
		}
	}

	blackwell.Supports = func(problem string, _ device.DType, impl device.Impl) error {
		if impl == device.Tuned && problem == (device.Grouped{Recipe: device.RecipeBF16}).Name() {
			return nil
		}
		return &device.UnavailableError{What: "no cuBLAS"}
	}
	if got := planned(t, Request{Preset: suite.Quick}, blackwell); got != "[] {bf16 vendor}error {mxfp8 tuned}error" {
		t.Errorf("under run, without the library: %s", got)
	}
	if _, err := NewPlan(Request{}, []suite.Target{blackwell}); !errors.As(err, new(*device.UnavailableError)) {
		t.Errorf("without the library: %v", err)
	}
}

func TestOversizedShapeIsBadInputOnlyIfTheUserGaveIt(t *testing.T) {
	small := target(device.CUDA, 5e8, nil)
	_, err := NewPlan(Request{Shapes: []Shape{{128000, 8192, 5120, 8}}}, []suite.Target{small})
	if !errors.As(err, new(suite.BadInput)) || !strings.Contains(err.Error(), "needs 13 GB, and cuda has 0.5 GB free") {
		t.Error(err)
	}
	if c := casesOf(t, Request{Preset: suite.Standard}, small)[0]; c.runs() || c.omitted[0].status != record.Error {
		t.Errorf("%+v", c)
	}
}

func TestACPUCountsTheMemoryOfItsCheck(t *testing.T) {
	// The matrices and their casts take 20 GB. The columns of one long group take more again, in float64.
	for groups, fits := range map[int64]bool{1: false, 1000: true} {
		r := Request{Shapes: []Shape{{50e6, 32, 32, groups}}}
		if _, err := NewPlan(r, []suite.Target{target(device.CPU, 24e9, nil)}); (err == nil) != fits {
			t.Errorf("%d groups: %v", groups, err)
		}
	}
}

func TestSplitsEndAtMAndARandomOneIsAlignedAndDistinct(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := Case{Split: rapid.SampledFrom(Splits).Draw(t, "split"), Seed: rapid.Uint64().Draw(t, "seed")}
		c.M = rapid.Int64Range(1, maxSide).Draw(t, "m")
		c.G = rapid.Int64Range(1, 300).Draw(t, "groups")
		ends := c.Offsets()
		if err := checkOffsets(ends, c.Shape); err != nil || int64(ends[c.G-1]) != c.M || !slices.Equal(ends, c.Offsets()) {
			t.Fatal(err, ends)
		}
		if c.Split != Random || c.M <= alignment*(c.G-1) {
			return
		}
		for g := range len(ends) - 1 {
			if ends[g] == 0 || ends[g]%alignment != 0 || ends[g] == ends[g+1] {
				t.Fatal(ends)
			}
		}
	})
}

// Records name a split by its seed, so these must never change.
func TestKnownSplits(t *testing.T) {
	for split, want := range map[string][]int32{
		Random: {4800, 7968, 15680, 16384},
		Even:   {4096, 8192, 12288, 16384},
		Zipf:   {7864, 11796, 14418, 16384},
	} {
		if got := (Case{Layer: Layer{Shape: Shape{M: 16384, G: 4}}, Split: split, Seed: 1}).Offsets(); !slices.Equal(got, want) {
			t.Errorf("%s: %v", split, got)
		}
	}
}

func TestARandomSplitIsUniform(t *testing.T) {
	counts := map[[3]int32]int{}
	for seed := range uint64(6000) {
		counts[[3]int32(randomSplit(Shape{M: 160, G: 3}, seed))]++
	}
	for ends, count := range counts {
		if len(counts) != 6 || count < 880 || count > 1120 {
			t.Errorf("%v came %d times in 6000, one of %d splits", ends, count, len(counts))
		}
	}
}
