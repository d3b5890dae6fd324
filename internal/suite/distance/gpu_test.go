package distance

import (
	"testing"

	"ridgeline/internal/backend/cuda"
	"ridgeline/internal/backend/cuda/cudatest"
	"ridgeline/internal/op"
	"ridgeline/internal/result"
)

func openGPU(t *testing.T) op.Device {
	_, err := cuda.Count()
	cudatest.SkipWithout(t, err)
	d := must(cuda.Open(0))
	t.Cleanup(d.Close)
	return d
}

func TestGPUDistanceProbes(t *testing.T) {
	gpu := openGPU(t)
	expectFigures(t, measureOn(gpu, caseOn(gpu, result.SharedMemory, 4*op.SharedWords), alone), 1, result.LatencyNS, result.GBytes)
	expectFigures(t, measureOn(gpu, caseOn(gpu, result.Stride, 1<<20+grain), alone), 5, result.GBytes, result.Slowdown)
	expectFigures(t, measureOn(gpu, caseOn(gpu, result.BankConflict, 0), alone), 6, result.GBytes, result.Slowdown)
	expectFigures(t, measureOn(gpu, caseOn(gpu, result.LatencyCurve, 0), alone)[:8], 8, result.LatencyNS)
}

func TestGPUDistanceTransfers(t *testing.T) {
	gpu := openGPU(t)
	for _, direction := range []string{result.HostToDevice, result.DeviceToHost} {
		for _, memory := range []string{result.Pinned, result.Pageable} {
			expectFigures(t, measureOn(gpu, transferOn(gpu, direction, memory), alone), 1, result.LatencyNS, result.GBytes)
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
		expectFigures(t, measureOn(gpu, pairsOn(gpu, gpus), alone), gpus*(gpus-1), result.LatencyNS, result.GBytes)
	}
}
