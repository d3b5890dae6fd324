package fabric

import (
	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/rdma"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/fabric/pairing"
)

// This file plans the test of a single node, whose ports are tested against each other with the verbs engine.

// testsOneNode reports whether a request for these hosts, or for none, is to test a node's ports against each other.
// That takes --engine verbs, or RDMA ports on this very machine.
func (r Request) testsOneNode(hosts []string) bool {
	hasPortsHere := r.Engine == "" && len(hosts) == 0 && len(rdma.Ports("/")) > 1
	return hasPortsHere || r.Engine == Verbs && len(hosts) <= 1
}

// oneNodeSchedule returns what --plan shows for a single node: one pair of the node with itself, since --plan does not know its ports.
func oneNodeSchedule(hosts []string) pairing.Schedule {
	host, _ := inventory.Host()
	if len(hosts) > 0 {
		host = hosts[0]
	}
	return pairing.Schedule{Rounds: [][]pairing.Pair{{{Server: host, Client: host}}}, LeftOut: []string{}}
}

// pairPorts schedules a single node: each of its ports meets every other, through the switches between them. Each port then has enough
// partners to be judged without a retest.
func (p *Plan) pairPorts() {
	n := p.nodes[0]
	var names []string
	for _, r := range n.rails {
		names = append(names, r.Device)
	}
	schedule, err := pairing.Make(pairing.All, names, nil, nil)
	if err != nil && len(names) == 1 {
		n.addProblem(record.CauseSetup, "", "it has one port to test, and a test needs two", "Add a second node with --hosts.")
	}
	for _, round := range schedule.Rounds {
		var pairs [][2]*Rail
		for _, pair := range round {
			pairs = append(pairs, [2]*Rail{n.rail(pair.Server), n.rail(pair.Client)})
		}
		p.portRounds = append(p.portRounds, pairs)
	}
}

// nextPortRound returns the cases of a single node's next round, then one that reads the counters, and then nil.
func (p *Plan) nextPortRound() (cases []suite.Case) {
	if p.closed {
		return nil
	}
	if p.round == len(p.portRounds) {
		p.closed = true
		return []suite.Case{&roundCase{Plan: p, title: "counters"}}
	}
	rails := [][][2]*Rail{p.portRounds[p.round]}
	p.round++
	for _, point := range p.directedPoints {
		trials := func() [][]Trial { return point.trials(rails, p.done) }
		cases = append(cases, &roundCase{Plan: p, title: point.String(), round: p.round, trials: trials})
	}
	return cases
}
