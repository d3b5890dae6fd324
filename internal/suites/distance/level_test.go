package distance

import (
	"slices"
	"testing"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/distance/results"
)

func TestCycleVisitsEveryLineInRandomOrder(t *testing.T) {
	for _, lines := range []int64{32, 96, 64 * 7, 3 << 12, 1 << 16} {
		c := newCycle(1, lines)
		seen := make([]bool, lines)
		jumps := map[int64]int{}
		at := int64(0)
		for range lines {
			if seen[at] || c.line(c.position(at)) != at {
				t.Fatalf("of %d lines, %d comes twice or has the wrong position", lines, at)
			}
			next := c.next(at)
			seen[at] = true
			jumps[next-at] = jumps[next-at] + 1
			at = next
		}
		if at != 0 {
			t.Errorf("a cycle of %d lines ends at %d", lines, at)
		}
		// In a true shuffle no jump comes up more than about ten times, and one in a thousand stays within a page.
		near := 0
		for jump, count := range jumps {
			if count > 16 {
				t.Errorf("of %d lines, %d are %d from the last", lines, count, jump)
			}
			if jump > -32 && jump < 32 {
				near += count
			}
		}
		if near > 128 {
			t.Errorf("of %d lines, %d are within a page of the last", lines, near)
		}
	}
	if newCycle(1, 1024).next(0) == newCycle(2, 1024).next(0) {
		t.Error("the seed changes nothing")
	}
}

func TestMemoryLevels(t *testing.T) {
	gpu := newMock(t, "cuda:0")
	cpu := newMock(t, "cpu")
	for _, level := range []string{results.SharedMemory, results.L1, results.L2} {
		expectMetrics(t, measureOn(gpu, caseOn(gpu, level, 8<<10), noContention), 1, record.LatencyNS, record.GBytes, results.OneThreadBytes)
	}
	for found, want := range map[int64]string{
		0:         results.SizeNotFound,
		100 << 10: results.SizeDiffers,
		300 << 10: results.SizeAgrees,
		600 << 10: results.SizeDiffers,
	} {
		c := caseOn(cpu, results.L2, 128<<10)
		c.HasCurve = true
		c.Steps = slices.DeleteFunc([]int64{40 << 10, found}, func(n int64) bool { return n == 0 })
		records := measureOn(cpu, c, noContention)
		expectMetrics(t, records, 1, record.LatencyNS, record.GBytes, results.ReportedBytes)
		if r := records[0]; r.Details[results.DetailSize] != want || r.Metrics[results.FoundBytes] != float64(found) {
			t.Errorf("a step at %d gave %v and %v, want %s", found, r.Details, r.Metrics, want)
		}
	}
}

func TestWrongPointerChaseIsCaught(t *testing.T) {
	timed := 0
	for name, c := range map[string]struct {
		reason string
		launch func(w device.PointerChase, real func() error) error
	}{
		"one that stands still": {"a walk of", func(device.PointerChase, func() error) error { return nil }},
		"a bad link": {"a walk of", func(w device.PointerChase, real func() error) error {
			return inOrder(func() error { return w.Chain.Write(16*100, make([]byte, 4)) }, real)
		}},
		"a link out of the chain": {"a walk of", func(w device.PointerChase, real func() error) error {
			return inOrder(func() error { return w.Chain.Write(16*100, device.Bytes([]uint32{1 << 31})) }, real)
		}},
		"one timed launch left out": {"after the timed runs, a walk of", func(w device.PointerChase, real func() error) error {
			if w.At.Len() == 1 {
				timed++
				if timed == 5 {
					return nil
				}
			}
			return real()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			cpu := newMock(t, "cpu")
			cpu.launch = func(p device.Problem, real func() error) error {
				if w, ok := p.(device.PointerChase); ok {
					return c.launch(w, real)
				}
				return real()
			}
			expectFailure(t, measureOn(cpu, caseOn(cpu, results.L1, 16<<10), noContention)[0], record.Wrong, c.reason)
		})
	}
}

func TestStrideAndBankSweepsRunAndCatchWrongSums(t *testing.T) {
	gpu := newMock(t, "cuda:0")
	strides := caseOn(gpu, results.Stride, 1<<20)
	banks := caseOn(gpu, results.BankConflict, 0)
	expectMetrics(t, measureOn(gpu, strides, noContention), 5, record.GBytes, results.Slowdown)
	expectMetrics(t, measureOn(gpu, banks, noContention), 6, record.GBytes, results.Slowdown)

	gpu.launch = func(p device.Problem, real func() error) error {
		var sums device.Buffer
		switch p := p.(type) {
		case device.Strided:
			sums = p.Sums
		case device.SharedRead:
			sums = p.Sums
		case device.Stream:
			sums = p.Dst
		}
		return inOrder(real, func() error { return flipBit(sums, 0, 31) })
	}
	for _, c := range []Case{strides, banks, caseOn(gpu, results.L2, 64<<10)} {
		for _, r := range measureOn(gpu, c, noContention) {
			expectFailure(t, r, record.Wrong, "")
		}
	}
}

func TestRemoteMemory(t *testing.T) {
	cpu := newMock(t, "cpu")
	c := caseOn(cpu, results.RemoteDRAM, 0)
	expectFailure(t, measureOn(cpu, c, noContention)[0], record.Skipped, "one NUMA node")

	cpu.remote = []int{2}
	records := measureOn(cpu, c, noContention)
	expectMetrics(t, records, 1, record.LatencyNS, record.GBytes)
	if got := records[0].Params; got.Text(results.ParamMemoryNode) != "2" || got.Text(record.ParamBytes) == "" || cpu.open.Load() != 0 {
		t.Errorf("the params are %v, and %d devices are left open", got, cpu.open.Load())
	}

	cpu.unplaced = &device.UnavailableError{What: "not allowed"}
	expectFailure(t, measureOn(cpu, c, noContention)[0], record.Skipped, "not allowed")
}

func TestBusyDeviceAndLowMemoryAreReported(t *testing.T) {
	gpu := newMock(t, "cuda:0")
	cpu := newMock(t, "cpu")
	gpu.taken = []float64{0.5, 0}
	expectMetrics(t, measureOn(gpu, caseOn(gpu, results.SharedMemory, 8<<10), detectContention), 1, record.GBytes)
	gpu.taken = []float64{0.5, 0.4}
	expectFailure(t, measureOn(gpu, caseOn(gpu, results.SharedMemory, 8<<10), detectContention)[0],
		record.Error, "cuda:0 was busy: another process took 40%")

	r := measureOn(cpu, caseOn(cpu, results.L1, 16<<10), func(device.Device) contention { return contention{busy: "cpu was busy"} })[0]
	if r.Status != record.OK || !slices.Contains(r.Labels, record.LabelBusy) || r.Details[record.DetailBusy] == "" {
		t.Errorf("a busy CPU gave %+v", r)
	}

	gpu.info.FreeBytes = 20 << 20
	for _, name := range []string{results.DRAM, results.LatencyCurve, results.Stride, results.HostToDevice} {
		expectFailure(t, measureOn(gpu, caseOn(gpu, name, 1<<20), noContention)[0], record.Error, "cuda:0 is short of memory")
	}
}
