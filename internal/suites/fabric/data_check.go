package fabric

import (
	"context"
	"time"

	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/endpoint"
	"ridgeline/internal/suites/fabric/results"
	"ridgeline/internal/suites/fabric/verbs"
)

// perftest does not check the data that it moves. So after its first result on a link, the verbs engine runs a data check: it sends
// data both ways, on the same ports and kind of memory, and verifies all of it. The check ends when the receive buffers are full, or
// at dataCheckDuration.
const (
	dataCheckBytes    = 64 << 10
	dataCheckDuration = 200 * time.Millisecond
)

// A checkedLink identifies a link for the data check, whichever way its trial runs.
type checkedLink struct {
	hangID
	fromHost bool
}

func (t Trial) checkedLink() checkedLink {
	t.Test = ""
	return checkedLink{hangID: t.hangID(), fromHost: t.FromHost}
}

// checkData checks the links that have a result and are yet to be checked. It fails the outcome of one that corrupts data,
// and labels those of any that could not be checked. It returns the check's own output for each trial, or nil.
func (r *Remote) checkData(ctx context.Context, b PairBatch, outcomes []Outcome) []*trialOutput {
	checks := make([]*trialOutput, len(b.Trials))
	var ends []*verbsEnd
	for i, t := range b.Trials {
		_, known := r.verified.Load(t.checkedLink())
		if !known && outcomes[i].Fault == nil && t.From.noDataCheck == nil && t.To.noDataCheck == nil {
			checks[i] = &trialOutput{Trial: t}
			server, client := t.dataCheckEnds()
			ends = append(ends, verbsEndsOf(checks[i], server, client)...)
		}
	}
	if ends != nil {
		// Other pairs may still be measuring.
		b.barrier.wait()
		r.connectLinks(ctx, b.Deadline, ends)
		r.callEnds(ctx, b.Deadline, endpoint.RunLinks, ends)
		// A GPU in exclusive mode must be free for the next perftest.
		r.closePorts(ctx, ends)
	}
	for i, t := range b.Trials {
		if checks[i] != nil {
			r.applyCheck(b, *checks[i], &outcomes[i])
		}
		if verified, _ := r.verified.Load(t.checkedLink()); verified != true && outcomes[i].Fault == nil {
			outcomes[i].Labels = append(outcomes[i].Labels, record.LabelUnverified)
		}
	}
	return checks
}

// applyCheck adds the result of a data check to the outcome of the perftest run before it. Only changed data counts against the link,
// since perftest has just shown that it carries traffic. A link that corrupts data is checked again after its next test.
func (r *Remote) applyCheck(b PairBatch, check trialOutput, o *Outcome) {
	b.engine = verbsEngine{}
	switch fault := check.fault(b); {
	case fault == nil:
		o.Metrics[results.VerifiedBytes] = float64(check.server.Verbs.Reading.Verified + check.client.Verbs.Reading.Verified)
		r.verified.Store(check.checkedLink(), true)
	case fault.Wrong:
		fault.Problem = "in the data check that followed, " + fault.Problem
		o.Fault = fault
	default:
		o.Warnings = append(o.Warnings, "its data was not verified: in the data check, "+fault.Problem)
		r.verified.Store(check.checkedLink(), false)
	}
}

// dataCheckEnds returns the two ends of a data check. It uses the first of write, read and send that both ports support.
func (t Trial) dataCheckEnds() (server, client endpoint.End) {
	from, to := t.From.capabilities, t.To.capabilities
	test := verbs.Test{Verb: verbs.Write, Bytes: dataCheckBytes, QPs: 1, Bidirectional: true, Duration: dataCheckDuration, DataCheck: true}
	if from.NoWrite || to.NoWrite {
		test.Verb = verbs.Read
	}
	if test.Verb == verbs.Read && (from.NoRead || to.NoRead) {
		test.Verb = verbs.Send
		test.Bytes = int(min(from.MTU, to.MTU))
	}
	layout := t.From.layout
	layout.TargetBytes = min(layout.TargetBytes, t.To.layout.TargetBytes)
	return t.verbsEnds(test, layout)
}
