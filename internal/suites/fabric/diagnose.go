package fabric

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"ridgeline/internal/format/perftest"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/endpoint"
)

// This file turns the output of a trial, which is one test on one link, into metrics or into the reason why it failed.

// A Fault is why a trial gave no result.
type Fault struct {
	Problem, Remedy string
	// OnLink says that it is evidence against the link, and not against the set-up. Hung says that the test got no answer, and Wrong
	// that data was corrupted.
	OnLink, Hung, Wrong bool
	// NoAnswer says that two ports of one node did not reach each other, which may be by design.
	NoAnswer bool
}

// A trialOutput is what the server and the client of a trial returned.
type trialOutput struct {
	Trial
	server, client endpoint.Result
	port           int
	// workerErr is set if a worker, or its node, was lost.
	workerErr error
}

// A side is the output of one end of a trial.
type side struct {
	endpoint.Result
	at   record.Place
	role string
}

func (e trialOutput) bothSides() []side {
	server, client := e.serverAndClient()
	return []side{{Result: e.server, at: server.Place, role: "server"}, {Result: e.client, at: client.Place, role: "client"}}
}

// outcome turns the two sides' output into metrics or a fault.
func (e trialOutput) outcome(b PairBatch) Outcome {
	o := Outcome{FromCounters: e.client.Counters, ToCounters: e.server.Counters, Fault: e.fault(b)}
	if e.serverSends() {
		o.FromCounters, o.ToCounters = o.ToCounters, o.FromCounters
	}
	if o.Fault == nil {
		o.Metrics, o.Fault = b.engine.metrics(e)
		o.Warnings = stallWarning(e.Point, o.Metrics)
	}
	return o
}

// fault returns why the trial failed, or nil. Each check looks at both sides before the next is tried, and their order puts a
// cause before its effects on the other side.
func (e trialOutput) fault(b PairBatch) *Fault {
	if e.workerErr != nil {
		return &Fault{Problem: e.workerErr.Error(), Remedy: "Check that the node is up, and look in logs/workers.log."}
	}
	checks := []func(side) *Fault{
		e.portInUse,
		e.dataCorrupted,
		e.processKilled,
		e.portWentDown,
		func(s side) *Fault { return e.diagnosed(s, false) },
		func(s side) *Fault { return e.timedOut(s, b.Deadline) },
		func(s side) *Fault { return b.engine.diagnose(e, s) },
		e.unknownFailure,
		func(s side) *Fault { return e.diagnosed(s, true) },
	}
	for _, check := range checks {
		for _, s := range e.bothSides() {
			if f := check(s); f != nil {
				return f
			}
		}
	}
	return nil
}

func (e trialOutput) portInUse(s side) *Fault {
	if !s.PortTaken {
		return nil
	}
	return &Fault{
		Problem: fmt.Sprintf("port %d is in use on %s", e.port, s.at.Host),
		Remedy:  "End what listens there (ss -ltnp names it), or choose another with port_no, or the fabric command's --port.",
	}
}

func (trialOutput) dataCorrupted(s side) *Fault {
	if !s.Corrupt {
		return nil
	}
	return &Fault{Problem: fmt.Sprintf("on %v, %s", s.at, s.Failure), Wrong: true}
}

// processKilled reports a side that a signal ended. If that side first printed a known error, it returns nil, and diagnosed reports
// the error instead.
func (e trialOutput) processKilled(s side) *Fault {
	diagnosis, known := perftest.Diagnose(s.Stdout + "\n" + s.Stderr)
	if !s.Killed || known && !diagnosis.Secondary && !diagnosis.Death {
		return nil
	}
	if s.Crashed {
		return &Fault{
			Problem: fmt.Sprintf("the %s %s on %v crashed (%s)", e.Test, s.role, s.at, s.Failure),
			Remedy:  e.readLogRemedy() + " Try a later perftest, or --engine verbs.",
		}
	}
	return &Fault{
		Problem: fmt.Sprintf("the %s %s on %v was killed (%s)", e.Test, s.role, s.at, s.Failure),
		Remedy:  "Look for who ended it: the kernel's OOM killer, the scheduler, or another user's clean-up.",
	}
}

// portWentDown reports a port that is no longer active. It applies even to a side that ended cleanly, since a test whose link goes
// down can still print a low result.
func (trialOutput) portWentDown(s side) *Fault {
	if s.WentDown == "" {
		return nil
	}
	return &Fault{
		Problem: fmt.Sprintf("%v is no longer active: it is %s", s.at, s.WentDown),
		Remedy:  "Check its cable, its switch port and its interface.",
		OnLink:  true,
	}
}

func (e trialOutput) timedOut(s side, deadline time.Duration) *Fault {
	if !s.TimedOut {
		return nil
	}
	return &Fault{
		Problem: fmt.Sprintf("the %s %s on %v hung, and was ended at its deadline of %v", e.Test, s.role, s.at, deadline),
		Remedy: "Check that this rail passes traffic: its route, MTU, VLAN and switch port. " +
			"If the test is only slow, --timeout allows longer.",
		OnLink: true,
		Hung:   true,
	}
}

// unknownFailure quotes the last line of a side that failed with no message that we know.
func (e trialOutput) unknownFailure(s side) *Fault {
	_, known := perftest.Diagnose(s.Stdout + "\n" + s.Stderr)
	if s.Failure == "" || s.Cancelled || known {
		return nil
	}
	return &Fault{Problem: e.failure(s, s.LastLine()), Remedy: e.readLogRemedy()}
}

// diagnosed explains a failure by a known perftest message. With secondary it takes only the messages that follow from the other
// side's end, and without it only those that name a cause.
func (e trialOutput) diagnosed(s side, secondary bool) *Fault {
	diagnosis, known := perftest.Diagnose(s.Stdout + "\n" + s.Stderr)
	if s.Failure == "" || !known || diagnosis.Secondary != secondary {
		return nil
	}
	return &Fault{
		Problem: e.failure(s, fmt.Sprintf("%s (%q)", diagnosis.Cause, diagnosis.Quote)),
		Remedy:  sentence(diagnosis.Fix),
		OnLink:  diagnosis.OnLink,
	}
}

// failure describes a side's failure, and says so if it had printed a result first.
func (e trialOutput) failure(s side, why string) string {
	how := s.Failure
	if output, err := perftest.Parse(s.Stdout); err == nil && len(output.Rows) > 0 {
		how += ", after a result row that is not used"
	}
	return fmt.Sprintf("the %s %s on %v failed (%s): %s", e.Test, s.role, s.at, how, why)
}

// sentence capitalizes the text and ends it with a full stop.
func sentence(text string) string {
	if text == "" {
		return ""
	}
	return strings.ToUpper(text[:1]) + strings.TrimSuffix(text[1:], ".") + "."
}

// readLogRemedy points to the file that has the trial's raw output.
func (e trialOutput) readLogRemedy() string {
	return "Read both sides' output in " + record.LinkLog(e.From.Place, e.To.Place) + "."
}

// transcript returns both sides' raw output, as a vendor would ask for it.
func (e trialOutput) transcript(heading string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "======== %s\n", heading)
	if e.workerErr != nil {
		fmt.Fprintln(&text, e.workerErr)
	}
	for _, s := range e.bothSides() {
		fmt.Fprintf(&text, "==== %s on %s, for %.3f s: %s\n", s.role, s.at.Host, s.Took.Seconds(), cmp.Or(s.Command, "not started"))
		for _, part := range [][2]string{{"stdout", s.Stdout}, {"stderr", s.Stderr}, {"counters that rose", s.Counters}, {"failed", s.Failure}} {
			if part[1] != "" {
				fmt.Fprintf(&text, "== %s\n%s\n", part[0], strings.TrimSuffix(part[1], "\n"))
			}
		}
	}
	return text.String()
}
