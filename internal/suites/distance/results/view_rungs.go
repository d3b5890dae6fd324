package results

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// rungs are a level's: one for each kind of host memory, or, the widest first, for each route or NUMA node.
func (k kin) rungs(index int, level string) (rungs []*rung) {
	groups := partition.By(k.of(level), func(r record.Record) [3]string {
		return [3]string{r.Params.Text(record.ParamMemory), routeText(r), r.Params.Text(record.ParamMemoryNode)}
	})
	for _, all := range groups {
		// A median never mixes labels, so a busy node counts only where every one was.
		like := all
		if slices.ContainsFunc(all, func(o record.Record) bool { return !slices.Equal(o.Labels, all[0].Labels) }) {
			like = slices.MinFunc(partition.By(all, view.LabelTags), func(a, b []record.Record) int {
				return cmp.Or(cmp.Compare(len(a[0].Labels), len(b[0].Labels)), cmp.Compare(len(b), len(a)))
			})
		}
		first := like[0]
		r := &rung{
			name: human.Join(", ", view.Capitalised(stepName(first)), routeText(first)), memory: first.Params.Text(record.ParamMemory), kin: index, labels: first.Labels,
			seconds: view.MetricSpan(like, record.LatencyNS, 1e-9), bandwidth: view.MetricSpan(like, record.GBytes, 1e9),
			unsettled: slices.ContainsFunc(like, view.Unsettled), basis: "a copy of 4 bytes" + view.Around("; copies of ", bytesParam(first, record.ParamBytes), ""),
		}
		if !isLink(first) {
			r.name = k.side() + " " + stepName(first)
			r.basis = "one thread's load; reads by " + cmp.Or(view.ThreadsText(first), "all threads") + view.Around(" over ", bytesParam(first, record.ParamBytes), "")
		}
		if level == record.RemoteDRAM && len(groups) > 1 {
			r.name += view.Around(", node ", first.Params.Text(record.ParamMemoryNode), "")
		}
		if view.Threads(first) > 1 {
			r.alone = view.MetricSpan(like, record.OneThreadGBytes, 1e9).Median
		}
		if len(all) > 1 {
			r.among = k.origin(like)
			if first.Peer != nil {
				r.among = "medians of " + human.Plural(len(like), "pair")
			}
			if others := view.Filter(all, func(o record.Record) bool { return !slices.Equal(o.Labels, first.Labels) }); len(others) > 0 {
				r.among += fmt.Sprintf(", without %d marked %s", len(others), view.Tagged(view.AllLabels(others)))
			}
			if i := slices.IndexFunc(like, func(o record.Record) bool { return o.Metrics[record.GBytes]*1e9 == r.bandwidth.Low }); i >= 0 {
				r.slowest = view.Route(like[i])
			}
		}
		rungs = append(rungs, r)
	}
	if level == record.RemoteDRAM || level == record.DeviceToDevice {
		slices.SortStableFunc(rungs, func(a, b *rung) int { return cmp.Compare(b.bandwidth.Median, a.bandwidth.Median) })
	}
	return rungs
}

func isLink(r record.Record) bool {
	return r.Case == record.HostToDevice || r.Case == record.DeviceToHost || r.Case == record.DeviceToDevice
}
