package export

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/render"
)

// Prometheus writes gauges in the text format. They have no timestamps, which node_exporter's textfile collector refuses,
// and no label that names the run, which would start new series each time.
func Prometheus(w io.Writer, in render.Input) error {
	s, out := surveyOf(in), &gauges{Writer: bufio.NewWriterSize(w, 1<<16)}
	out.begin("verdict", "1 for the verdict, and 0 for the others.")
	for _, v := range []record.Verdict{record.Passed, record.Failed, record.Incomplete} {
		out.add(label(nil, "verdict", v.String()), truth(v == in.Verdict))
	}
	out.begin("narrowed", "1 where the run tested less than the machines have.")
	out.add(nil, truth(in.Scope() != ""))
	var latest time.Time
	for _, run := range in.Runs {
		if run.Manifest != nil && run.Manifest.Started.After(latest) {
			latest = run.Manifest.Started
		}
	}
	if out.begin("run_start_timestamp_seconds", "When the latest run began."); !latest.IsZero() {
		out.add(nil, float64(latest.Unix()))
	}
	out.begin("cases", "Cases, by how they ended.")
	for _, suite := range s.suites {
		for _, status := range statuses {
			out.add(label(label(nil, "suite", suite), "status", string(status)), float64(s.cases[outcome{suite, status}]))
		}
	}
	out.addFindings(in.Findings)

	hosts := s.hostNames()
	out.begin("host_healthy", "1 for a host whose state is passed or warned.")
	for _, host := range hosts {
		out.add(label(nil, "host", host), truth(s.hosts[host].State.Healthy()))
	}
	out.begin("host_state", "1 for the state that a host is in, and 0 for the others.")
	for _, host := range hosts {
		for _, state := range judge.HostStates {
			out.add(label(label(nil, "host", host), "state", state.String()), truth(s.hosts[host].State == state))
		}
	}
	out.addFigures(in.Runs)
	return out.Flush()
}

// gauges leaves errors to Flush.
type gauges struct {
	*bufio.Writer
	// help is written with the family's first series, if it has one.
	family, help string
}

func (g *gauges) begin(family, help string) { g.family, g.help = "ridgeline_"+family, help }

func (g *gauges) add(labels []byte, value float64) {
	if g.help != "" {
		fmt.Fprintf(g, "# HELP %s %s\n# TYPE %[1]s gauge\n", g.family, g.help)
	}
	if g.help = ""; len(labels) == 0 {
		fmt.Fprintf(g, "%s %.10g\n", g.family, value)
	} else {
		fmt.Fprintf(g, "%s{%s} %.10g\n", g.family, labels[1:], value)
	}
}

func (g *gauges) addFindings(findings []record.Finding) {
	levels, blamed := map[record.Level]int{}, map[string]int{}
	for _, f := range failuresFirst(findings) {
		levels[f.Level]++
		for i := range max(len(f.At), 1) {
			labels := label(label(nil, "level", string(f.Level)), "kind", f.Kind)
			if len(f.At) > 0 {
				labels = placeLabels(labels, f.At[i])
			}
			if len(blamed) < mostSeries {
				blamed[string(labels)]++
			}
		}
	}
	g.begin("findings", "Findings, by level.")
	for _, level := range []record.Level{record.Fail, record.Warn} {
		g.add(label(nil, "level", string(level)), float64(levels[level]))
	}
	g.begin("blamed", "Findings, by kind and by the place that they name.")
	for _, labels := range slices.Sorted(maps.Keys(blamed)) {
		g.add([]byte(labels), float64(blamed[labels]))
	}
}

func truth(is bool) float64 {
	if is {
		return 1
	}
	return 0
}

func placeLabels(labels []byte, at record.Place) []byte {
	return label(label(labels, "host", at.Host), "device", at.Device)
}

var inLabel = strings.NewReplacer(`\"`, `\"`, `\\`, `\\\\`, `\`, `\\`)

// label appends a comma and a label, unless it is empty. What is not printable is spelled as in Go, so that no two values become one.
func label(labels []byte, name, value string) []byte {
	if value == "" {
		return labels
	}
	labels = append(append(append(labels, ','), name...), '=')
	if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return append(labels, inLabel.Replace(strconv.QuoteToGraphic(value))...)
	}
	return append(append(append(labels, '"'), value...), '"')
}
