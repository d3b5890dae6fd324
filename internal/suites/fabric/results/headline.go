package results

import (
	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/results/links"
)

// headlines returns every link's result at the point that links.Headline picks, without the retests.
func headlines(run judge.Run) []judge.Headline {
	fleet := links.Read(run.Run)
	point := links.Headline(fleet.Screened)
	if point == nil || point.Spread().Measured == 0 {
		return nil
	}
	h := judge.Headline{
		Name:   human.Join(" ", point.Test, point.Size()),
		Metric: record.LinkRateMetric,
		Limit:  judge.Standard{Name: "threshold", Value: point.Spread().Threshold},
		Peak:   judge.Standard{Name: "line rate", Value: point.Spread().Ceiling},
	}
	if point.IsLatency() {
		h.Metric = record.LinkLatencyMetric
	} else if point.Bidirectional {
		h.Setting = "both ways"
	}
	for link := range point.Links {
		if link.Measured() {
			h.Records = append(h.Records, &run.Records[link.Index])
		}
	}
	return []judge.Headline{h}
}
