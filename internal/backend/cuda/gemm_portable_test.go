package cuda

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"ridgeline/internal/device"
)

// These are as the cards' datasheets and the CUDA programming guide describe them.
var (
	t4 = properties{
		capability: 75, sms: 40, sharedBytesPerSM: 64 << 10, l2Bytes: 4 << 20,
		clockKHz: 1_590_000, memoryKHz: 5_001_000, busBits: 256,
	}
	a100 = properties{
		capability: 80, sms: 108, sharedBytesPerSM: 164 << 10, l2Bytes: 40 << 20,
		clockKHz: 1_410_000, memoryKHz: 1_593_000, busBits: 5120,
	}
	l4 = properties{
		capability: 89, sms: 58, sharedBytesPerSM: 100 << 10, l2Bytes: 48 << 20,
		clockKHz: 2_040_000, memoryKHz: 6_251_000, busBits: 192,
	}
	// unknownGPU has no known rates, and reports no clocks.
	unknownGPU = properties{capability: 150, sms: 7, sharedBytesPerSM: 100 << 10, l2Bytes: 1 << 20}
)

func TestPortablePlansCoverTheProductAndFitTheCard(t *testing.T) {
	side := rapid.OneOf(rapid.Int64Range(1, 300), rapid.Int64Range(1, 40_000), rapid.Int64Range(1, maxDimension))
	rapid.Check(t, func(t *rapid.T) {
		gpu := rapid.SampledFrom([]properties{t4, a100, l4, h100, unknownGPU}).Draw(t, "gpu")
		dtype := rapid.SampledFrom(device.GEMMTypes).Draw(t, "dtype")
		p := device.GEMM{DType: dtype, M: side.Draw(t, "m"), N: side.Draw(t, "n"), K: side.Draw(t, "k")}
		plan := gpu.planPortable(p)
		if filled := gpu.filled(plan); !(filled > 0 && filled <= 1+1e-9) {
			t.Fatalf("%+v fills %v of the GPU", plan, filled)
		}
		size := dtype.OperandType().Size()
		if plan.kernel.sharedBytes() > gpu.sharedBytesPerSM || !plan.kernel.unaligned && p.K*size%packBytes != 0 {
			t.Fatalf("%+v cannot run", plan)
		}
		if plan.splitTiles == 0 {
			return
		}
		lastDepth := p.K - (plan.splits-1)*plan.splitDepth
		if lastDepth <= 0 || lastDepth > plan.splitDepth || plan.splitDepth*size%packBytes != 0 || plan.wholeTiles() < 0 {
			t.Fatalf("%+v does not cover K once, in whole packs", plan)
		}
		if scratch := plan.partialSums() * dtype.SumType().Size(); scratch > gpu.sms<<20 {
			t.Fatalf("%+v needs %d bytes of scratch", plan, scratch)
		}
	})
}

func TestPortablePlanFollowsTheShapeAndTheCard(t *testing.T) {
	for _, c := range []struct {
		why     string
		gpu     properties
		dtype   device.DType
		m, n, k int64
		want    string
	}{
		{"a large product gets a large tile", h100, device.F64, 8192, 8192, 8192, `^mma-128x64`},
		{"a small one gets a small tile", h100, device.F32, 512, 512, 512, `^fma-32x64$`},
		{"few deep tiles are split", h100, device.F32, 256, 256, 16384, `\d-split`},
		{"one tile past a wave is split", h100, device.F64, 5 * 128, 53 * 64, 8192, `split`},
		{"whole waves are not split", h100, device.F64, 24 * 128, 22 * 64, 8192, `^mma-128x64$`},
		{"but they are not whole on another card", a100, device.F64, 24 * 128, 22 * 64, 8192, `split`},
		{"few rows get the thin kernel", h100, device.F32, 8, 8192, 8192, `^thin-8x32`},
		{"and so do few columns", h100, device.F32, 8192, 8, 8192, `^thin-32x8-transposed`},
		{"an odd K needs narrow loads", h100, device.F32, 3000, 3000, 3001, `^fma-unaligned-128x128`},
		{"odd M and N do not", h100, device.F32, 3001, 3001, 3000, `^fma-\d`},
		{"f64 without tensor cores", l4, device.F64, 4096, 4096, 4096, `^fma-`},
		{"bf16 without wgmma", a100, device.BF16, 8192, 8192, 8192, `^mma-128x128`},
	} {
		got := c.gpu.planPortable(device.GEMM{DType: c.dtype, M: c.m, N: c.n, K: c.k}).variant()
		if !regexp.MustCompile(c.want).MatchString(got) {
			t.Errorf("%s: got %s, want %s", c.why, got, c.want)
		}
	}
}

// The file has the times of competing plans on an H200, in µs.
func TestPortableCostModelChoosesAFastPlan(t *testing.T) {
	h200 := h100
	h200.l2Bytes = 60 << 20
	h200.memoryKHz = 3_201_000
	h200.busBits = 6016
	type timing struct{ modelled, measured float64 }
	timings := map[device.GEMM][]timing{}
	for line := range strings.Lines(string(must(os.ReadFile("testdata/portable_plans_h200.txt")))) {
		var p device.GEMM
		var kernel string
		var transposed int
		var splitTiles, splits int64
		var measured float64
		must(fmt.Sscan(line, &p.DType, &p.M, &p.N, &p.K, &kernel, &transposed, &splitTiles, &splits, &measured))
		plans := h200.portablePlans(p)
		i := slices.IndexFunc(plans, func(plan portablePlan) bool {
			sameTiles := plan.kernel.name(p.DType) == kernel && flag(plan.transposed) == transposed
			return sameTiles && plan.splitTiles == splitTiles && plan.splits == splits
		})
		if i < 0 {
			t.Fatalf("the planner does not offer %s", line)
		}
		timings[p] = append(timings[p], timing{h200.portableClocks(plans[i], h200.startsInDRAM(gemmShapeOf(p))), measured})
	}
	for p, plans := range timings {
		chosen := slices.MinFunc(plans, func(a, b timing) int { return cmp.Compare(a.modelled, b.modelled) })
		fastest := slices.MinFunc(plans, func(a, b timing) int { return cmp.Compare(a.measured, b.measured) })
		if chosen.measured > 1.1*fastest.measured {
			t.Errorf("%s %d × %d × %d: the chosen plan took %v µs, and the fastest %v", p.DType, p.M, p.N, p.K, chosen.measured, fastest.measured)
		}
	}
}

func TestPortableKernelsMirrorTheirSource(t *testing.T) {
	for _, gpu := range []properties{t4, h100} {
		for _, dtype := range device.GEMMTypes {
			for _, k := range gpu.portableKernels(dtype) {
				sizes := fmt.Sprintf("%d, %d, %d", k.blocksPerSM, k.block.rows, k.block.columns)
				register := fmt.Sprintf("%d, %d", k.register.rows, k.register.columns)
				switch k.loop {
				case "fma":
					slices := k.threads * k.register.area() / k.block.area()
					sizes += fmt.Sprintf(", %d, %s, %d", k.depthBytes/dtype.Size(), register, slices)
				case "thin":
					sizes += fmt.Sprintf(", %d", k.stages)
				case "mma":
					sizes += fmt.Sprintf(", %s, %d", register, k.stages)
				}
				_, suffix, _ := strings.Cut(k.name(dtype), string(dtype))
				line := fmt.Sprintf(`\((%s|name##)%s, [\w, ]+, %v, %s\)`, dtype, suffix, !k.unaligned, sizes)
				if !regexp.MustCompile(line).Match(must(os.ReadFile("kernels/" + k.file() + ".cu"))) {
					t.Errorf("%s.cu has no line like %s", k.file(), line)
				}
			}
		}
	}
}
