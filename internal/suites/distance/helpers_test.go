package distance

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"ridgeline/internal/backend/cpu"
	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A mock is a small CPU or GPU, simulated on one CPU thread. A mock GPU's device memory is host memory.
type mock struct {
	device.Device
	info device.Info
	*faults
}

// faults says how a mock misbehaves. A mock and its peers share one.
type faults struct {
	// launch and copy, if set, are called in place of a kernel launch or a copy. They get the real operation as an argument.
	launch func(p device.Problem, real func() error) error
	// tunedOnly applies launch to tuned kernels only, and not to the baseline.
	tunedOnly bool
	copy      func(by string, dst device.Buffer, n int64, real func() error) error
	// remote has the other NUMA nodes. unplaced is the error for allocating memory on one of them.
	remote   []int
	unplaced error
	// staged names a GPU without peer access, and unopened one that cannot be opened.
	staged, unopened string
	// taken has the results of the next calls to OtherLoad. After those, the device is idle.
	taken []float64
	// open counts the devices that have not been closed, and joined the pairs whose peer access has not been disabled.
	open, joined atomic.Int64
}

func newMock(t *testing.T, name string) mock {
	m := mock{must(cpu.Open(1)), device.Info{
		Name: name, Kind: strings.Split(name, ":")[0], Model: "NVIDIA H200", Threads: 1, FreeBytes: 1 << 30,
		Caches: []device.Cache{{Level: "l1", Bytes: 32 << 10}, {Level: "l2", Bytes: 256 << 10}},
	}, &faults{}}
	t.Cleanup(m.Device.Close)
	return m
}

func (m mock) Info() device.Info { return m.info }
func (m mock) Close()            { m.open.Add(-1) }
func (m mock) Wait() error       { return nil }

func (m mock) Bind(p device.Problem, impl device.Impl) (k *device.Kernel, err error) {
	switch p := p.(type) {
	case device.SharedRead:
		k = &device.Kernel{Launch: func() error {
			words := must(readWords(p.Src))
			sum := uint32(0)
			for read := range device.Banks * p.Passes {
				sum += words[p.Word(0, read%device.Banks)]
			}
			return p.Sums.Write(0, device.Bytes([]uint32{sum}))
		}}
	case device.PointerChase:
		p.Lines = p.Lines * device.LineBytes(m.info.Kind) / device.LineBytes(device.CPU)
		p.Shared = false
		k, err = m.Device.Bind(p, impl)
	default:
		k, err = m.Device.Bind(p, impl)
	}
	if err == nil && m.launch != nil && (impl == device.Tuned || !m.tunedOnly) {
		real := k.Launch
		k.Launch = func() error { return m.launch(p, real) }
	}
	return k, err
}

func (m mock) AllocHost(dtype device.DType, n int64, _ bool) (device.Buffer, error) {
	return m.Alloc(dtype, n)
}

func (m mock) Copy(dst, src device.Buffer, n int64) error {
	real := func() error {
		data := make([]byte, 4*n)
		return errors.Join(src.Read(0, data), dst.Write(0, data))
	}
	if m.copy != nil {
		return m.copy(m.info.Name, dst, n, real)
	}
	return real()
}

func (m mock) TimeOnHost(launch func() error, calls int) (time.Duration, error) {
	return m.Time(launch, calls)
}

func (m mock) HostPath() device.HostPath {
	x8 := device.Link{Name: "PCIe 4.0 x8", GBytes: 15.75}
	x16 := device.Link{Name: "PCIe 4.0 x16", GBytes: 31.5}
	return device.HostPath{Current: x8, Max: x16, Rated: x16, Narrowest: x8}
}

func (m mock) OtherLoad() (taken float64, neighbours int) {
	if len(m.taken) == 0 {
		return 0, 0
	}
	taken = m.taken[0]
	m.taken = m.taken[1:]
	return taken, 0
}

func (m mock) OpenPeer(name string) (device.GPU, error) {
	if name == m.unopened {
		return nil, &device.UnavailableError{What: "it has fallen off the bus"}
	}
	m.open.Add(1)
	m.info.Name = name
	return m, nil
}

func (m mock) EnablePeerAccess(peer device.GPU) (device.Route, error) {
	m.joined.Add(1)
	return device.Route{Direct: m.staged != m.info.Name && m.staged != peer.Info().Name, Disable: func() { m.joined.Add(-1) }}, nil
}

func (m mock) Nodes() (int, []int) { return 0, m.remote }

func (m mock) WithMemoryOn(int, int) (device.Device, error) {
	if m.unplaced != nil {
		return nil, m.unplaced
	}
	m.open.Add(1)
	// With so little free, the DRAM case uses its smallest working set.
	m.info.FreeBytes = 100 << 20
	return m, nil
}

func noContention(device.Device) contention { return contention{} }

// caseOn returns the named case for a device, with the shortest sampling.
func caseOn(dev device.Device, name string, bytes int64) Case {
	c := Request{Preset: suite.Quick, Seed: 7}.newCase(suite.Target{Host: "here", Info: dev.Info()}, name)
	c.Bytes = bytes
	return c
}

func measureOn(dev device.Device, c Case, findContention func(device.Device) contention) []record.Record {
	records, err := c.measure(func(string, int) (device.Device, error) { return dev, nil }, findContention)
	if err != nil {
		return c.Unfinished(err.Error())
	}
	return records
}

// expectMetrics checks that there are count records, and that each is OK and has the given metrics.
func expectMetrics(t *testing.T, records []record.Record, count int, metrics ...string) {
	t.Helper()
	if len(records) != count {
		t.Fatalf("got %d records, want %d: %+v", len(records), count, records)
	}
	for _, r := range records {
		for _, metric := range metrics {
			if r.Status != record.OK || !(r.Metrics[metric] > 0) {
				t.Errorf("%s %v is %s (%s), with %s = %v", r.Case, r.Params, r.Status, r.Reason, metric, r.Metrics[metric])
			}
		}
	}
}

func expectFailure(t *testing.T, r record.Record, status record.Status, reason string) {
	t.Helper()
	if r.Status != status || !strings.Contains(r.Reason, reason) || len(r.Metrics) > 0 {
		t.Errorf("%s %v is %s (%s) with %v; want %s (%s) and no metrics", r.Case, r.Params, r.Status, r.Reason, r.Metrics, status, reason)
	}
}

func flipBit(b device.Buffer, word int64, bit uint) error {
	held := []uint32{0}
	err := b.Read(word, device.Bytes(held))
	held[0] ^= 1 << bit
	return errors.Join(err, b.Write(word, device.Bytes(held)))
}
