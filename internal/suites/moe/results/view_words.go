package results

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

// parallelism is "EP=8 DP=8" only above the reference's table, so that a script that looks for that finds nothing else.
func (e exchange) parallelism(equals, and string) string {
	ranks := e.param(record.ParamRanks)
	return "EP" + equals + ranks + and + "DP" + equals + cmp.Or(e[0].Params.Text(record.ParamDP), ranks)
}

func (e exchange) transport() string { return e[0].Params.Text(record.ParamTransport) }

// circumstances are the choices that the table has no column for.
func (e exchange) circumstances() string {
	params, nodes, graph := e[0].Params, "", ""
	if n, known := params.Int(record.ParamNodes); known {
		nodes = human.Plural(n, "node")
	}
	if params.Text(record.ParamGraph) == "true" {
		graph = "replayed in a graph"
	}
	return human.Join(", ", params.Text(record.ParamModel), nodes, view.Around("ranks grouped as nodes of ", params.Text(record.ParamNodeRanks), ""),
		view.Around("rank 0 on ", view.PlaceName(e[0].At), ""),
		view.Around("", params.Text(record.ParamInDType), " in"), view.Around("", params.Text(record.ParamOutDType), " out"),
		view.Around("", params.Text(record.ParamRouting), " routing"), view.Around("nodes per token at most ", params.Text(record.ParamMaxNodes), ""),
		view.Around("capacity ", params.Text(record.ParamCapacity), ""), graph, view.Around("", e[0].Details[record.DetailCache], " caches"))
}

var denseMeanings = map[string]string{
	torchCall: "NCCL's all-to-all", nvshmemCall: "NVSHMEM's all-to-all", ourDenseCall: "Ridgeline's own all-to-all",
}

func (e exchange) baselinesNote() string {
	meanings := view.Distinct(e.calls(), func(name string) string { return view.Around(name+" is ", denseMeanings[name], "") })
	return view.Around("Dense baselines: ", strings.Join(meanings, "; "), ".")
}

var exchangeLabelMeanings = map[string]string{
	record.LabelOneRank:        "One rank sends only to itself, so no link is measured.",
	record.LabelSharedGPU:      "The ranks share a GPU, so these are not a cluster's figures.",
	record.LabelIsolatedGPUs:   "Each rank may open only its own GPU, so the traffic passes through host memory, not NVLink.",
	record.LabelHostMemory:     "The tokens are in host memory, not a GPU's.",
	record.LabelTCP:            "Traffic goes over TCP, not RDMA.",
	record.LabelOversubscribed: "There are more ranks than cores, so the times include waiting for one.",
}

func (d deployment) labelsNote() string {
	return strings.Join(view.Distinct(d.labels(), func(label string) string { return exchangeLabelMeanings[label] }), " ")
}

// trouble says why a call has no figures, or is "".
func trouble(r record.Record) (string, view.Tone) {
	word, colour := view.Outcome(r.Status)
	switch r.Status {
	case record.OK:
		return "", view.Plain
	case record.Skipped:
		word = view.NotApplicable
	case record.Error:
		word = "did not finish"
	}
	return human.Join(": ", callName(r), word, r.Reason), colour
}

// A lead is how many times as fast as a dense baseline dispatch is.
type lead struct {
	// low and high are the 95% interval, or 0.
	factor, low, high float64
	against           string
	// estimated is a ratio of two times that were not sampled in turn.
	estimated bool
}

const estimatedLegend = "≈ is a ratio of two times that were not sampled in turn."

func (e exchange) lead() (best lead, known bool) {
	dispatch := e.call(dispatchCall)
	if factor, stated := view.Metric(dispatch, record.SpeedupOverDense); stated && chart.Plottable(factor) {
		low, _ := view.Metric(dispatch, record.SpeedupOverDense+"_low")
		high, _ := view.Metric(dispatch, record.SpeedupOverDense+"_high")
		return lead{factor: factor, low: low, high: high, against: denseName(dispatch.Details[record.DetailAgainst])}, true
	}
	ours, timed := callTime(dispatch)
	for _, r := range e {
		if theirs, ok := callTime(r); timed && ok && r.Case == record.AllToAll && chart.Plottable(theirs/ours) && (!known || theirs/ours < best.factor) {
			best, known = lead{factor: theirs / ours, against: callName(r), estimated: true}, true
		}
	}
	return best, known
}

func (l lead) String() string {
	if l.estimated {
		return "≈" + view.Times(l.factor)
	}
	return view.Times(l.factor)
}

func (l lead) interval() string {
	if l.low <= 0 || l.high <= 0 {
		return ""
	}
	return view.Times(l.low) + " to " + view.Times(l.high)
}

func (l lead) over() string { return cmp.Or(denseMeanings[l.against], "the dense all-to-all") }

// largest is the configuration that dispatched the most, of those with no failure.
func (d deployment) largest() (best exchange) {
	most := 0.0
	for _, e := range d.rows {
		_, timed := callTime(e.call(dispatchCall))
		if bytes, _ := logicalBytes(e.call(dispatchCall)); timed && !e.failed() && (best == nil || bytes >= most) {
			best, most = e, bytes
		}
	}
	return best
}

func (e exchange) failed() bool {
	return slices.ContainsFunc(e, func(r record.Record) bool { return !view.IsOK(r) && r.Status != record.Skipped })
}

func (e exchange) size() string { return human.Plural(int64(e.tokens()), "token") + " of " + e.layer() }

func (d deployment) headline() string {
	e := d.largest()
	if e == nil {
		return ""
	}
	took := func(call string) string { return view.TimeCell(e.call(call)).Text }
	text := "Dispatch takes " + took(dispatchCall) + view.Around(" and combine ", took(combineCall), "")
	if e.tokens() > 0 {
		text += " at " + e.size()
	}
	if l, known := e.lead(); known {
		text += fmt.Sprintf("; dispatch is %s as fast as %s%s", l, l.over(), view.Around(" (", l.interval(), ")"))
	}
	slower := view.Filter(d.rows, func(e exchange) bool { l, known := e.lead(); return known && max(l.factor, l.high) < 1 })
	return text + "." + view.UnlessZero(len(slower), fmt.Sprintf(" The dense all-to-all is the faster in %d of %s.", len(slower), human.Plural(len(d.rows), "configuration")))
}

// failures is "" where there are none.
func (d deployment) failures() string {
	wrong := len(view.Filter(d.rows, func(e exchange) bool {
		return slices.ContainsFunc(e, func(r record.Record) bool { return r.Status == record.Wrong })
	}))
	unfinished := len(view.Filter(d.rows, exchange.failed)) - wrong
	return human.Join(" ", view.UnlessZero(wrong, human.Plural(wrong, "configuration")+" gave a wrong result."),
		view.UnlessZero(unfinished, human.Plural(unfinished, "configuration")+" did not finish."))
}
