package view

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
)

// The implementations that a record's Impl names.
const (
	ImplBaseline = "baseline"
	ImplTuned    = "tuned"
	ImplVendor   = "vendor"
)

// IsOK reports whether a record has a verified result.
func IsOK(r record.Record) bool { return r.Status == record.OK }

// Outcome gives the word and the tone for a status other than ok.
func Outcome(status record.Status) (string, Tone) {
	switch status {
	case record.Wrong:
		return "wrong result", Bad
	case record.Skipped:
		return "not tested", Caution
	}
	return cmp.Or(string(status), "no status"), Bad
}

// FailureText is a record's outcome and reason, or "" if it is ok.
func FailureText(r record.Record) string {
	if IsOK(r) {
		return ""
	}
	word, _ := Outcome(r.Status)
	return human.Join(": ", word, r.Reason)
}

// WarningText joins a record's warnings.
func WarningText(r record.Record) string { return strings.Join(r.Warnings, "; ") }

// LabelTags puts a record's labels in square brackets.
func LabelTags(r record.Record) string { return Tagged(r.Labels) }

// AllLabels lists the records' labels, each once.
func AllLabels(records []record.Record) []string {
	var labels NameSet
	for i := range records {
		for _, label := range records[i].Labels {
			labels.Add(label)
		}
	}
	return labels.Names
}

// Route names a record's place, and its peer if it has one.
func Route(r record.Record) string {
	if r.Peer == nil {
		return PlaceName(r.At)
	}
	return PlaceName(r.At) + " -> " + PlaceName(*r.Peer)
}

// OnCPU reports whether a record's device is a CPU.
func OnCPU(r record.Record) bool { return strings.HasPrefix(r.At.Device, "cpu") }

// DeviceClass is "CPU" or "GPU". A record that names no device counts as a CPU's.
func DeviceClass(r record.Record) string {
	if OnCPU(r) || r.At.Device == "" {
		return "CPU"
	}
	return "GPU"
}

// ParamList gives params as name=value, sorted by name.
func ParamList(params record.Params) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(params)) {
		pairs = append(pairs, name+"="+params.Text(name))
	}
	return strings.Join(pairs, " ")
}

// Without copies params, but for those named.
func Without(params record.Params, names ...string) record.Params {
	params = maps.Clone(params)
	for _, name := range names {
		delete(params, name)
	}
	return params
}

// IntParam returns a param that is a whole number, or else 0.
func IntParam(r record.Record, name string) int64 {
	n, _ := r.Params.Int(name)
	return n
}

// CountParam formats a param that counts something.
func CountParam(r record.Record, name string) string {
	if n, ok := r.Params.Int(name); ok {
		return human.Count(n)
	}
	return r.Params.Text(name)
}

// Threads is a CPU record's thread count. It is 0 on a GPU, where the count is not the user's choice.
func Threads(r record.Record) int64 {
	if !OnCPU(r) {
		return 0
	}
	return IntParam(r, "threads")
}

// ThreadsText is as in "4 threads", or "" on a GPU.
func ThreadsText(r record.Record) string {
	if Threads(r) == 0 {
		return ""
	}
	return human.Plural(Threads(r), "thread")
}
