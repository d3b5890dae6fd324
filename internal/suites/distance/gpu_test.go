package distance

import (
	"testing"

	"ridgeline/internal/backend/cuda"
	"ridgeline/internal/backend/cuda/cudatest"
	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/distance/results"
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
		measureOn(gpu, caseOn(gpu, results.SharedMemory, 4*device.SharedWords), noContention), 1, record.LatencyNS, record.GBytes)
	expectMetrics(t, measureOn(gpu, caseOn(gpu, results.Stride, 1<<20+granule), noContention), 5, record.GBytes, results.Slowdown)
	expectMetrics(t, measureOn(gpu, caseOn(gpu, results.BankConflict, 0), noContention), 6, record.GBytes, results.Slowdown)
	expectMetrics(t, measureOn(gpu, caseOn(gpu, results.LatencyCurve, 0), noContention)[:8], 8, record.LatencyNS)
}

func TestGPUDistanceTransfers(t *testing.T) {
	gpu := openGPU(t)
	for _, direction := range []string{results.HostToDevice, results.DeviceToHost} {
		for _, memory := range []string{results.Pinned, results.Pageable} {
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
	// The second run fails if the first left peer access enabled.
	for range 2 {
		expectMetrics(t, measureOn(gpu, pairsOn(gpu, gpus), noContention), gpus*(gpus-1), record.LatencyNS, record.GBytes)
	}
}
