package results

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

func isExchange(r record.Record) bool { return r.Suite == record.MoE && r.Case != record.WholeDevice }

// The reference's names for its groups of columns, and ours for the baseline that it lacks.
const (
	dispatchCall = "Dispatch"
	combineCall  = "Combine"
	torchCall    = "Torch"
	nvshmemCall  = "NVSHMEM"
	ourDenseCall = "OurDense"
)

func callName(r record.Record) string {
	switch {
	case r.Case == record.Dispatch:
		return dispatchCall
	case r.Case == record.Combine:
		return combineCall
	case r.Case != record.AllToAll:
		return cmp.Or(r.Case, "Unnamed")
	}
	return denseName(r.Impl)
}

func denseName(impl string) string {
	known := map[string]string{"nccl": torchCall, "torch": torchCall, "nvshmem": nvshmemCall, view.ImplTuned: ourDenseCall}
	return cmp.Or(known[impl], impl, "Dense")
}

// An exchange is one configuration, and one row: at most one record of each call.
type exchange []record.Record

var shapeParams = []string{record.ParamExperts, record.ParamTopK, record.ParamTokens, record.ParamHidden}

func exchanges(records []record.Record) (all []exchange) {
	latest := map[string]int{}
	for _, r := range view.Filter(records, isExchange) {
		key := fmt.Sprintf("%q %q", r.At, view.ParamList(view.Without(r.Params, record.ParamTransport)))
		i, seen := latest[key]
		if !seen || all[i].call(callName(r)).Suite != "" {
			i, latest[key], all = len(all), len(all), append(all, nil)
		}
		all[i] = append(all[i], r)
	}
	return all
}

// call is the zero record where there is none.
func (e exchange) call(name string) record.Record {
	if i := slices.IndexFunc(e, func(r record.Record) bool { return callName(r) == name }); i >= 0 {
		return e[i]
	}
	return record.Record{}
}

func (e exchange) param(name string) string {
	return cmp.Or(e[0].Params.Text(name), view.NotApplicable)
}

func (e exchange) tokens() float64 { return float64(view.IntParam(e[0], record.ParamTokens)) }

// layer is the shape without the tokens.
func (e exchange) layer() string {
	return fmt.Sprintf("(%s, %s, %s)", e.param(record.ParamExperts), e.param(record.ParamTopK), e.param(record.ParamHidden))
}

// calls are the row's groups of columns. One that ended before its baselines still has their columns.
func (e exchange) calls() []string {
	names := []string{dispatchCall, combineCall}
	if view.OnCPU(e[0]) {
		names = append(names, ourDenseCall)
	} else if e.call(ourDenseCall).Suite == "" {
		names = append(names, torchCall, nvshmemCall)
	}
	return view.Distinct(append(names, view.Distinct(e, callName)...), func(name string) string { return name })
}

// A deployment is the configurations that share ranks, types and routing: one table under an EP line.
type deployment struct {
	title string
	rows  []exchange
}

// deploymentKey leaves out the baselines' labels, since one that is skipped may have none.
func (e exchange) deploymentKey() string {
	return fmt.Sprintf("%q %q %q %q", e[0].At, view.ParamList(view.Without(e[0].Params, shapeParams...)), e[0].Labels, e.calls())
}

func deployments(runs []record.Run) (all []deployment) {
	for _, run := range runs {
		for _, rows := range partition.By(exchanges(run.Records), exchange.deploymentKey) {
			d := deployment{human.Join(" ", "MoE at", rows[0].parallelism(" ", " and "), view.Around("over ", rows[0].transport(), "")), rows}
			if d.title = human.Join(" ", d.title, view.Tagged(d.labels())); view.SeveralRuns(runs) {
				d.title += " (" + run.Name + ")"
			}
			all = append(all, d)
		}
	}
	return all
}

func (d deployment) labels() []string { return view.AllLabels(slices.Concat(d.rows...)) }

// logicalBytes is known whether or not the call ran.
func logicalBytes(r record.Record) (float64, bool) {
	bytes, known := r.Metrics[record.Bytes]
	return bytes, known && bytes >= 0 && view.Finite(bytes)
}

func callTime(r record.Record) (us float64, known bool) {
	us, known = view.Metric(r, record.TimeUS)
	return us, known && us > 0
}

// callRate is in GB/s, and is worked out for a record that has only its time and bytes.
func callRate(r record.Record) (float64, bool) {
	if rate, stated := view.Metric(r, record.GBytes); stated {
		return rate, chart.Plottable(rate) || rate == 0
	}
	rate, known := view.Ratio(r, record.Bytes, record.TimeUS)
	return rate / 1e3, known && (chart.Plottable(rate) || rate == 0)
}
