package distance

import (
	"fmt"
	"slices"
	"testing"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/distance/results"
)

func transferOn(gpu device.Device, direction, memory string) Case {
	c := caseOn(gpu, direction, 1<<20)
	c.Memory = memory
	return c
}

func pairsOn(gpu device.Device, gpus int) Case {
	c := caseOn(gpu, results.DeviceToDevice, 1<<18)
	for i := range gpus {
		c.GPUs = append(c.GPUs, device.GPUName(i))
	}
	return c
}

func unifiedOn(gpu device.Device, kernel string, sizes ...int64) Case {
	c := caseOn(gpu, results.Unified, 0)
	c.Kernel = kernel
	c.Sizes = sizes
	return c
}

func TestHostTransfers(t *testing.T) {
	gpu := newMock(t, "cuda:0")
	for _, direction := range []string{results.HostToDevice, results.DeviceToHost} {
		gpu.copy = nil
		pinned := transferOn(gpu, direction, results.Pinned)
		expectMetrics(t, measureOn(gpu, pinned, noContention), 1, record.LatencyNS, record.GBytes,
			results.LinkGBytes, results.BestLinkGBytes, results.RatedLinkGBytes, results.PathGBytes)
		expectMetrics(t, measureOn(gpu, transferOn(gpu, direction, results.Pageable), noContention), 1, record.LatencyNS, record.GBytes)

		gpu.copy = func(_ string, dst device.Buffer, n int64, real func() error) error {
			return inOrder(real, func() error { return flipBit(dst, 123456, 0) })
		}
		expectFailure(t, measureOn(gpu, pinned, noContention)[0], record.Wrong, "word 123456 of 262144 arrived as")

		whole := 0
		gpu.copy = func(_ string, _ device.Buffer, n int64, real func() error) error {
			if n > 1 {
				whole++
				if whole > 1 {
					return nil
				}
			}
			return real()
		}
		expectFailure(t, measureOn(gpu, pinned, noContention)[0], record.Wrong, "after the timed runs, word 0 of")
	}
}

func TestEachGPUPairGetsItsOwnOutcome(t *testing.T) {
	gpu := newMock(t, "cuda:4")
	gpu.staged = "cuda:2"
	gpu.unopened = "cuda:3"
	gpu.copy = func(by string, dst device.Buffer, n int64, real func() error) error {
		if err := real(); err != nil || by != "cuda:1" {
			return err
		}
		return flipBit(dst, n-1, 3)
	}
	records := measureOn(gpu, pairsOn(gpu, 5), func(d device.Device) (c contention) {
		if d.Info().Name == "cuda:4" {
			c.busy = "cuda:4 was busy"
		}
		return c
	})
	var order, want []string
	for i := range 25 {
		if i/5 != i%5 {
			want = append(want, fmt.Sprintf("cuda:%d cuda:%d", i/5, i%5))
		}
	}
	for _, r := range records {
		endpoints := []string{r.At.Device, r.Peer.Device}
		order = append(order, endpoints[0]+" "+endpoints[1])
		switch {
		case slices.Contains(endpoints, "cuda:3"):
			expectFailure(t, r, record.Error, "fallen off the bus")
		case endpoints[0] == "cuda:1":
			expectFailure(t, r, record.Wrong, "arrived as")
		case slices.Contains(endpoints, "cuda:4"):
			expectFailure(t, r, record.Error, "cuda:4 was busy")
		default:
			expectMetrics(t, []record.Record{r}, 1, record.LatencyNS, record.GBytes)
			if staged := r.Details[results.DetailRoute] == results.RouteStaged; staged != slices.Contains(endpoints, "cuda:2") {
				t.Errorf("%v has the route %q", endpoints, r.Details[results.DetailRoute])
			}
		}
	}
	if !slices.Equal(order, want) || gpu.open.Load() != 0 || gpu.joined.Load() != 0 {
		t.Errorf("the pairs are %q, and %d peers are left open and %d joined", order, gpu.open.Load(), gpu.joined.Load())
	}
}

func expectUnified(t *testing.T, gpu device.Device) {
	for _, k := range unifiedKernels {
		records := measureOn(gpu, unifiedOn(gpu, k.name, k.sizes[:2]...), noContention)
		expectMetrics(t, records[:len(records)-1], 4, record.TimeUS, record.GBytes, record.GFLOPs)
		expectMetrics(t, records[3:4], 1, results.SpeedupOverCopies)
		if last := records[4]; last.Case != results.Crossover || last.Details[results.DetailWinner] == "" {
			t.Errorf("%s ends in %+v", k.name, last)
		}
	}
}

func TestUnifiedMemoryCatchesLostCopiesAndWrongResults(t *testing.T) {
	gpu := newMock(t, "cuda:0")
	expectUnified(t, gpu)

	// Each call copies two inputs in and then the result out, and none may be lost.
	for lost := range 3 {
		copies := 0
		gpu.copy = func(_ string, _ device.Buffer, _ int64, real func() error) error {
			copies++
			if (copies-1)%3 == lost {
				return nil
			}
			return real()
		}
		records := measureOn(gpu, unifiedOn(gpu, "triad", 1000), noContention)
		expectFailure(t, records[0], record.Wrong, "element 0")
		expectFailure(t, records[1], record.Skipped, "the copied result was wrong")
		expectFailure(t, records[2], record.Skipped, "not every size")
	}

	var first device.Buffer
	gpu.copy = nil
	gpu.launch = func(p device.Problem, real func() error) error {
		out := p.(device.GEMV).Y
		if first == nil {
			first = out
		}
		if err := real(); err != nil || out == first {
			return err
		}
		return flipBit(out, 17, 31)
	}
	records := measureOn(gpu, unifiedOn(gpu, "gemv", 64), noContention)
	expectFailure(t, records[0], record.Skipped, "the mapped result was wrong")
	expectFailure(t, records[1], record.Wrong, "element 17")
}

func TestWrongTunedKernelOnUntestedGPUIsNotAHardwareFault(t *testing.T) {
	gpu := newMock(t, "cuda:0")
	gpu.info.Model = "NVIDIA L4"
	var bit, step uint
	gpu.launch = func(p device.Problem, real func() error) error {
		must(0, real())
		bit += step
		switch p := p.(type) {
		case device.GEMV:
			return flipBit(p.Y, 17, 31-bit%8)
		case device.SharedRead:
			return flipBit(p.Sums, 0, bit%8)
		}
		return flipBit(p.(device.PointerChase).At, 0, 5+bit%3)
	}
	gemv := unifiedOn(gpu, "gemv", 64)
	banks := caseOn(gpu, results.BankConflict, 0)
	expectFailure(t, measureOn(gpu, gemv, noContention)[0], record.Wrong, "a simpler kernel is wrong too")
	gpu.tunedOnly = true
	expectFailure(t, measureOn(gpu, gemv, noContention)[0], record.Error, "our error")
	expectFailure(t, measureOn(gpu, banks, noContention)[0], record.Error, "no simpler kernel")
	expectFailure(t, measureOn(gpu, caseOn(gpu, results.LatencyCurve, 0), noContention)[0], record.Error, "no simpler kernel")
	step = 1
	expectFailure(t, measureOn(gpu, gemv, noContention)[0], record.Wrong, "different bits")
	expectFailure(t, measureOn(gpu, banks, noContention)[0], record.Wrong, "different bits")
}

func TestCrossover(t *testing.T) {
	for _, c := range []struct {
		speedups []float64
		winner   string
		bytes    float64
	}{
		{[]float64{3, 2, 1.5}, "mapped", 0},
		{[]float64{1.01, 0.5, 0.2}, "copied", 0},
		{[]float64{1.01, 0.99, 1}, "neither", 0},
		{[]float64{3, 2, 0.5}, "mapped,copied", 1e5},
		{[]float64{2, 1, 0.5}, "mapped,copied", 1e4},
		{[]float64{2, 0.99, 0.5}, "mapped,copied", 9363},
		{[]float64{1.42, 1.01, 0.078}, "mapped,copied", 10181},
		{[]float64{2, 0.125, 2}, "copied,mapped", 316228},
	} {
		var comparisons []comparison
		for i, s := range c.speedups {
			comparisons = append(comparisons, comparison{
				[]float64{1e2, 1e4, 1e6}[i],
				measure.Summary{Median: s, Low: 0.95 * s, High: 1.05 * s, HasInterval: true},
			})
		}
		if winner, bytes := crossover(comparisons); winner != c.winner || bytes != c.bytes {
			t.Errorf("%v: got %s at %v, want %s at %v", c.speedups, winner, bytes, c.winner, c.bytes)
		}
	}
}
