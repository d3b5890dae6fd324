package results

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/format/nccltests"
	"ridgeline/internal/human"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// A callSweep is one call, in one group, at every size and in both placements.
type Sweep []record.Record

func (j job) sweeps() (all []Sweep) {
	for _, records := range partition.By(view.Filter(j.records, view.IsOK), func(r record.Record) string { return sweepKey(r, "bytes", "count", "in_place") }) {
		all = append(all, records)
	}
	return all
}

func (s Sweep) name() string {
	params := s[0].Params
	reduction := params.Text("op")
	if reduction == "none" {
		reduction = ""
	}
	return human.Join(" ", s[0].Case, nccltests.TypeName(device.DType(params.Text("dtype"))), reduction,
		view.Around("root ", params.Text("root"), ""), view.Around("group ", params.Text("group"), ""), view.Around("on ", s[0].Details[record.DetailHosts], ""))
}

// carried are the sizes that have a bandwidth.
func (s Sweep) carried(placedIn bool) []record.Record {
	return view.Filter(s, func(r record.Record) bool {
		return inPlace(r) == placedIn && r.Metrics[record.BusBW] > 0 && r.Metrics[record.TimeUS] > 0 && MessageBytes(r) > 0
	})
}

// Usual are the sizes out of place, unless there is none.
func (s Sweep) Usual() []record.Record {
	if sizes := s.carried(false); len(sizes) > 0 {
		return sizes
	}
	return s.carried(true)
}

func (s Sweep) fit() (measure.Fit, bool) {
	var bytes, seconds []float64
	for _, r := range s.Usual() {
		bytes, seconds = append(bytes, MessageBytes(r)), append(seconds, r.Metrics[record.TimeUS]/1e6)
	}
	return measure.FitTransfer(bytes, seconds)
}

// headline is the bus bandwidth at the largest size, and notes has the rest.
func (s Sweep) headline() (figure string, notes []string) {
	figure = view.NotApplicable
	if sizes := s.Usual(); len(sizes) > 0 {
		largest := slices.MaxFunc(sizes, func(a, b record.Record) int { return cmp.Compare(MessageBytes(a), MessageBytes(b)) })
		figure = view.MarkUnsettled(largest, view.MetricText(largest, record.BusBW, view.ByteRate))
		notes = append(notes, "bus bandwidth at "+human.Bytes(MessageBytes(largest))+view.Around(", bus factor ", view.MetricText(largest, record.BusFactor, human.Number), ""))
	} else if s[0].Params.Text("ranks") == "1" {
		notes = append(notes, oneRankNote)
	}
	if fit, ok := s.fit(); ok {
		notes = append(notes, fmt.Sprintf("fit: %s latency and %s algbw, worst miss %s",
			human.Microseconds(fit.Latency*1e6), human.SI(fit.Bandwidth, "B/s"), human.Percent(fit.WorstError)))
	}
	if tolerance := s[0].Details[record.DetailTolerance]; tolerance != "" {
		notes = append(notes, "tolerance: "+tolerance)
	}
	return figure, notes
}

const oneRankNote = "one rank checks the wiring and measures no link, so it has no bandwidth"

// Sweeps groups the records that are ok and differ only in size and placement.
func Sweeps(records []record.Record) []Sweep { return job{records: records}.sweeps() }
