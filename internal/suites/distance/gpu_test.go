package distance

import (
	"testing"

	"ridgeline/internal/backend/cuda"
	"ridgeline/internal/backend/cuda/cudatest"
	"ridgeline/internal/device"
	"ridgeline/internal/record"
)

func openGPU(t *testing.T) device.Device {
	_, err := cuda.Count()
	cudatest.SkipWithout(t, err)
	d := must(cuda.Open(0))
	t.Cleanup(d.Close)
	return d
}

func TestGPUDistanceProbes(t *testing.T) {
	gpu := openGPU(t)
	expectMetrics(t,
		measureOn(gpu, caseOn(gpu, record.SharedMemory, 4*device.SharedWords), noContention), 1, record.LatencyNS, record.GBytes)
	expectMetrics(t, measureOn(gpu, caseOn(gpu, record.Stride, 1<<20+granule), noContention), 5, record.GBytes, record.Slowdown)
	expectMetrics(t, measureOn(gpu, caseOn(gpu, record.BankConflict, 0), noContention), 6, record.GBytes, record.Slowdown)
	expectMetrics(t, measureOn(gpu, caseOn(gpu, record.LatencyCurve, 0), noContention)[:8], 8, record.LatencyNS)
}

func TestGPUDistanceTransfers(t *testing.T) {
	gpu := openGPU(t)
	for _, direction := range []string{record.HostToDevice, record.DeviceToHost} {
		for _, memory := range []string{record.Pinned, record.Pageable} {
			expectMetrics(t, measureOn(gpu, transferOn(gpu, direction, memory), noContention), 1, record.LatencyNS, record.GBytes)
		}
	}
	expectUnified(t, gpu)
}

func TestGPUDistancePairs(t *testing.T) {
	gpu := openGPU(t)
	gpus := min(must(cuda.Count()), 3)
	if gpus < 2 {
		t.Skip("a pair takes two GPUs")
	}
	// Twice, since the first must leave nothing enabled.
	for range 2 {
		expectMetrics(t, measureOn(gpu, pairsOn(gpu, gpus), noContention), gpus*(gpus-1), record.LatencyNS, record.GBytes)
	}
}
