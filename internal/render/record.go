package render

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
)

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

// metric finds nothing in a record that is not ok: a wrong answer has no speed.
func metric(r record.Record, name string) (float64, bool) {
	if v, ok := r.Metrics[name]; ok && finite(v) && r.Status == record.OK {
		return v, true
	}
	return 0, false
}

// shown is a metric in words, or "" if it is absent.
func shown(r record.Record, name string, format func(float64) string) string {
	if v, ok := metric(r, name); ok {
		return format(v)
	}
	return ""
}

const (
	unsettledMark   = "~"
	unsettledLegend = "~ did not settle: the 95% interval of the median stayed wider than 1%."
)

func unsettled(r record.Record) bool {
	return r.Status == record.OK && r.Details[record.DetailSettled] == "no"
}

// marked flags a figure that did not settle.
func marked(r record.Record, figure string) string {
	if unsettled(r) {
		return around(unsettledMark, figure, "")
	}
	return figure
}

// outcome words a status other than ok.
func outcome(status record.Status) (string, tone) {
	switch status {
	case record.Wrong:
		return "wrong result", bad
	case record.Skipped:
		return "not tested", caution
	}
	return cmp.Or(string(status), "no status"), bad
}

func tagged(labels []string) string    { return around("[", strings.Join(labels, ", "), "]") }
func labelTags(r record.Record) string { return tagged(r.Labels) }

func placeName(at record.Place) string { return human.Join(" ", at.Host, at.Device) }

func deviceTitle(at record.Place, device record.Device) string {
	return cmp.Or(human.Join(": ", placeName(at), device.Model), "Unnamed device")
}

func paramList(params record.Params) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(params)) {
		pairs = append(pairs, name+"="+params.Text(name))
	}
	return strings.Join(pairs, " ")
}

func without(params record.Params, names ...string) record.Params {
	params = maps.Clone(params)
	for _, name := range names {
		delete(params, name)
	}
	return params
}

func isOK(r record.Record) bool { return r.Status == record.OK }

func onCPU(r record.Record) bool { return strings.HasPrefix(r.At.Device, "cpu") }

func ratio(r record.Record, over, under string) (float64, bool) {
	a, hasA := metric(r, over)
	b, hasB := metric(r, under)
	return a / b, hasA && hasB && finite(a/b)
}

func wholeParam(r record.Record, param string) int64 {
	n, _ := r.Params.Int(param)
	return n
}

func route(r record.Record) string {
	if r.Peer == nil {
		return placeName(r.At)
	}
	return placeName(r.At) + " -> " + placeName(*r.Peer)
}

func allLabels(records []record.Record) (labels []string) {
	for _, r := range records {
		labels = append(labels, r.Labels...)
	}
	return distinct(labels, func(label string) string { return label })
}

func caseName(r record.Record) string {
	switch {
	case r.Case == record.WholeDevice && r.Suite == record.Collective:
		return "collectives"
	case r.Case == record.WholeDevice && r.Suite == record.Fabric:
		return "the fabric"
	case r.Case == record.WholeDevice && r.Suite == record.GroupedGEMM:
		return "grouped GEMM"
	case r.Case == record.WholeDevice && r.Suite == record.MoE:
		return "MoE dispatch and combine"
	case r.Case == record.WholeDevice && r.Suite == record.Distance:
		return "the distance ladder"
	case r.Case == record.WholeDevice:
		return "the whole device"
	case r.Case == record.KernelLog:
		return "kernel log"
	case r.Suite == record.Fabric:
		return r.Case
	case r.Suite == record.Distance:
		return stepName(r)
	case r.Suite == record.GroupedGEMM:
		return "grouped " + contenderName(r)
	}
	return human.Join(" ", r.Case, r.Params.Text("dtype"), r.Impl)
}

func warningText(r record.Record) string { return strings.Join(r.Warnings, "; ") }

func failureText(r record.Record) string {
	if isOK(r) {
		return ""
	}
	word, _ := outcome(r.Status)
	return human.Join(": ", word, r.Reason)
}
