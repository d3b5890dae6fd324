package render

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
)

// A callSweep is one call, in one group, at every size and in both placements.
type callSweep []record.Record

func (j job) sweeps() (all []callSweep) {
	for _, records := range partition.By(filter(j.records, isOK), func(r record.Record) string { return sweepKey(r, "bytes", "count", "in_place") }) {
		all = append(all, records)
	}
	return all
}

func (s callSweep) name() string {
	params := s[0].Params
	reduction := params.Text("op")
	if reduction == "none" {
		reduction = ""
	}
	return human.Join(" ", s[0].Case, nccltests.TypeName(device.DType(params.Text("dtype"))), reduction,
		around("root ", params.Text("root"), ""), around("group ", params.Text("group"), ""), around("on ", s[0].Details[record.DetailHosts], ""))
}

// carried are the sizes that have a bandwidth.
func (s callSweep) carried(placedIn bool) []record.Record {
	return filter(s, func(r record.Record) bool {
		return inPlace(r) == placedIn && r.Metrics[record.BusBW] > 0 && r.Metrics[record.TimeUS] > 0 && messageBytes(r) > 0
	})
}

// usual are the sizes out of place, unless there is none.
func (s callSweep) usual() []record.Record {
	if sizes := s.carried(false); len(sizes) > 0 {
		return sizes
	}
	return s.carried(true)
}

func (s callSweep) fit() (measure.Fit, bool) {
	var bytes, seconds []float64
	for _, r := range s.usual() {
		bytes, seconds = append(bytes, messageBytes(r)), append(seconds, r.Metrics[record.TimeUS]/1e6)
	}
	return measure.FitTransfer(bytes, seconds)
}

// headline is the bus bandwidth at the largest size, and notes has the rest.
func (s callSweep) headline() (figure string, notes []string) {
	figure = notApplicable
	if sizes := s.usual(); len(sizes) > 0 {
		largest := slices.MaxFunc(sizes, func(a, b record.Record) int { return cmp.Compare(messageBytes(a), messageBytes(b)) })
		figure = marked(largest, shown(largest, record.BusBW, byteRate))
		notes = append(notes, "bus bandwidth at "+human.Bytes(messageBytes(largest))+around(", bus factor ", shown(largest, record.BusFactor, human.Number), ""))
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
