package results

import (
	"strings"
	"testing"

	"ridgeline/internal/record"
)

func choice(ep int, recipe string, us float64, m Metrics, labels ...string) record.Record {
	m.TokensPerSecond = 4096 / us * 1e6
	r := record.Record{Suite: Name, Case: FwdBwd, Status: record.OK, Labels: labels, Metrics: record.MetricsOf(m)}
	r.Params = record.ParamsOf(Params{Ranks: ep, Tokens: 4096, Recipe: recipe})
	r.Metrics[record.TimeUS] = us
	return r
}

// withSpeedup is fp8-block at EP 8, beside a bf16 of 1100 µs.
func withSpeedup(low, high float64) []record.Record {
	r := choice(8, "fp8-block", 1000, Metrics{Speedup: 1.1, WeightCastUS: 5})
	r.Metrics["speedup_low"] = low
	r.Metrics["speedup_high"] = high
	return []record.Record{r, choice(8, "bf16", 1100, Metrics{})}
}

func TestASpeedupWhoseIntervalIncludesOneIsLevel(t *testing.T) {
	noisy := withSpeedup(0.97, 1.2)
	if got := recommendations(noisy)[0]; !strings.Contains(got, "these are level") {
		t.Error(got)
	}
	if got := speedupCell(noisy[0]).Text + paysFromText(noisy[0]); got != "level" {
		t.Error(got)
	}
	if got := recommendations(withSpeedup(1.05, 1.2))[0]; !strings.Contains(got, "use EP 8 with fp8-block") {
		t.Error(got)
	}
}

func TestRecommendations(t *testing.T) {
	wrong := choice(1, "mxfp8", 1, Metrics{})
	wrong.Status = record.Wrong
	for want, records := range map[string][]record.Record{
		"use EP 8 with fp8-block: 4096000 tokens/s a rank in 9.00 GB, 1.50× the rate of EP 8 with bf16, " +
			"but bf16 if the weights change more often than every 3 micro-batches.": {
			choice(8, "bf16", 1500, Metrics{}), choice(8, "fp8-block", 1000, Metrics{MemoryBytes: 9e9, PaysFrom: 3}), wrong,
		},
		"EP 4 with bf16, EP 8 with bf16; EP 8 with bf16 needs the least memory, 5.00 GB.": {
			choice(4, "bf16", 1000, Metrics{MemoryBytes: 9e9}), choice(8, "bf16", 1020, Metrics{MemoryBytes: 5e9}), choice(2, "bf16", 1100, Metrics{}),
		},
		"use EP 64 with bf16 [projected]:": {
			choice(16, "bf16", 1200, Metrics{}), choice(64, "bf16", 1000, Metrics{}, LabelProjected),
		},
		"EP 1 with bf16 gives 2048000 tokens/s a rank; EP 64 with bf16 [projected, no-links] would have at most 2.00× that rate.": {
			choice(1, "bf16", 2000, Metrics{}), choice(64, "bf16", 1000, Metrics{}, LabelProjected, LabelNoLinks),
		},
	} {
		if got := recommendations(records); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("want %q, got %q", want, got)
		}
	}
}
