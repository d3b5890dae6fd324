package judge

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"ridgeline/internal/partition"
	"ridgeline/internal/result"
)

func describeBurnIn(r result.Record) string {
	if r.Case == result.Window {
		return fmt.Sprintf("burn-in %s, window %s", r.Load(), r.Params.Text(result.ParamWindow))
	}
	return "burn-in " + r.Case
}

// burnIn is the command for the record's host.
func (c *commandLine) burnIn(r result.Record) {
	c.text = "ridgeline run --suite " + result.BurnIn
	length, _ := time.ParseDuration(r.Params.Text(result.ParamSeconds) + "s")
	c.flag("burn-in", cmp.Or(length, 10*time.Minute).String())
	c.flag("device", r.At.Device)
}

// burnInFindings leaves corruption and slowdowns to the rules that hold for every suite.
func burnInFindings(run result.Run) (findings []result.Finding) {
	var loads, eventful []result.Record
	for i := range run.Records {
		if r := &run.Records[i]; r.Suite == result.BurnIn {
			if r.Case == r.Load() {
				loads = append(loads, *r)
			}
			if hasEvents(r) {
				eventful = append(eventful, *r)
			}
		}
	}
	for _, records := range partition.By(eventful, func(r result.Record) result.Place { return r.At }) {
		findings = append(findings, eventFinding(run, records))
	}
	run.Records = loads
	return slices.Concat(findings, busy.apply(run), laggards(run))
}

const busyRemedy = "Stop the other work, or take the node out of the scheduler, and burn it in again. nvidia-smi and top show what is running."

var busy = rule{
	level: result.Warn, kind: "busy",
	objection: func(r *result.Record) string { return r.Details[result.DetailBusy] },
	summary:   "was busy with someone else's work, so its speed was not judged",
	remedy:    busyRemedy,
}
