package judge

import (
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
)

func describeDistance(r record.Record) string {
	words := []string{r.Case, r.Params.Text(record.ParamKernel), r.Params.Text(record.ParamMemory)}
	if r.Peer != nil {
		words = []string{r.At.Device, "to", r.Peer.Device}
	}
	for _, name := range []string{record.ParamSize, record.ParamStrideBytes, record.ParamWays, record.ParamMemoryNode} {
		if value := r.Params.Text(name); value != "" {
			words = append(words, name+"="+value)
		}
	}
	if bytes, known := r.Params.Int(record.ParamBytes); known && r.Case == record.LatencyCurve {
		words = append(words, human.Bytes(float64(bytes)))
	}
	return human.Join(" ", words...)
}

// distance gives a command to run on the record's host.
func (c *commandLine) distance(r record.Record) {
	if r.Peer != nil {
		r.At.Device += "," + r.Peer.Device
	}
	c.flag("device", r.At.Device)
}

func distanceFindings(run record.Run) []record.Finding {
	var busy []record.Record
	var pairs []*record.Record
	for i := range run.Records {
		r := &run.Records[i]
		if r.Suite != record.Distance || r.Status != record.OK {
			continue
		}
		if r.Details[record.DetailBusy] != "" {
			busy = append(busy, *r)
		}
		if r.Case == record.DeviceToDevice && r.Peer != nil && r.Metrics[record.GBytes] > 0 {
			pairs = append(pairs, r)
		}
	}
	models := run.Models()
	copies := hostCopies(run, models)
	run.Records = busy
	return slices.Concat(hostCopyFindings(run, copies), pairFindings(run, models, copies, pairs), crowded.apply(run))
}

const crowdedRemedy = "Stop the other work, and measure again. nvidia-smi and top show what is running."

// crowded is of a CPU, which always has other users. A busy GPU's records are errors.
var crowded = rule{
	level: record.Warn, kind: "busy",
	objection: func(r *record.Record) string { return r.Details[record.DetailBusy] },
	summary:   "was busy with someone else's work, so its latencies and bandwidths may be off",
	remedy:    crowdedRemedy,
}

func hadNeighbours(r *record.Record) bool { return r.Details[record.DetailNeighbours] != "" }

// asBusyLink keeps a slow link from being blamed on the hardware, where another process may have been copying too.
func asBusyLink(f record.Finding) record.Finding {
	f.Level, f.Incomplete = record.Warn, true
	f.Kind, f.Remedy = "busy", crowdedRemedy
	f.Summary = fmt.Sprintf("%v had a slow link that another process may have been using, so its rate could not be judged", f.At[0])
	return f
}

// asNoisyLink keeps a slow link from being blamed on the hardware, where its interval reaches an acceptable rate.
func asNoisyLink(f record.Finding) record.Finding {
	f = asBusyLink(f)
	f.Summary = fmt.Sprintf("%v had a slow link whose rate varied too much to be judged", f.At[0])
	return f
}

// bestRate is the top of the interval of a copy's GB/s.
func bestRate(r *record.Record) float64 {
	rate, median, low := r.Metrics[record.GBytes], r.Metrics[record.TimeUS], r.Metrics[record.TimeUSLow]
	if low > 0 && low < median {
		return rate * median / low
	}
	return rate
}
