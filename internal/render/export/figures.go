package export

import (
	"math"
	"slices"

	"ridgeline/internal/record"
)

// A figure is a metric whose meaning is known. Its scale turns it into base units.
type figure struct {
	metric string
	scale  float64
	*quantity
}

// A quantity has a name in Prometheus, and a unit in benchmarks, of which so many make a base unit.
type quantity struct {
	family, help string
	isRate       bool
	unit         string
	perBase      float64
}

var (
	duration     = &quantity{"time_seconds", "The time of one call.", false, "ns/op", 1e9}
	latency      = &quantity{"latency_seconds", "The latency of a memory or a link.", false, "latency-ns", 1e9}
	compute      = &quantity{"compute_flop_per_second", "The rate of arithmetic.", true, "FLOP/s", 1}
	bandwidth    = &quantity{"bandwidth_bytes_per_second", "The rate of a memory, a link or an exchange.", true, "MB/s", 1e-6}
	busBandwidth = &quantity{"bus_bandwidth_bytes_per_second", "A collective's bus bandwidth.", true, "bus-MB/s", 1e-6}
	// unknown stands for the other metrics of a suite that this release does not know.
	unknown = &quantity{family: "value", help: "A metric of an unknown suite, in the unit that its name gives.", perBase: 1}
)

var figures = []figure{
	{record.TimeUS, 1e-6, duration},
	{record.LatencyNS, 1e-9, latency}, {record.LatencyAvg, 1e-6, latency},
	{record.GFLOPs, 1e9, compute},
	{record.GBytes, 1e9, bandwidth}, {record.AlgBW, 1e9, bandwidth}, {record.GBits, 1e9 / 8, bandwidth},
	{record.BusBW, 1e9, busBandwidth},
}

// eachFigure gives a record's figures in base units, one of each known quantity at most.
func eachFigure(r *record.Record, use func(f figure, value float64)) {
	var last *quantity
	offer := func(f figure) {
		if value, measured := r.Metrics[f.metric]; measured && (f.quantity != last || last == unknown) && math.Abs(value*f.scale) < 1e299 {
			last = f.quantity
			use(f, value*f.scale)
		}
	}
	for _, f := range figures {
		offer(f)
	}
	if slices.Contains(record.Stages, r.Suite) {
		return
	}
	for _, name := range sortedNames(nil, r.Metrics) {
		if name != "" && !slices.ContainsFunc(figures, func(f figure) bool { return f.metric == name }) {
			offer(figure{name, 1, unknown})
		}
	}
}

// eachMeasurement leaves out a burn-in's windows, and the retests and parts that follow up a fault: two runs never have the same ones.
func eachMeasurement(run record.Run, use func(*record.Record)) {
	screening := record.FirstAttempt(run.Records)
	for i := range run.Records {
		r := &run.Records[i]
		followsUp := r.OnLink() && r.Attempt > screening || r.Suite == record.Collective && r.Round > 0 && !r.Imported()
		if r.Status == record.OK && !followsUp && !r.IsWindow() && r.Invalid() == "" {
			use(r)
		}
	}
}

// paramNames reuses room. How long a load lasted, and with what data, changes no rate, and would keep two runs from matching.
func paramNames(room []string, r *record.Record) []string {
	return slices.DeleteFunc(sortedNames(room, r.Params), func(name string) bool {
		return (name == record.ParamSeconds || name == record.ParamSeed) && slices.Contains(record.Stages, r.Suite)
	})
}

func sortedNames[V any](room []string, values map[string]V) []string {
	names := room[:0]
	for name := range values {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}
