package results

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/format/nccltests"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// A pair is one size, out of place and in place. A placement that is missing has no status.
type pair [2]record.Record

// firstPair takes the first record, and the second too if it is the same size in place.
func firstPair(records []record.Record) (p pair, taken int) {
	switch first := records[0]; {
	case inPlace(first):
		return pair{1: first}, 1
	case len(records) > 1 && inPlace(records[1]) && sweepKey(first, "in_place") == sweepKey(records[1], "in_place"):
		return pair{first, records[1]}, 2
	}
	return pair{records[0]}, 1
}

func (p pair) either() record.Record {
	if p[0].Status == "" {
		return p[1]
	}
	return p[0]
}

// names are nccl-tests' size, count, type, redop and root.
func (p pair) names() []string {
	params := p.either().Params
	return []string{
		cmp.Or(params.Text("bytes"), view.NotApplicable), cmp.Or(params.Text("count"), view.NotApplicable),
		cmp.Or(nccltests.TypeName(device.DType(params.Text("dtype"))), view.NotApplicable), cmp.Or(params.Text("op"), "none"), cmp.Or(params.Text("root"), "-1"),
	}
}

// placementFigures are nccl-tests' time, algbw, busbw and #wrong.
func placementFigures(r record.Record) []string {
	figures := []string{view.NotApplicable, view.NotApplicable, view.NotApplicable, view.NotApplicable}
	for i, name := range []string{record.TimeUS, record.AlgBW, record.BusBW} {
		if v, ok := view.Metric(r, name); ok && v >= 1e5 {
			figures[i] = fmt.Sprintf("%.0f", v)
		} else if ok {
			figures[i] = fmt.Sprintf("%.2f", v)
		}
	}
	var wrong int64
	for _, rank := range r.Ranks {
		wrong += rank.WrongElements
	}
	if count := r.Details[record.DetailWrongCount]; count != "" {
		figures[3] = count
	} else if r.Status == record.Wrong && wrong == 0 {
		figures[3] = "differ"
	} else if r.Status == record.Wrong || view.IsOK(r) && !slices.Contains(r.Labels, record.LabelUnverified) {
		figures[3] = fmt.Sprint(wrong)
	}
	return figures
}

// reasons are why either placement has no figures.
func (p pair) reasons() []string {
	return view.Distinct(p[:], func(r record.Record) string {
		word, _ := view.Outcome(r.Status)
		if r.Status == record.Error {
			word = "did not finish"
		}
		return view.Around(word+": ", r.Reason, "")
	})
}
