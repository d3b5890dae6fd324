package judge

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strings"

	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file writes the summaries of findings. A summary has a subject, which is the part, and then a symptom:
//
//	node2 mlx5_3: 96 Gbit/s receiving, peers 390
//
// The symptom gives the measurement and what was expected. It should not name the host,
// because reports merge the findings whose symptoms differ only in their values.

// maxSubjectWidth leaves room for the symptom on a terminal's line.
const maxSubjectWidth = 48

// Summary returns the summary of a finding on some places. format and args are the symptom's.
func Summary(places []record.Place, format string, args ...any) string {
	return human.Join(": ", PlaceList(places), fmt.Sprintf(format, args...))
}

// PlaceList is PlaceRanges, cut short where it would be too long for a summary: "n[1,4,9] cuda:0 and 30 more".
func PlaceList(places []record.Place) string {
	places = sortedPlaces(places)
	if whole := PlaceRanges(places); len(whole) <= maxSubjectWidth || len(places) == 1 {
		return whole
	}
	cutTo := func(count int) string {
		return fmt.Sprintf("%s and %d more", PlaceRanges(places[:count]), len(places)-count)
	}
	count := sort.Search(len(places)-1, func(count int) bool { return len(cutTo(count+1)) > maxSubjectWidth })
	return cutTo(max(count, 1))
}

// PlaceRanges names all the places, with one host range for the hosts that have the same devices: "n[1-200] cuda:[0-7], n300 cuda:3".
func PlaceRanges(places []record.Place) string {
	var hosts []record.Place
	for _, ofHost := range partition.By(sortedPlaces(places), HostOf) {
		host := record.Place{Host: ofHost[0].Host}
		// A whole host sorts before its devices, and includes them.
		if ofHost[0].Device != "" {
			host.Device = hostlist.Compress(Map(ofHost, func(at record.Place) string { return at.Device }))
		}
		hosts = append(hosts, host)
	}
	var ranges []string
	for _, alike := range partition.By(hosts, func(at record.Place) string { return at.Device }) {
		ranges = append(ranges, human.Join(" ", hostlist.Compress(Map(alike, HostOf)), alike[0].Device))
	}
	return strings.Join(ranges, ", ")
}

// sortedPlaces returns each place once, in natural order.
func sortedPlaces(places []record.Place) []record.Place {
	return slices.Compact(slices.SortedFunc(slices.Values(places), func(a, b record.Place) int {
		return cmp.Or(human.CompareNatural(a.Host, b.Host), human.CompareNatural(a.Device, b.Device))
	}))
}

// Versus is the symptom of a value that missed its standard: "96 Gbit/s receiving, peers 390".
// context says what was measured, and may be empty. standardName is a word such as "peers", "floor" or "limit".
func Versus(metric record.Metric, value float64, context, standardName string, standard float64) string {
	// A GPU's rates are easier to read in TFLOP/s.
	if metric == record.FLOPRateMetric && standard >= 10_000 {
		metric.Unit = "TFLOP/s"
		value /= 1000
		standard /= 1000
	}
	valueText := human.ShortNumber(value)
	standardText := human.ShortNumber(standard)
	// A narrow miss needs more digits to show.
	if valueText == standardText {
		valueText = fmt.Sprintf("%.6g", value)
		standardText = fmt.Sprintf("%.6g", standard)
	}
	return fmt.Sprintf("%s, %s %s", human.Join(" ", valueText, metric.Unit, context), standardName, standardText)
}

// Versus is the function Versus for the value in a record, with the record's case as its context.
func (run *Run) Versus(r *record.Record, metric record.Metric, standardName string, standard float64) string {
	return Versus(metric, metric.Of(r), "in "+run.Describe(*r), standardName, standard)
}

// These end a summary whose shortfall does not fail the part, and say why.
const (
	Unconfirmed    = " (unconfirmed)"
	SharedGPU      = " (another process was using it)"
	Contradicted   = " (its other results are fine)"
	UnprovenKernel = " (kernel unproven on this model)"
)

// valuePattern matches the measurements in a symptom: the number that starts it, one that has a unit, and one that follows the name of a
// standard. Any other number identifies something, as an Xid's code or a version does.
var valuePattern = regexp.MustCompile(strings.ReplaceAll(`^(N)[ %]`+
	`|[ (](N)(?:%|×| °C| (?:[GT](?:bit|B|FLOP)/s|GB|[nµm]?s|W|MHz)\b)`+
	`|\b(?:peers|floor|limit|baseline|theoretical|was|active on) (N)(?:$|[ ,;)])`,
	"N", `\d+(?:\.\d+)?`))

// SplitValues returns a symptom's measurements, and the texts before, between and after them.
func SplitValues(symptom string) (texts, values []string) {
	previousEnd := 0
	for _, match := range valuePattern.FindAllStringSubmatchIndex(symptom, -1) {
		// Only one of the pattern's three groups has matched. The others have the offsets -1.
		start := max(match[2], match[4], match[6])
		end := max(match[3], match[5], match[7])
		texts = append(texts, symptom[previousEnd:start])
		values = append(values, symptom[start:end])
		previousEnd = end
	}
	return append(texts, symptom[previousEnd:]), values
}

var pluralEnding = regexp.MustCompile(`s\b`)

// Wording returns a key that is the same for symptoms which differ only in their measurements, and in singular and plural.
func Wording(symptom string) string {
	texts, _ := SplitValues(symptom)
	for i, text := range texts {
		texts[i] = pluralEnding.ReplaceAllString(text, "")
	}
	return fmt.Sprintf("%q", texts)
}

// repeatKey returns a key that is the same for a finding and its repeat in another run, whose measurements may differ.
func repeatKey(f record.Finding) string {
	subject, symptom, _ := strings.Cut(f.Summary, ": ")
	return fmt.Sprint(f.Class(), f.Kind, placesOf(f), subject, Wording(symptom))
}
