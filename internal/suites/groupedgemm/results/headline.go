package results

import (
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
)

// headlines returns the fastest forward pass in bf16.
func headlines(run judge.Run) []judge.Headline {
	h, found := run.Headline(Name, record.FLOPRateMetric, func(r *record.Record) bool { return r.Case == Fwd && IsBF16(*r) })
	if !found {
		return nil
	}
	h.Name = "bf16 forward"
	h.Peak = h.Roof("roof_fraction")
	return []judge.Headline{h}
}
