package render

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"ridgeline/internal/record"
	"ridgeline/internal/render/encode"
)

// mostGenericColumns bounds the params, and the metrics, that get a column each. The rest share one.
const mostGenericColumns = 100

// genericSheet is for a suite that has none of its own. The prefixes keep a param and a metric of one name apart.
func genericSheet(suite string, runs []record.Run) encode.Sheet {
	params, metrics := map[string]bool{}, map[string]bool{}
	for _, run := range runs {
		for i := range run.Records {
			if r := &run.Records[i]; r.Suite == suite {
				noteNames(params, r.Params)
				noteNames(metrics, r.Metrics)
			}
		}
	}
	columns := []encode.Column{
		csvCase,
		csvImpl,
		csvMachine,
		csvDevice,
		csvPeerHost,
		csvPeerDevice,
	}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		columns = append(columns, encode.Param(name).Named("params."+name))
	}
	for _, name := range slices.Sorted(maps.Keys(metrics)) {
		columns = append(columns, encode.Metric(name).Named("metrics."+name))
	}
	if max(len(params), len(metrics)) == mostGenericColumns {
		columns = append(columns, encode.Text("others", func(r *record.Record) string { return otherValues(r, params, metrics) }))
	}
	return encode.Sheet{Suite: suite, Columns: append(columns, csvStatus, csvVariant, csvLabels, csvReason)}
}

func noteNames[V any](names map[string]bool, values map[string]V) {
	for name := range values {
		if !names[name] && len(names) < mostGenericColumns {
			// In order, so that the same names make the cut every time.
			for _, name := range slices.Sorted(maps.Keys(values)) {
				if len(names) < mostGenericColumns {
					names[name] = true
				}
			}
			return
		}
	}
}

func otherValues(r *record.Record, params, metrics map[string]bool) string {
	var pairs []string
	for name := range r.Params {
		if !params[name] {
			pairs = append(pairs, "params."+name+"="+r.Params.Text(name))
		}
	}
	for name, value := range r.Metrics {
		if !metrics[name] && r.Status == record.OK {
			pairs = append(pairs, "metrics."+name+"="+strconv.FormatFloat(value, 'g', 10, 64))
		}
	}
	slices.Sort(pairs)
	return strings.Join(pairs, " ")
}
