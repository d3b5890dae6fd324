package burnin

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"ridgeline/internal/backend/cpu"
	"ridgeline/internal/backend/cuda"
	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	runs "ridgeline/internal/runner"
	"ridgeline/internal/suite"
)

// TestMain also lets the test binary act as the worker process. A device's name selects its entry in faults.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != cluster.WorkerCommand {
		os.Exit(m.Run())
	}
	handlers := cluster.Handlers{}
	Serve(handlers, func(name string, _ int) (device.Device, error) {
		// The name "corrupts@1" means the fault "corrupts" on GPU 1. Other names run on the CPU.
		name, gpu, onGPU := strings.Cut(name, "@")
		if onGPU {
			dev, err := cuda.Open(must(strconv.Atoi(gpu)))
			return &faultyDevice{Device: dev, fault: faults[name]}, err
		}
		dev, err := cpu.Open(1)
		return &faultyDevice{Device: dev, fault: faults[name]}, err
	})
	panic(cluster.Serve(handlers))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A fault says how a faultyDevice misbehaves. The zero value is a healthy device.
type fault struct {
	// tamper may change each buffer just before it is checked.
	tamper func(iteration int64, b device.Buffer) error
	// skips reports whether a launch of the GEMM should do nothing. Launch 0 is the one that is verified against the host.
	skips func(launch int) bool
	// counters returns the health counters for the nth read. The first read, during preparation, is 1.
	counters func(call int) device.HealthCounters
	// memory is the device's total, if it is more than fakeFreeBytes.
	memory int64
	// model, if set, makes the card a GPU of that name.
	model string
	// corruptsCopies flips a bit in each copy to or from the device. dropsCopies makes every copy after the first two do nothing.
	corruptsCopies, dropsCopies bool
	// isolated cards have no peer access.
	isolated bool
}

var faults = map[string]fault{
	"flips": {tamper: flip(1, 1000, 2)},
	"hangs": {tamper: func(iteration int64, _ device.Buffer) error {
		time.Sleep(time.Duration(iteration) * time.Hour)
		return nil
	}},
	"falls": {
		tamper: func(iteration int64, _ device.Buffer) error {
			if iteration > 0 {
				return errors.New("fell off the bus")
			}
			return nil
		},
		counters: func(call int) device.HealthCounters {
			if call == 2 {
				return device.HealthCounters{Events: map[string]int64{device.Xids: 1}, XidCodes: []int{79}}
			}
			return device.HealthCounters{}
		},
	},
	"shared":   {counters: func(int) device.HealthCounters { return device.HealthCounters{BusyShare: 0.5} }},
	"full":     {memory: 100 * fakeFreeBytes},
	"corrupts": {corruptsCopies: true},
	"drops":    {dropsCopies: true},
	"isolated": {isolated: true},
}

// flip returns a tamper function that flips one bit in the lowest byte of one element, in iteration when.
func flip(when, element int64, bit int) func(int64, device.Buffer) error {
	return func(iteration int64, b device.Buffer) error {
		if iteration != when {
			return nil
		}
		raw := make([]byte, b.DType().Size())
		if err := b.Read(element, raw); err != nil {
			return err
		}
		raw[0] ^= 1 << bit
		return b.Write(element, raw)
	}
}

const fakeFreeBytes = 40 << 20

// A faultyDevice wraps a real device, and presents it as a small GPU with a fault and with constant sensor readings.
type faultyDevice struct {
	device.Device
	fault
	launches, asked, copies int
	// corrupting has the host and peer buffers whose copies are corrupted.
	corrupting []device.Buffer
}

func (r *faultyDevice) Info() device.Info {
	info := device.Info{Model: r.model, FreeBytes: fakeFreeBytes, MemoryBytes: max(r.memory, fakeFreeBytes)}
	if r.model != "" {
		info.Kind = device.CUDA
	}
	return info
}

func (r *faultyDevice) Bind(p device.Problem, impl device.Impl) (*device.Kernel, error) {
	kernel, err := r.Device.Bind(p, impl)
	if err == nil && r.skips != nil {
		launch := kernel.Launch
		kernel.Launch = func() error {
			r.launches++
			if r.skips(r.launches - 1) {
				return nil
			}
			return launch()
		}
	}
	return kernel, err
}

// Time uses the host's clock, because the CPU backend's Time does not let a test write to buffers between launches.
func (r *faultyDevice) Time(launch func() error, calls int) (time.Duration, error) {
	if gpu, ok := r.Device.(device.CopyingDevice); ok {
		return gpu.TimeOnHost(launch, calls)
	}
	start := time.Now()
	for range calls {
		if err := launch(); err != nil {
			return time.Since(start), err
		}
	}
	return time.Since(start), nil
}

func (r *faultyDevice) HasOwnMemory() bool      { return true }
func (r *faultyDevice) Monitor() device.Monitor { return fakeMonitor{r} }

func (r *faultyDevice) NewChecker() (device.Checker, error) {
	checker, err := r.Device.(device.BurnInDevice).NewChecker()
	if r.tamper == nil {
		return checker, err
	}
	return tampering{checker, r.tamper}, err
}

type tampering struct {
	device.Checker
	tamper func(int64, device.Buffer) error
}

func (t tampering) Compare(iteration int64, got, want device.Buffer) error {
	return errors.Join(t.tamper(iteration, got), t.Checker.Compare(iteration, got, want))
}

func (t tampering) Overwrite(iteration int64, memory device.Buffer, held, next device.MemoryPattern) error {
	return errors.Join(t.tamper(iteration, memory), t.Checker.Overwrite(iteration, memory, held, next))
}

type fakeMonitor struct{ *faultyDevice }

func (fakeMonitor) Close() {}

func (fakeMonitor) ReadSensors() measure.Reading {
	return measure.Reading{ClockMHz: 1400, TemperatureC: 60, Throttle: []string{measure.PowerCap}}
}

func (m fakeMonitor) HealthCounters() device.HealthCounters {
	m.asked++
	if m.counters == nil {
		return device.HealthCounters{Events: map[string]int64{device.ECCCorrected: 0}}
	}
	return m.counters(m.asked)
}

// gpuTarget describes a GPU so small that its burn-in GEMM is 128 × 128 × 512.
func gpuTarget(host, name string) suite.Target {
	return suite.Target{
		Host: host,
		Info: device.Info{Name: name, Kind: device.CUDA, Model: "Card", Threads: 1024, MemoryBytes: fakeFreeBytes},
	}
}

// burnIn runs a plan for the named devices, and calls seen with the records so far as each step starts.
func burnIn(ctx context.Context, r Request, hangTimeout time.Duration, seen func([]record.Record), names ...string) (all []record.Record) {
	workers := new(cluster.Pool)
	defer workers.Close()
	var targets []suite.Target
	for _, name := range names {
		target := gpuTarget(workers.Hosts()[0], name)
		if _, gpu, onGPU := strings.Cut(name, "@"); onGPU {
			target.Facts = must(cuda.ListDevices())[must(strconv.Atoi(gpu))].Facts
		}
		targets = append(targets, target)
	}
	plan := NewPlan(r, targets)
	plan.hangTimeout = hangTimeout
	keep := func(records []record.Record) ([]record.Record, error) {
		all = append(all, records...)
		return all, nil
	}
	s := runs.Executor{Workers: workers, Timeout: time.Nanosecond, Starting: func(suite.Case, int, int) { seen(all) }, Keep: keep}
	_ = s.Run(ctx, nil, plan) // its only error here is ctx's
	return all
}

func find(t *testing.T, records []record.Record, device, name string) record.Record {
	t.Helper()
	for _, r := range records {
		if r.At.Device == device && r.Case == name {
			return r
		}
	}
	t.Fatalf("no %s record for %s in %+v", name, device, records)
	return record.Record{}
}
