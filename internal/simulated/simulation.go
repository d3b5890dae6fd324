package simulated

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"ridgeline/internal/record"
	"ridgeline/internal/simulated/network"
	"ridgeline/internal/suites/fabric"
)

// messagesPerSecond is how many messages a healthy core can post. It bounds the bandwidth of small ones.
const messagesPerSecond = 6e6

// maxLinkDowned is where the 8-bit counter link_downed stops.
const maxLinkDowned = 255

var simulatedLabels = []string{record.LabelSimulated}

// A simulation is the state of a fleet during a run, and the plan's fabric.Runner. Time passes in steps, one for each set of
// measurements that run at once. It models the nodes, and package network models the switches.
type simulation struct {
	Fleet
	network *network.Network
	random  *rand.Rand
	step    int
	// faults are by node.
	faults [][]*Fault
	// met has the partners that the port of each SlowPath fault has had, until the fault has its Other.
	met map[*Fault][]network.Port
	// counters has the error counters of each port at which any has risen.
	counters map[network.Port]map[string]uint64
	// flapping has the ports whose link goes down in this step.
	flapping map[network.Port]bool
	// uncounted has those of them whose link_downed is too full to count it.
	uncounted map[network.Port]bool
}

func newSimulation(f Fleet) *simulation {
	s := &simulation{
		Fleet: f, network: network.New(f.Design, f.Nodes, f.Rails, f.Seed), random: rand.New(rand.NewPCG(f.Seed, 2)),
		faults: make([][]*Fault, f.Nodes), met: map[*Fault][]network.Port{}, counters: map[network.Port]map[string]uint64{},
	}
	for i := range f.Faults {
		fault := &f.Faults[i]
		at := portAt(fault.At)
		s.faults[at.Node] = append(s.faults[at.Node], fault)
		if fault.Kind == FlappingLink {
			s.count(at, "link_downed", fault.EarlierFlaps)
		}
		if fault.Kind == LostUplinks {
			s.network.LoseUplinks(at, int(math.Round((1-fault.Speed)*float64(s.network.Uplinks()))))
		}
	}
	return s
}

// portAt returns the node and rail numbers of a place that Port named. A whole host gives rail 0.
func portAt(at record.Place) network.Port {
	node, _ := strconv.Atoi(at.Host[1:])
	rail, _ := strconv.Atoi(strings.TrimPrefix(at.Device, "mlx5_"))
	return network.Port{Node: node - 1, Rail: rail}
}

// faultAt returns the fault of that kind which the port or its host has by now, or nil.
func (s *simulation) faultAt(kind Kind, at network.Port) *Fault {
	for _, f := range s.faults[at.Node] {
		if f.Kind == kind && s.step >= f.From && (f.At.Device == "" || portAt(f.At) == at) {
			return f
		}
	}
	return nil
}

// speed is the share of its speed that a fault of that kind leaves the port.
func (s *simulation) speed(kind Kind, at network.Port) float64 {
	if f := s.faultAt(kind, at); f != nil {
		return f.Speed
	}
	return 1
}

func (s *simulation) isLost(node int) bool {
	return s.faultAt(Unreachable, network.Port{Node: node}) != nil
}

// RunAll makes up one step's results.
func (s *simulation) RunAll(_ context.Context, batches []fabric.PairBatch) []fabric.Report {
	if len(batches) == 0 {
		return nil
	}
	s.step++
	s.flap()
	var flows []network.Flow
	for _, b := range batches {
		for _, t := range b.Trials {
			from, to := portAt(t.From.Place), portAt(t.To.Place)
			if !b.Exclusive {
				s.choosePath(from, to)
				s.choosePath(to, from)
			}
			if !t.IsLatency() {
				flows = append(flows, s.flow(b, t, from, to))
			}
			if t.Bidirectional {
				flows = append(flows, s.flow(b, t, to, from))
			}
		}
	}
	rates := s.network.Rates(flows)
	reports := make([]fabric.Report, len(batches))
	next := 0
	for i, b := range batches {
		reports[i].Notes = s.lostNodes(b.Trials[0])
		reports[i].Outcomes = make([]fabric.Outcome, len(b.Trials))
		for k, t := range b.Trials {
			count := 1
			if t.IsLatency() {
				count = 0
			} else if t.Bidirectional {
				count = 2
			}
			reports[i].Outcomes[k] = s.outcome(t, flows[next:next+count], rates[next:next+count])
			next += count
		}
	}
	return reports
}

// flap takes down each flapping link whose time has come, for a moment. That happens whether or not it is in use.
func (s *simulation) flap() {
	s.flapping = map[network.Port]bool{}
	s.uncounted = map[network.Port]bool{}
	for _, f := range s.Faults {
		if f.Kind == FlappingLink && s.step >= f.From && (s.step-f.From)%f.Period == f.Period-1 {
			at := portAt(f.At)
			s.flapping[at] = true
			if s.counters[at]["link_downed"] < maxLinkDowned {
				s.count(at, "link_downed", 1)
			} else {
				s.uncounted[at] = true
			}
		}
	}
}

func (s *simulation) count(at network.Port, counter string, rise uint64) {
	if s.counters[at] == nil {
		s.counters[at] = map[string]uint64{}
	}
	s.counters[at][counter] += rise
}

// Counters returns the ports' error counters as they are now.
func (s *simulation) Counters(_ context.Context, byNode [][]*fabric.Rail) fabric.Counters {
	counters := fabric.Counters{}
	atZero := map[string]uint64{"link_downed": 0, "port_xmit_wait": 0}
	for _, rail := range slices.Concat(byNode...) {
		counters[rail] = atZero
		if own := s.counters[portAt(rail.Place)]; own != nil {
			counters[rail] = map[string]uint64{"link_downed": own["link_downed"], "port_xmit_wait": own["port_xmit_wait"]}
		}
	}
	return counters
}

// choosePath notes that a port meets a partner. If the port has a SlowPath fault without an Other, and this is its Partner-th partner
// on a healthy node, that becomes the Other.
func (s *simulation) choosePath(at, partner network.Port) {
	f := s.faultAt(SlowPath, at)
	if f == nil || f.Other.Host != "" || len(s.faults[partner.Node]) > 0 || slices.Contains(s.met[f], partner) {
		return
	}
	s.met[f] = append(s.met[f], partner)
	if len(s.met[f]) > f.Partner {
		f.Other = Port(partner.Node, partner.Rail)
	}
}

// flow returns one direction of a trial, with the most that the parts outside the switches let through.
func (s *simulation) flow(b fabric.PairBatch, t fabric.Trial, from, to network.Port) network.Flow {
	most := min(s.speed(SlowSending, from), s.speed(SlowReceiving, to))
	core := 1.0
	for _, ends := range [2][2]network.Port{{from, to}, {to, from}} {
		own, other := ends[0], ends[1]
		if s.faults[own.Node] == nil {
			continue
		}
		core = min(core, s.speed(SlowHost, own))
		most = min(most, s.speed(SlowNIC, own), s.speed(SlowHost, own))
		if !t.FromHost {
			most = min(most, s.speed(SlowGPU, own))
		}
		if len(b.Trials) > 1 {
			most = min(most, s.speed(SlowUnderLoad, own))
		}
		for _, f := range s.faults[own.Node] {
			if f.Kind == SlowPath && portAt(f.At) == own && f.Other == Port(other.Node, other.Rail) {
				most = min(most, f.Speed)
			}
		}
		if s.faultAt(DeadPort, own) != nil || s.isLost(own.Node) {
			most = 0
		}
	}
	posted := core * messagesPerSecond * 8 * float64(t.Bytes) / (portGBits * 1e9 * s.Share)
	return network.Flow{From: from, To: to, QPs: t.QPs, Most: min(most, posted)}
}

func (s *simulation) lostNodes(t fabric.Trial) (notes []record.Record) {
	for _, at := range []record.Place{t.From.Place, t.To.Place} {
		if s.isLost(portAt(at).Node) {
			notes = append(notes, fabric.Unreachable(at.Host, errors.New("the connection to it was lost")))
		}
	}
	return notes
}

// outcome returns the result of a trial, given its flows and their rates.
func (s *simulation) outcome(t fabric.Trial, flows []network.Flow, rates []float64) fabric.Outcome {
	from, to := portAt(t.From.Place), portAt(t.To.Place)
	o := fabric.Outcome{Labels: simulatedLabels}
	jitter := max(1+s.Noise*s.random.NormFloat64(), 0.05)
	if s.random.Float64() < s.Dips {
		jitter *= 1 - s.random.Float64()/2
	}
	// Half of the flaps fall within the step's tests, and the others between two tests.
	flaps := (s.flapping[from] || s.flapping[to]) && s.random.IntN(2) == 0
	if flaps {
		jitter *= 0.5 + s.random.Float64()/2
		if s.flapping[from] && !s.uncounted[from] {
			o.FromCounters = "link_downed +1"
		} else if s.flapping[to] && !s.uncounted[to] {
			o.ToCounters = "link_downed +1"
		}
	}
	switch {
	case s.isLost(from.Node) || s.isLost(to.Node):
		o.Fault = &fabric.Fault{Problem: "a node was lost"}
	case s.faultAt(DeadPort, from) != nil || s.faultAt(DeadPort, to) != nil || s.network.Switches(from, to) == 0:
		o.Fault = &fabric.Fault{Problem: "it hung", OnLink: true, Hung: true}
	case flaps && s.random.IntN(2) == 0:
		o.Fault = &fabric.Fault{Problem: "its retries were used up", OnLink: true}
	case t.IsLatency():
		o.Metrics = map[string]float64{record.LatencyAvg: s.network.LatencyUS(from, to) / jitter}
	default:
		gbits := 0.0
		for _, rate := range rates {
			gbits += rate * portGBits * s.Share * jitter
		}
		o.Metrics = map[string]float64{record.GBits: gbits, record.MPackets: gbits * 1e3 / 8 / float64(t.Bytes)}
		// A sender that the switches hold back waits for credits.
		if waits := uint64(1e6 * max(flows[0].Most-rates[0], 0)); waits > 0 && !flaps {
			s.count(from, "port_xmit_wait", waits)
			o.FromCounters = fmt.Sprint("port_xmit_wait +", waits)
		}
	}
	return o
}
