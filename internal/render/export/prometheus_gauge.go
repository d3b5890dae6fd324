package export

import (
	"slices"
	"strconv"
	"strings"

	dto "github.com/prometheus/client_model/go"

	"ridgeline/internal/record"
)

// A gaugeSet holds Prometheus metric families, in the order that they are written.
type gaugeSet struct{ families []*dto.MetricFamily }

// A gauge is one metric family.
type gauge struct{ family *dto.MetricFamily }

// newGauge adds a family that has no series yet. Its name gets the prefix "ridgeline_".
func (g *gaugeSet) newGauge(name, help string) gauge {
	family := &dto.MetricFamily{Name: new("ridgeline_" + name), Help: &help, Type: dto.MetricType_GAUGE.Enum()}
	g.families = append(g.families, family)
	return gauge{family}
}

// add adds one series.
func (g gauge) add(labels labelSet, value float64) {
	series := &dto.Metric{Label: labels, Gauge: &dto.Gauge{Value: new(roundToTenDigits(value))}}
	g.family.Metric = append(g.family.Metric, series)
}

// roundToTenDigits removes the noise that a change of units leaves in a value's last digits.
func roundToTenDigits(value float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 10, 64), 64)
	return rounded
}

// A labelSet is the labels of one series, in the order that they are written. It is never changed in place.
type labelSet []*dto.LabelPair

func labelsOf(name, value string) labelSet { return labelSet{}.with(name, value) }

// with returns the set with one more label, unless its value is empty.
func (l labelSet) with(name, value string) labelSet {
	if value == "" {
		return l
	}
	return append(slices.Clip(l), &dto.LabelPair{Name: &name, Value: new(printableLabelValue(value))})
}

func (l labelSet) withPlace(at record.Place) labelSet {
	return l.with("host", at.Host).with("device", at.Device)
}

// key returns a text that is equal for equal sets, and sorts label by label.
func (l labelSet) key() string {
	var key strings.Builder
	for _, label := range l {
		key.WriteString(label.GetName() + "=" + label.GetValue() + "\x00")
	}
	return key.String()
}

// printableLabelValue escapes backslashes and unprintable characters as Go does.
// Prometheus accepts only valid UTF-8, and replacing the bad bytes could make two hosts one.
func printableLabelValue(value string) string {
	quoted := strconv.QuoteToGraphic(value)
	return strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`)
}
