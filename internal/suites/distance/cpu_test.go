package distance

import (
	"testing"

	"ridgeline/internal/backend/cpu"
	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/distance/results"
)

// This test uses all of the machine's threads and its real caches. The other tests use one thread and made-up caches.
func TestProbesRunOnTheRealCPU(t *testing.T) {
	open := func(_ string, threads int) (device.Device, error) {
		d, err := cpu.Open(threads)
		if err == nil {
			t.Cleanup(d.Close)
		}
		return d, err
	}
	dev := must(open(device.CPU, 0))
	if len(dev.Info().Caches) == 0 {
		t.Skip("the system reports no caches")
	}
	l1 := planned(t, suite.Quick, nil, suite.Target{Host: "here", Info: dev.Info()})[0]
	l1.Preset = suite.Standard
	expectMetrics(t, must(l1.measure(open, detectContention)), 1, record.LatencyNS, record.GBytes,
		results.OneThreadGBytes, results.ReportedBytes)
	expectMetrics(t, must(caseOn(dev, results.Stride, 5*granule).measure(open, noContention)), 5, record.GBytes)
}
