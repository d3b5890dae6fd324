package cuda

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"ridgeline/internal/device"
)

func groupsOf(groups, rows, n, k int64) device.Grouped {
	return device.Grouped{M: groups * rows, N: n, K: k, G: groups}
}

func TestOnlyShortGroupsAreTransposed(t *testing.T) {
	for rows, want := range map[int64]bool{8: true, 300: true, 512: false, 2048: false} {
		if got := hasShortGroups(groupsOf(8, rows, 2048, 1024)); got != want {
			t.Errorf("%d rows: got %v", rows, got)
		}
	}
}

func TestATransposedPlanSuitsItsShape(t *testing.T) {
	for name, c := range map[string]struct {
		shape device.Grouped
		want  transposedPlan
	}{
		"few rows":     {groupsOf(256, 8, 2048, 1024), transposedPlan{128, 64, 1}},
		"more rows":    {groupsOf(64, 40, 512, 512), transposedPlan{128, 128, 1}},
		"many rows":    {groupsOf(64, 300, 2048, 1024), transposedPlan{128, 256, 1}},
		"a long depth": {groupsOf(12, 94, 2048, 7168), transposedPlan{128, 256, 4}},
		"an awkward N": {groupsOf(168, 72, 344, 7336), transposedPlan{88, 224, 4}},
		// These have too few tiles to fill the GPU, unless each group is cut or its depth is split.
		"cut in two":     {groupsOf(8, 200, 1024, 1024), transposedPlan{128, 160, 1}},
		"cut to minimum": {groupsOf(8, 100, 512, 1024), transposedPlan{128, 64, 1}},
		"split, not cut": {groupsOf(9, 101, 584, 11288), transposedPlan{104, 128, 4}},
	} {
		if got := h200.planTransposed(c.shape); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestEveryTransposedPlanCanRun(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(name string) int64 { return rapid.Int64Range(1, 4096).Draw(t, name) }
		p := device.Grouped{M: draw("m"), N: 8 * draw("n"), K: 8 * draw("k"), G: draw("groups")}
		plan := h200.planTransposed(p)
		if plan.weightRows < warpgroupRows || plan.weightRows > tileRows || plan.weightRows%swizzleRows != 0 {
			t.Errorf("%+v has a tile that two warpgroups cannot divide", plan)
		}
		if plan.maxWidth > tileColumns || plan.maxWidth%sharedRowsStep != 0 {
			t.Errorf("%+v has a width that two blocks cannot share", plan)
		}
		if plan.maxSplits > ceilDiv(p.K, tileDepth) {
			t.Errorf("%+v has a split without a k-tile", plan)
		}
		if pairs := int64(plan.arguments(p).columnPairs); pairs > columnPairs(p.N) {
			t.Errorf("%+v needs %d pairs of tiles, more than whole tiles would", plan, pairs)
		}
	})
}

// filledGroups returns the offsets of `count` groups. The first `filled` have so many rows each, and the rest none.
func filledGroups(count, filled, rows int64) []int32 {
	offsets := make([]int32, count)
	for g := range count {
		offsets[g] = int32(min(g+1, filled) * rows)
	}
	return offsets
}

// checkTransposed launches one plan with each of the offsets in turn, so that each launch finds the scratch as the last one left it.
func checkTransposed(t *testing.T, d *Device, plan transposedPlan, m, n int64, rounds ...[]int32) {
	// The depth is seven k-tiles, which no count of splits divides, and the last is not whole.
	const depth = 6*tileDepth + 8
	p := groupedImpl{Device: d, recipe: device.RecipeBF16}.newProblem(t, m, n, depth, int64(len(rounds[0])), false)
	b := &builder{Device: d}
	defer b.release()
	b.launchTransposedForward(p, plan)
	for i, offsets := range rounds {
		tr := &groupedTest{T: t, Grouped: p, offsets: offsets, kernel: &device.Kernel{Variant: plan.variant()}}
		tr.writeInputs(uint64(i), nil)
		tr.noError(p.Y.Poison())
		tr.noError(b.run())
		tr.checkProduct(device.Forward)
	}
}

func TestGPUEveryTransposedPlan(t *testing.T) {
	d := openGPU(t)
	if !d.hopper() {
		t.Skip("needs Hopper")
	}
	for _, splits := range []int64{1, 2, 4} {
		t.Run(fmt.Sprint("every-width-", splits), func(t *testing.T) {
			var rounds [][]int32
			for width := int32(tileWidthStep); width <= tileColumns; width += tileWidthStep {
				rounds = append(rounds, []int32{width - 1})
			}
			checkTransposed(t, d, transposedPlan{weightRows: tileRows, maxWidth: tileColumns, maxSplits: splits}, tileColumns, 136, rounds...)
		})
	}
	for rows := int64(warpgroupRows); rows <= tileRows; rows += swizzleRows {
		t.Run(fmt.Sprint("weight-rows-", rows), func(t *testing.T) {
			plan := transposedPlan{weightRows: rows, maxWidth: 64, maxSplits: 3}
			checkTransposed(t, d, plan, 100, 3*rows+24, []int32{100}, []int32{7})
		})
	}
	t.Run("last-wave", func(t *testing.T) {
		clusters := d.residentClusters()
		groups := 2*clusters + 1
		var rounds [][]int32
		// Each group is one pair of tiles. The rows after the last group are one more.
		for _, filled := range []int64{0, clusters - 1, clusters, clusters + clusters/3 - 1, clusters + clusters/2 - 1, 2*clusters - 3, groups} {
			rounds = append(rounds, filledGroups(groups, filled, 1))
		}
		checkTransposed(t, d, transposedPlan{weightRows: 72, maxWidth: tileColumns, maxSplits: 4}, groups, 136, rounds...)
	})
}
