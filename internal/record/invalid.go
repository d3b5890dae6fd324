package record

import (
	"fmt"
	"slices"
)

// measurements are the metrics of which a good record has at least one.
var measurements = []string{TimeUS, CPUTimeUS, GFLOPs, GBytes, AlgBW, BusBW, LatencyNS, GBits, LatencyAvg}

// derived pairs a measurement with a metric that it must come with: a rate with its work, and a time with its samples.
var derived = [][2]string{{GFLOPs, FLOPs}, {GBytes, Bytes}, {BusBW, BusFactor}, {TimeUS, Samples}}

// Invalid says why a record that is marked ok cannot be believed, or is "".
func (r *Record) Invalid() string {
	switch {
	case r.Status != OK:
		return ""
	case r.OnLink():
		return r.Impossible()
	case r.Suite == Distance && r.Case == Crossover, r.Suite == BurnIn && r.Case == Settle:
		return "" // they sum up other records
	}
	measured := false
	for _, name := range measurements {
		value, present := r.Metrics[name]
		if present && !(value > 0) && !(value == 0 && r.mayBeZero(name)) {
			return fmt.Sprintf("%s is %g", name, value)
		}
		measured = measured || present
	}
	// A suite that we do not know has metrics of its own.
	if !measured && (len(r.Metrics) == 0 || slices.Contains(Stages, r.Suite)) {
		return "it has no measurement"
	}
	for _, pair := range derived {
		_, present := r.Metrics[pair[0]]
		if !present && r.Metrics[pair[1]] > 0 && !r.Imported() {
			return pair[0] + " is absent"
		}
	}
	return ""
}

// mayBeZero is true of a rate of no work, as for an empty matrix, and of one that a log has rounded.
func (r *Record) mayBeZero(metric string) bool {
	isZero := func(name string) bool {
		value, present := r.Metrics[name]
		return present && value == 0
	}
	switch metric {
	case GFLOPs:
		return isZero(FLOPs)
	case GBytes:
		return isZero(Bytes) || r.Imported()
	case AlgBW, BusBW:
		return r.Imported()
	case TimeUS, CPUTimeUS:
		// A collective of one rank, or of no bytes, may return at once.
		return r.Suite == Collective && (r.Params.Text(ParamRanks) == "1" || r.Params.Text(ParamBytes) == "0")
	}
	return false
}
