package results

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	collective "ridgeline/internal/suites/collective/results"
	"ridgeline/internal/suites/fabric/results/links"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

// mostLatencyBytes is the largest message whose time is taken for a latency.
const mostLatencyBytes = 64 << 10

// addCollectives gives a rung to each size of group, from its all_reduce or else its first operation.
func (l *ladder) addCollectives(run record.Run, starts map[string]foothold) {
	calls := slices.DeleteFunc(view.RecordsOf(run, record.Collective), collective.IsNarrowing)
	sweeps := view.Filter(collective.Sweeps(calls), func(s collective.Sweep) bool { return len(s.Usual()) > 0 })
	count := func(s collective.Sweep, name string) int64 { return view.IntParam(s[0], name) }
	slices.SortStableFunc(sweeps, func(a, b collective.Sweep) int {
		return cmp.Or(cmp.Compare(count(a, record.ParamNodes), count(b, record.ParamNodes)), cmp.Compare(count(a, record.ParamRanks), count(b, record.ParamRanks)))
	})
	last := map[string]*rung{}
	for _, like := range partition.By(sweeps, func(s collective.Sweep) string { return view.DeviceClass(s[0]) + collective.Setting(s[0]) }) {
		chosen := like[max(slices.IndexFunc(like, func(s collective.Sweep) bool { return s[0].Case == "all_reduce" }), 0)][0]
		r := collectiveRung(view.Filter(like, func(s collective.Sweep) bool {
			return s[0].Case == chosen.Case && s[0].Params.Text("dtype") == chosen.Params.Text("dtype") && s[0].Params.Text("op") == chosen.Params.Text("op")
		}))
		from := cmp.Or(last[view.DeviceClass(chosen)], starts[view.DeviceClass(chosen)].peers)
		if from != nil && count(like[0], record.ParamNodes) <= 1 {
			r.kin = from.kin
		}
		last[view.DeviceClass(chosen)] = l.add(r, from)
	}
}

// collectiveRung takes like groups' sweeps.
func collectiveRung(sweeps []collective.Sweep) *rung {
	var smallest, best []record.Record
	for _, s := range sweeps {
		best = append(best, slices.MaxFunc(s.Usual(), func(a, b record.Record) int { return cmp.Compare(a.Metrics[record.BusBW], b.Metrics[record.BusBW]) }))
		if r := slices.MinFunc(s.Usual(), func(a, b record.Record) int {
			return cmp.Compare(collective.MessageBytes(a), collective.MessageBytes(b))
		}); collective.MessageBytes(r) <= mostLatencyBytes {
			smallest = append(smallest, r)
		}
	}
	first := best[0]
	ranks, _ := first.Params.Int(record.ParamRanks)
	r := &rung{
		name: first.Case + ", " + human.Plural(ranks, view.DeviceClass(first)+" rank"), kin: betweenNodes, labels: first.Labels,
		seconds: view.MetricSpan(smallest, record.TimeUS, 1e-6), bandwidth: view.MetricSpan(best, record.BusBW, 1e9),
		unsettled: slices.ContainsFunc(best, view.Unsettled), basis: "bus bandwidth at " + human.Bytes(collective.MessageBytes(first)),
	}
	if nodes, _ := first.Params.Int(record.ParamNodes); nodes > 1 {
		r.name += " on " + human.Plural(nodes, "node")
	}
	if len(smallest) > 0 {
		r.basis = "a call of " + human.Bytes(collective.MessageBytes(smallest[0])) + "; " + r.basis
	}
	if len(sweeps) > 1 {
		r.among = fmt.Sprintf("medians of %d groups", len(sweeps))
	}
	return r
}

// addFabric gives one rung to RDMA and one to TCP, from the medians of the links as they were screened.
func (l *ladder) addFabric(run record.Run, fabric *links.Fleet, starts map[string]foothold) {
	points := view.Filter(fabric.Screened, func(s *links.Screening) bool { return oneWay(s).Median > 0 })
	overTCP := func(s *links.Screening) bool { return strings.HasPrefix(s.Test, "tcp") }
	for _, points := range partition.By(points, overTCP) {
		r := &rung{name: map[bool]string{true: "Node to node, TCP", false: "Node to node, RDMA"}[overTCP(points[0])], kin: betweenNodes, among: "medians of the links"}
		from, used := starts["CPU"].memory, []*links.Screening{}
		if delays := view.Filter(points, func(s *links.Screening) bool { return s.Latency() && s.Bytes <= mostLatencyBytes }); len(delays) > 0 {
			s := slices.MinFunc(delays, func(a, b *links.Screening) int {
				return cmp.Or(cmp.Compare(a.Bytes, b.Bytes), cmp.Compare(oneWay(a).Median, oneWay(b).Median))
			})
			r.seconds, r.basis, used = oneWay(s), fmt.Sprintf("half a round trip of %s by %s", human.Bytes(float64(s.Bytes)), s.Test), append(used, s)
		}
		if rates := view.Filter(points, func(s *links.Screening) bool { return !s.Latency() }); len(rates) > 0 {
			s := slices.MaxFunc(rates, func(a, b *links.Screening) int { return cmp.Compare(oneWay(a).Median, oneWay(b).Median) })
			r.bandwidth, r.basis, used = oneWay(s), human.Join("; ", r.basis, fmt.Sprintf("one port, one way, at %s by %s", human.Bytes(float64(s.Bytes)), s.Test)), append(used, s)
			if s.OnGPU() {
				from = cmp.Or(starts["GPU"].memory, from)
			}
		}
		var measured []record.Record
		for _, s := range used {
			measured = append(measured, run.Records[s.Steps[0].Links[0].Index])
		}
		r.labels = view.AllLabels(measured)
		l.add(r, from)
	}
}

// oneWay is in seconds, or in bytes a second. A read's latency is a whole round trip, and a bidirectional rate the sum of two.
func oneWay(s *links.Screening) chart.Span {
	unit := 1e9 / 8
	if s.Latency() {
		unit = 1e-6
	}
	if s.Test == "ib_read_lat" || s.Bidirectional && !s.Latency() {
		unit /= 2
	}
	all := s.Spread()
	span := chart.Span{Median: all.Median * unit, Low: all.Min * unit, High: all.Max * unit}
	if !chart.Plottable(span.Low) || !chart.Plottable(span.High) {
		return chart.Span{}
	}
	return span
}
