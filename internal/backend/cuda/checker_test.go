package cuda

import (
	"math"
	"slices"
	"testing"

	"ridgeline/internal/device"
)

func TestGPUChecker(t *testing.T) {
	d := openGPU(t)
	checker := must(d.NewChecker())
	defer checker.Close()
	expect := func(want device.Mismatches) {
		t.Helper()
		if got := must(checker.Mismatches()); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	// The buffers are long enough that some threads check two 16-byte packs.
	n := 2*d.residentThreads() + 1002
	got := guardedBuffer(t, d, device.U64, n)
	want := guardedBuffer(t, d, device.U64, n)
	first := device.MemoryPattern{Key: math.MaxUint64 - 5}
	second := device.MemoryPattern{Key: 3, Invert: math.MaxUint64}
	for _, b := range []*buffer{got, want} {
		must(0, checker.Overwrite(0, b, second, first))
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
	must(0, checker.Compare(1<<40, got, want))
	expect(device.Mismatches{Words: 2, Iteration: 1 << 40, Word: 777, Got: words[777] ^ 1<<63, Want: words[777]})
	must(0, checker.Compare(2, got, want))
	expect(device.Mismatches{Words: n, Iteration: 2, Got: ^words[0], Want: words[0]})

	must(0, checker.Overwrite(3, want, first, second))
	must(0, checker.Overwrite(4, want, second, first))
	expect(device.Mismatches{})
}

func TestGPUMonitor(t *testing.T) {
	d := openGPU(t)
	var shares []float64
	for range 20 {
		shares = append(shares, must(d.probeOtherLoad(minProbe)))
	}
	t.Logf("others took %.3f", shares)
	if !(slices.Min(shares) >= 0 && slices.Max(shares) <= 1) {
		t.Error("those are not shares")
	}
	m := d.Monitor()
	defer m.Close()
	reading := m.ReadSensors()
	health := m.HealthCounters()
	t.Logf("%+v, %+v", reading, health)
	if d.sensor.unavailable == nil && reading.ClockMHz == 0 {
		t.Error("NVML is there, and gave no clock")
	}
}
