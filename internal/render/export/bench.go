package export

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"golang.org/x/perf/benchfmt"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/render"
)

// benchConfig holds nothing that differs between runs, since benchstat would put such runs in separate tables.
var benchConfig = []benchfmt.Config{{Key: "pkg", Value: []byte("ridgeline"), File: true}}

// Bench writes a line of Go's benchmark format for each measurement. benchstat takes lines of one name as samples.
func Bench(w io.Writer, in render.Input) error {
	// A bufio.Writer keeps its first error for Flush.
	out := bufio.NewWriter(w)
	writer := benchfmt.NewWriter(out)
	for _, q := range []*quantity{latency, compute, busBandwidth} {
		_ = writer.Write(unitMetadata(q))
	}
	hosts := overviewOf(in).hostNames()
	if len(hosts) == 1 {
		fmt.Fprintf(out, "# host %s\n", human.Printable(hosts[0]))
	}
	for _, run := range in.Runs {
		eachMeasurement(in.Suites, run, func(r measurement) {
			if result := benchResult(r, len(hosts) > 1); len(result.Values) > 0 {
				_ = writer.Write(result)
			}
		})
	}
	return out.Flush()
}

// unitMetadata tells benchstat which way is better, for a unit that it does not know.
func unitMetadata(q *quantity) *benchfmt.UnitMetadata {
	better := "lower"
	if q.isRate {
		better = "higher"
	}
	return &benchfmt.UnitMetadata{UnitMetadataKey: benchfmt.UnitMetadataKey{Key: "better"}, OrigUnit: q.unit, Value: better}
}

// benchResult converts a record. The result has no values if the record has no metric to export.
func benchResult(r measurement, withHosts bool) *benchfmt.Result {
	result := &benchfmt.Result{
		Config: benchConfig,
		Name:   benchfmt.Name(benchName(r, withHosts)),
		Iters:  int(min(max(r.Metrics[record.Samples], 1), 1e9)),
	}
	eachValue(r, func(f metricUnit, value float64) {
		unit := f.unit
		if f.quantity == unknown {
			unit = escapeBenchText(f.metric)
		}
		result.Values = append(result.Values, benchfmt.Value{Value: roundToTenDigits(value * f.perBase), Unit: unit})
	})
	return result
}

// benchName returns a name such as Suite/case=gemm/size=64/device=cpu/impl=tuned.
// Without hosts in them, the names of two machines match, and benchstat can compare them.
func benchName(r measurement, withHosts bool) string {
	var name strings.Builder
	add := func(key, value string) {
		if value != "" {
			name.WriteString("/" + escapeBenchText(key) + "=" + escapeBenchText(value))
		}
	}
	addPlace := func(prefix string, at record.Place) {
		if withHosts {
			add(prefix+"host", at.Host)
		}
		add(prefix+"device", at.Device)
	}
	if suite := escapeBenchText(r.Suite); suite != "" {
		name.WriteString(strings.ToUpper(suite[:1]) + suite[1:])
	}
	add("case", r.Case)
	for _, param := range paramNames(r) {
		add(param, r.Params.Text(param))
	}
	add("labels", strings.Join(r.Labels, ","))
	nodes, _ := r.Params.Int(record.ParamNodes)
	switch {
	case r.Peer != nil:
		addPlace("", r.At)
		addPlace("peer_", *r.Peer)
	case nodes <= 1: // a group of nodes is not named by its first rank, which the next job may have elsewhere
		addPlace("", r.At)
	}
	name.WriteString("/impl=" + escapeProcsSuffix(escapeBenchText(r.Impl)))
	return name.String()
}

// maxBenchTextBytes bounds each part of a name, which keeps a line within what benchstat reads.
const maxBenchTextBytes = 512

// escapeBenchText escapes, as in a URL, whatever could end a name or a part of one.
func escapeBenchText(text string) string {
	var escaped []byte
	for _, c := range []byte(text[:min(len(text), maxBenchTextBytes)]) {
		isVisibleASCII := c > ' ' && c <= '~'
		if isVisibleASCII && c != '/' && c != '=' && c != '%' {
			escaped = append(escaped, c)
		} else {
			escaped = fmt.Appendf(escaped, "%%%02X", c)
		}
	}
	return string(escaped)
}

// escapeProcsSuffix escapes the dash of a name that ends as in "-2", which benchstat would read as GOMAXPROCS=2.
func escapeProcsSuffix(name string) string {
	stem, endsInDash := strings.CutSuffix(strings.TrimRight(name, "0123456789"), "-")
	if !endsInDash {
		return name
	}
	return stem + "%2D" + name[len(stem)+1:]
}
