package fabric

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"ridgeline/internal/format/perftest"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/station"
)

// A Fault is why a trial gave no figure.
type Fault struct {
	Problem, Remedy string
	// OnLink makes it evidence against the link. Hung says that it cost a deadline, and Wrong that data was corrupted.
	OnLink, Hung, Wrong bool
}

// An exchange is all that both ends of a trial had to say.
type exchange struct {
	Trial
	server, client station.Ending
	port           int
	// broken is the loss of a worker, or of its node.
	broken error
}

// A side is one end of an exchange.
type side struct {
	station.Ending
	at   record.Place
	role string
}

func (e exchange) bothSides() []side {
	server, client := e.sides()
	return []side{{e.server, server.Place, "server"}, {e.client, client.Place, "client"}}
}

func (e exchange) outcome(b Bout) Outcome {
	o := Outcome{FromCounters: e.client.Counters, ToCounters: e.server.Counters, Fault: e.fault(b)}
	if e.serverSends() {
		o.FromCounters, o.ToCounters = o.ToCounters, o.FromCounters
	}
	switch {
	case o.Fault != nil:
	case b.Engine == TCP:
		o.Metrics = e.tcpMetrics()
	default:
		o.Metrics, o.Fault = e.perftestMetrics()
	}
	return o
}

// suspicions are tried in order on both sides. What one side did to the other comes before what the other made of it.
var suspicions = []func(e exchange, b Bout, s side) *Fault{
	func(e exchange, _ Bout, s side) *Fault {
		return faultIf(s.PortTaken, Fault{Problem: fmt.Sprintf("port %d is in use on %s", e.port, s.at.Host),
			Remedy: "End what listens there (ss -ltnp names it), or choose another with port_no, or the fabric command's --port."})
	},
	func(_ exchange, _ Bout, s side) *Fault {
		return faultIf(s.Corrupt, Fault{Problem: fmt.Sprintf("on %v, %s", s.at, s.Failure), Wrong: true})
	},
	func(e exchange, _ Bout, s side) *Fault {
		return faultIf(s.Killed, Fault{Problem: fmt.Sprintf("the %s %s on %v was killed (%s)", e.Test, s.role, s.at, s.Failure),
			Remedy: "Look for who ended it: the kernel's OOM killer, the scheduler, another user's clean-up, or a crash in its log."})
	},
	// A test whose link goes down may well end cleanly, with a low figure.
	func(_ exchange, _ Bout, s side) *Fault {
		return faultIf(s.WentDown != "", Fault{Problem: fmt.Sprintf("%v is no longer active: it is %s", s.at, s.WentDown), OnLink: true,
			Remedy: "Check its cable, its switch port and its interface."})
	},
	func(e exchange, _ Bout, s side) *Fault { return e.diagnosed(s, false) },
	func(e exchange, b Bout, s side) *Fault {
		return faultIf(s.Overran, Fault{Problem: fmt.Sprintf("the %s %s on %v hung, and was ended at its deadline of %v", e.Test, s.role, s.at, b.Deadline), OnLink: true, Hung: true,
			Remedy: "Check that this rail passes traffic: its route, MTU, VLAN and switch port. If the test is only slow, --timeout allows longer."})
	},
	func(e exchange, b Bout, s side) *Fault {
		return faultIf(b.Engine == TCP && s.Failure != "" && !s.Dismissed, Fault{Problem: fmt.Sprintf("the %s %s on %v failed: %s", e.Test, s.role, s.at, s.Failure), OnLink: true,
			Remedy: "Check the route, MTU and firewall between the two. The fabric command's --port fixes the port, so that a firewall can allow it."})
	},
	func(e exchange, _ Bout, s side) *Fault {
		_, known := perftest.Diagnose(s.Stdout + "\n" + s.Stderr)
		return faultIf(s.Failure != "" && !s.Dismissed && !known, Fault{Problem: e.failure(s, s.LastWords()), Remedy: "Read both sides' output in " + record.LinkLog(e.From.Place, e.To.Place) + "."})
	},
	func(e exchange, _ Bout, s side) *Fault { return e.diagnosed(s, true) },
}

func faultIf(happened bool, f Fault) *Fault {
	if !happened {
		return nil
	}
	return &f
}

func (e exchange) fault(b Bout) *Fault {
	if e.broken != nil {
		return &Fault{Problem: e.broken.Error(), Remedy: "Check that the node is up, and look in logs/workers.log."}
	}
	for _, suspect := range suspicions {
		for _, s := range e.bothSides() {
			if f := suspect(e, b, s); f != nil {
				return f
			}
		}
	}
	return nil
}

// diagnosed takes either a message that tells the cause, or one that only echoes the other side's end.
func (e exchange) diagnosed(s side, echo bool) *Fault {
	trouble, known := perftest.Diagnose(s.Stdout + "\n" + s.Stderr)
	return faultIf(s.Failure != "" && known && trouble.Echo == echo,
		Fault{Problem: e.failure(s, fmt.Sprintf("%s (%q)", trouble.Cause, trouble.Quote)), Remedy: sentence(trouble.Fix), OnLink: trouble.OnLink})
}

func (e exchange) failure(s side, why string) string {
	how := s.Failure
	if output, err := perftest.Parse(s.Stdout); err == nil && len(output.Rows) > 0 {
		how += ", after a result row that is not used"
	}
	return fmt.Sprintf("the %s %s on %v failed (%s): %s", e.Test, s.role, s.at, how, why)
}

func sentence(text string) string {
	if text == "" {
		return ""
	}
	return strings.ToUpper(text[:1]) + strings.TrimSuffix(text[1:], ".") + "."
}

// perftestMetrics are the client's, which prints a table in every test.
func (e exchange) perftestMetrics() (map[string]float64, *Fault) {
	output, err := perftest.Parse(e.client.Stdout)
	var row perftest.Row
	if err == nil {
		row, err = output.Row(e.Bytes)
	}
	if err == nil {
		return row.Metrics, nil
	}
	// A link that carries nothing gives a row of zeros.
	refused, hasRow := errors.AsType[perftest.RowError](err)
	return nil, &Fault{Problem: fmt.Sprintf("%s ended cleanly, but %v", e.Test, err), OnLink: hasRow && !refused.Cut && !e.latency(),
		Remedy: "Read both sides' output in " + record.LinkLog(e.From.Place, e.To.Place) + "."}
}

// tcpMetrics gives half a round trip, as perftest does.
func (e exchange) tcpMetrics() map[string]float64 {
	if !e.latency() {
		rate := e.server.Reading.BytesPerSecond + e.client.Reading.BytesPerSecond
		return map[string]float64{record.GBits: rate * 8 / 1e9, record.MPackets: rate / float64(e.Bytes) / 1e6}
	}
	us := slices.Sorted(slices.Values(e.client.Reading.RoundTrips))
	if len(us) == 0 {
		return map[string]float64{}
	}
	for i := range us {
		us[i] *= 1e6 / 2
	}
	mean, deviation := stat.MeanStdDev(us, nil)
	return map[string]float64{
		record.LatencyAvg: mean, record.LatencyDev: deviation, record.LatencyMin: us[0], record.LatencyMax: us[len(us)-1],
		record.LatencyP99: stat.Quantile(0.99, stat.Empirical, us, nil),
	}
}

// transcript is both sides' raw output, as a vendor would ask for it.
func (e exchange) transcript(heading string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "======== %s\n", heading)
	if e.broken != nil {
		fmt.Fprintln(&text, e.broken)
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
