package burnin

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"ridgeline/internal/backend/cpu"
	"ridgeline/internal/backend/cuda"
	"ridgeline/internal/backend/cuda/cudatest"
	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/burnin/results"
	"ridgeline/internal/verify"
)

// burnInProcess runs five iterations of each load in this process, and returns the records by load.
func burnInProcess(t *testing.T, dev device.Device, f fault) map[string]record.Record {
	target := gpuTarget("here", "card")
	target.Arithmetic = dev.Info().Arithmetic
	b := NewPlan(Request{Duration: time.Second, Seed: 7}, []suite.Target{target}).sessions[0]
	r, prepared, err := newRunner(b.config, &faultyDevice{Device: dev, fault: f})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	b.workloads = prepared.Loads
	records := map[string]record.Record{}
	for _, load := range b.config.Loads {
		if info := prepared.Loads[load]; info.Status != record.OK {
			records[load] = record.Record{Status: info.Status, Reason: info.Reason}
			continue
		}
		r.workloads[load].Pulsed = false // skips the pauses between pulses
		h := history{load: load}
		for range 5 {
			var w window
			w.add(r.run(interval{Load: load}), device.ClassGPU)
			h.add(w)
		}
		records[load] = b.summary(h, nil)
	}
	return records
}

func TestInjectedFaultsAreCaughtOnTheCPU(t *testing.T) {
	dev := must(cpu.Open(0))
	defer dev.Close()
	testFaults(t, dev)
}

func TestInjectedFaultsAreCaughtInBF16(t *testing.T) {
	dev := must(cpu.Open(0))
	defer dev.Close()
	testFaults(t, tensorCPU{dev, dev.(device.BurnInDevice)})
}

// A tensorCPU is a CPU device that claims bf16 tensor cores, so that burn-in chooses the GEMM type that it would on a GPU.
type tensorCPU struct {
	device.Device
	device.BurnInDevice
}

func (tensorCPU) Info() device.Info {
	return device.Info{Arithmetic: []device.Arithmetic{{Unit: device.Tensor, DType: device.BF16}}}
}

func (c tensorCPU) Bind(problem device.Problem, impl device.Impl) (*device.Kernel, error) {
	p := problem.(device.GEMM)
	if p.C.DType() != device.BF16 {
		return c.Device.Bind(p, impl)
	}
	a := make([]float64, p.M*p.K)
	b := make([]float64, p.N*p.K)
	sums := make([]float64, p.M*p.N)
	rounded := make([]byte, 2*p.M*p.N)
	err := errors.Join(verify.Values(p.A)(a, 0), verify.Values(p.B)(b, 0))
	for i := range p.M * p.N {
		sums[i], _ = verify.Dot(a[i/p.N*p.K:][:p.K], b[i%p.N*p.K:])
	}
	device.BF16.Encode(rounded, sums)
	return &device.Kernel{Launch: func() error { return p.C.Write(0, rounded) }}, err
}

func TestGPUFaults(t *testing.T) {
	_, err := cuda.Count()
	cudatest.SkipWithout(t, err)
	dev := must(cuda.Open(0))
	defer dev.Close()
	testFaults(t, dev)
}

func testFaults(t *testing.T, dev device.Device) {
	t.Run("none", func(t *testing.T) {
		for load, r := range burnInProcess(t, dev, fault{}) {
			rate, _ := results.RateOf(load)
			if r.Status != record.OK || r.Metrics[results.Iterations] != 5 || (r.Metrics[rate] > 0) == (load == results.BurnPulse) {
				t.Errorf("%+v", r)
			}
		}
	})
	t.Run("one bit", func(t *testing.T) {
		records := burnInProcess(t, dev, fault{tamper: flip(4, 16383, 0)})
		for load, place := range map[string]string{
			results.BurnGEMM:   "element 16383 (row 127, column 127)",
			results.BurnPulse:  "element 16383 (row 127, column 127)",
			results.BurnMemory: "word 16383 (byte 131064)",
		} {
			r := records[load]
			got, _ := strconv.ParseUint(r.Details["got"], 0, 64)
			want, _ := strconv.ParseUint(r.Details["want"], 0, 64)
			if r.Status != record.Wrong || len(r.Metrics) > 0 || got^want != 1 || r.Details["index"] != "16383" ||
				r.Details["iteration"] != "4" ||
				!strings.Contains(r.Reason, "iteration 4, at "+place) || !strings.HasSuffix(r.Reason, "1 wrong word in 5 iterations") {
				t.Errorf("%+v", r)
			}
		}
		if want := fmt.Sprintf("0x%016x", patternAt(7, 4).At(16383)); records[results.BurnMemory].Details["want"] != want {
			t.Errorf("want %s in %+v", want, records[results.BurnMemory])
		}
	})
	t.Run("a stale product", func(t *testing.T) {
		r := burnInProcess(t, dev, fault{skips: func(launch int) bool { return launch == 4 }})[results.BurnGEMM]
		if r.Status != record.Wrong || r.Details["index"] != "0" {
			t.Errorf("%+v", r)
		}
	})
	t.Run("a wrong first product", func(t *testing.T) {
		records := burnInProcess(t, dev, fault{skips: func(launch int) bool { return launch == 0 }})
		if r := records[results.BurnGEMM]; r.Status != record.Wrong || !strings.Contains(r.Reason, "product is wrong at element 0") ||
			records[results.BurnMemory].Status != record.OK {
			t.Errorf("%+v", records)
		}
	})
}

func TestWrongTunedKernelOnUntestedGPUIsNotAHardwareFault(t *testing.T) {
	dev := must(cpu.Open(0))
	defer dev.Close()
	// The first three launches are the tuned kernel's, and the fourth is the baseline's.
	for idle, want := range map[int]record.Status{1: record.Wrong, 3: record.Error, 4: record.Wrong} {
		records := burnInProcess(t, dev, fault{model: "NVIDIA L40S", skips: func(launch int) bool { return launch < idle }})
		if r := records[results.BurnGEMM]; r.Status != want || records[results.BurnMemory].Status != record.OK {
			t.Errorf("with %d idle launches: %+v", idle, records)
		}
	}
}

func TestEachPatternIsFollowedByItsComplementAndThenByANewOne(t *testing.T) {
	first := patternAt(1, 1)
	second := patternAt(1, 2)
	third := patternAt(1, 3)
	if second.At(9) != ^first.At(9) || third.At(9) == first.At(9) || first.At(9) == first.At(9+1<<32) {
		t.Errorf("%x, %x, %x", first.At(9), second.At(9), third.At(9))
	}
}

func TestHowMuchMemoryIsTested(t *testing.T) {
	const mib, gib = 1 << 20, 1 << 30
	for _, c := range []struct {
		name        string
		total, free int64
		own         bool
		want        int64
	}{
		{"an empty card", 80 * gib, 80 * gib, true, 72 * gib},
		{"a card that another holds", 80 * gib, 30 * gib, true, 0},
		{"a large host", 1000 * gib, 100 * gib, false, gib},
		{"a small cgroup", gib, 400 * mib, false, 100 * mib},
		{"a full cgroup", gib, 100 * mib, false, 0},
	} {
		got, err := testedBytes(device.Info{Threads: 8, MemoryBytes: c.total, FreeBytes: c.free}, c.free, c.own)
		if got != c.want || (err != nil) != (c.want == 0) {
			t.Errorf("%s: %d, %v", c.name, got, err)
		}
	}
}

// A thermometer is a sensor that returns its readings in turn, and then repeats the last.
type thermometer []measure.Reading

func (th *thermometer) ReadSensors() measure.Reading {
	r := (*th)[0]
	if len(*th) > 1 {
		*th = (*th)[1:]
	}
	return r
}

func TestWaitUntilCoolReportsWhetherTheDeviceCooled(t *testing.T) {
	slowed := []string{measure.HardwareThermal}
	for want, c := range map[string]struct {
		readings thermometer
		longest  time.Duration
		ending   float64
	}{
		"yes":     {thermometer{{TemperatureC: 44, Throttle: slowed}, {TemperatureC: 43}, {TemperatureC: 30}}, time.Hour, 43},
		"no":      {thermometer{{TemperatureC: 46}}, 20 * time.Millisecond, 46},
		"unknown": {thermometer{{}}, 20 * time.Millisecond, 0},
	} {
		r := waitUntilCool(&c.readings, 40, c.longest).describe(record.Record{Metrics: map[string]float64{}, Details: map[string]string{}})
		if r.Details[results.DetailCooled] != want || r.Metrics[record.TemperatureC] != c.ending || (r.Warnings != nil) != (want == "no") {
			t.Errorf("want %s: %+v", want, r)
		}
	}
}
