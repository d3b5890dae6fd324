package export

import (
	"bufio"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/common/expfmt"

	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/render"
)

// Prometheus writes gauges in the text format. They have no timestamps, which node_exporter's textfile collector refuses,
// and no label that names the run, which would start new series each time.
func Prometheus(w io.Writer, in render.Input) error {
	s := overviewOf(in)
	var gauges gaugeSet
	gauges.addVerdict(in)
	gauges.addStartTime(in.Runs)
	gauges.addCases(s)
	gauges.addFindings(in.Findings)
	gauges.addHosts(s)
	gauges.addMeasurements(in)

	out := bufio.NewWriter(w)
	for _, family := range gauges.families {
		if len(family.Metric) == 0 {
			continue
		}
		if _, err := expfmt.MetricFamilyToText(out, family); err != nil {
			return err
		}
	}
	return out.Flush()
}

func (g *gaugeSet) addVerdict(in render.Input) {
	verdict := g.newGauge("verdict", "1 for the verdict, and 0 for the others.")
	for _, v := range []record.Verdict{record.Passed, record.Failed, record.Incomplete} {
		verdict.add(labelsOf("verdict", v.String()), oneIf(v == in.Verdict))
	}
	narrowed := g.newGauge("narrowed", "1 where the run tested less than the machines have.")
	narrowed.add(nil, oneIf(in.Scope() != ""))
}

func (g *gaugeSet) addStartTime(runs []record.Run) {
	var latest time.Time
	for _, run := range runs {
		if run.Manifest != nil && run.Manifest.Started.After(latest) {
			latest = run.Manifest.Started
		}
	}
	if !latest.IsZero() {
		g.newGauge("run_start_timestamp_seconds", "When the latest run began.").add(nil, float64(latest.Unix()))
	}
}

func (g *gaugeSet) addCases(s *overview) {
	cases := g.newGauge("cases", "Cases, by how they ended.")
	for _, suite := range s.Suites {
		for _, status := range statuses {
			cases.add(labelsOf("suite", suite).with("status", string(status)), float64(s.Cases(suite, status)))
		}
	}
}

func (g *gaugeSet) addFindings(findings []record.Finding) {
	byLevel := map[record.Level]int{}
	// byPlace and placeLabels are keyed by labelSet.key.
	byPlace := map[string]int{}
	placeLabels := map[string]labelSet{}
	for _, f := range failuresFirst(findings) {
		byLevel[f.Level]++
		places := f.At
		if len(places) == 0 {
			places = []record.Place{{}} // one series, with no host or device
		}
		for _, at := range places {
			if len(byPlace) == maxSeries {
				break
			}
			labels := labelsOf("level", string(f.Level)).with("kind", f.Kind).withPlace(at)
			key := labels.key()
			byPlace[key]++
			placeLabels[key] = labels
		}
	}
	levels := g.newGauge("findings", "Findings, by level.")
	for _, level := range []record.Level{record.Fail, record.Warn} {
		levels.add(labelsOf("level", string(level)), float64(byLevel[level]))
	}
	blamed := g.newGauge("blamed", "Findings, by kind and by the place that they name.")
	for _, key := range slices.Sorted(maps.Keys(byPlace)) {
		blamed.add(placeLabels[key], float64(byPlace[key]))
	}
}

func (g *gaugeSet) addHosts(s *overview) {
	healthy := g.newGauge("host_healthy", "1 for a host whose state is passed or warned.")
	states := g.newGauge("host_state", "1 for the state that a host is in, and 0 for the others.")
	for _, host := range s.hostNames() {
		actual := s.hosts[host].State
		healthy.add(labelsOf("host", host), oneIf(actual.Healthy()))
		for _, state := range judge.HostStates {
			states.add(labelsOf("host", host).with("state", state.String()), oneIf(state == actual))
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
