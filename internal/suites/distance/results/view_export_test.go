package results

import (
	"ridgeline/internal/record"
	"ridgeline/internal/view/chart"
)

// CacheSizeWarning is what the summary says of a cache whose size the latency curve put at `found`, or did not find if that is 0.
func CacheSizeWarning(level string, reported, found float64) string {
	return cacheSize{name: level, reported: reported, found: found}.warning(found == 0)
}

// BandwidthAt returns the points that chart a level's bandwidth, for the run's first model of device.
func BandwidthAt(run record.Run, level string) []chart.Sample {
	return groupByModel(run)[0].bandwidthAt(level)
}
