package cuda

import (
	"math"
	"slices"
	"testing"

	"ridgeline/internal/device"
)

func TestGPUInspector(t *testing.T) {
	d := openGPU(t)
	inspector := must(d.NewChecker())
	defer inspector.Close()
	expect := func(want device.Mismatches) {
		t.Helper()
		if got := must(inspector.Mismatches()); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	// Some threads take two turns.
	n := 2*d.residentThreads() + 1002
	got, want := guarded(t, d, device.U64, n), guarded(t, d, device.U64, n)
	first, second := device.MemoryPattern{Key: math.MaxUint64 - 5}, device.MemoryPattern{Key: 3, Invert: math.MaxUint64}
	for _, b := range []*buffer{got, want} {
		must(0, inspector.Overwrite(0, b, second, first))
		expect(device.Mismatches{Words: n, Got: math.MaxUint64, Want: second.At(0)})
	}
	words := make([]uint64, n)
	must(0, want.Read(0, device.Bytes(words)))
	for i, word := range words {
		if word != first.At(int64(i)) {
			t.Fatalf("word %d is %x", i, word)
		}
	}

	for _, i := range []int64{n - 1, 777} {
		must(0, got.Write(i, device.Bytes([]uint64{words[i] ^ 1<<63})))
	}
	must(0, inspector.Compare(1<<40, got, want))
	expect(device.Mismatches{Words: 2, Iteration: 1 << 40, Word: 777, Got: words[777] ^ 1<<63, Want: words[777]})
	must(0, inspector.Compare(2, got, want))
	expect(device.Mismatches{Words: n, Iteration: 2, Got: ^words[0], Want: words[0]})

	must(0, inspector.Overwrite(3, want, first, second))
	must(0, inspector.Overwrite(4, want, second, first))
	expect(device.Mismatches{})
}

func TestGPUMonitor(t *testing.T) {
	d := openGPU(t)
	var shares []float64
	for range 20 {
		shares = append(shares, must(d.absence(shortestProbe)))
	}
	if t.Logf("others took %.3f", shares); !(slices.Min(shares) >= 0 && slices.Max(shares) <= 1) {
		t.Error("those are not shares")
	}
	m := d.Monitor()
	defer m.Close()
	reading, vitals := m.ReadSensors(), m.HealthCounters()
	if t.Logf("%+v, %+v", reading, vitals); d.sensor.missing == nil && reading.ClockMHz == 0 {
		t.Error("NVML is there, and gave no clock")
	}
}
