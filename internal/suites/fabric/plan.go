package fabric

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/fabric/pairing"
	"ridgeline/internal/suites/fabric/results/linkpeers"
)

// This file decides what the suite runs next. A round is one set of pairs of nodes, and the schedule is the rounds that are fixed in
// advance. Running those is called screening. Later rounds are retests, which the results so far call for. A point is one test at one
// message size and QP count. A rail is one tested port of a node, which meets the same port of other nodes. A note is a record about a
// node or a port, and not about a link.

// maxExtraRounds bounds the rounds of retests. With up to five of screening, an adaptive run has 16.
const maxExtraRounds = 11

// A Plan is the suite: the schedule's rounds, and then as many rounds of retests as the results call for.
type Plan struct {
	request        Request
	runner         Runner
	nodes          []*node
	byHost         map[string]*node
	schedule       pairing.Schedule
	directedPoints []directedPoint
	// portRounds are the pairs of ports in each round of a single node, which has no schedule.
	portRounds [][][2]*Rail
	// whyVerbs says why the verbs engine was chosen instead of perftest, or is "".
	whyVerbs string
	recorder
	// done has the screening trials that an interrupted run finished before this one resumed it.
	done map[trialID]bool

	// round and attempt are the latest numbers in use. attempt is 0 in screening, and counts the rounds of retests.
	round, attempt int
	// hung has the tests that have hit their deadline on a link in this round.
	hung map[hangID]bool
	// repeated has the points at which the schedule has been run again.
	repeated map[Point]bool
	// closed is set once the last case has been returned.
	closed bool

	// index has the records that followUp has read so far.
	index linkpeers.Index
	// tree says which switches each host is under. It is nil without a topology file.
	tree pairing.Tree
	// screeningRounds counts the schedule's rounds, and the round across rails. It is 0 until Next has returned them all.
	screeningRounds int
	acrossRails
	// firstCounters are the ports' error counters from before the first test.
	firstCounters Counters
}

// NewPlan runs preflight on the hosts, and pairs them. It fails only for what makes the whole run pointless. Each node's own problems
// are in the Notes.
func NewPlan(r Request, infos []HostInfo, runner Runner) (*Plan, error) {
	r = r.withTestsFor(infos)
	if len(infos) == 1 && infos[0].hasRDMA() {
		r.Engine = cmp.Or(r.Engine, Verbs)
	}
	checked, err := r.preflight(infos)
	if err != nil {
		return nil, err
	}
	engine := checked.engine()
	nodes := checked.nodes
	r.Engine = engine.name()
	// A software device is bound by the CPU, and more QPs only starve each other.
	if slices.ContainsFunc(nodes, (*node).hasSoftwareRail) {
		r.QPs = orDefault(r.QPs, []int{1})
	}
	if r, err = r.Resolve(); err != nil {
		return nil, err
	}
	p := &Plan{
		request:        r,
		runner:         runner,
		whyVerbs:       checked.whyVerbs,
		nodes:          nodes,
		byHost:         map[string]*node{},
		directedPoints: r.directedPoints(),
		done:           map[trialID]bool{},
		repeated:       map[Point]bool{},
		acrossRails:    acrossRails{worked: map[record.Place]bool{}, unrouted: map[railRoute]bool{}},
	}
	p.recorder = recorder{engine: engine, seconds: r.duration().Seconds(), expectations: r.Expectations()}
	p.perftestArgs = strings.Join(r.PerftestArgs, " ")
	for _, n := range nodes {
		p.byHost[n.host] = n
	}
	for i := range r.Earlier {
		if earlier := &r.Earlier[i]; earlier.OnLink() && earlier.Attempt == 0 {
			p.done[trialID{Point: pointOf(earlier), from: earlier.At, to: *earlier.Peer}] = true
		}
	}
	if err := p.placeNodes(); err != nil {
		return nil, err
	}
	if len(infos) == 1 && r.Engine == Verbs {
		p.pairPorts()
		return p, nil
	}
	return p, p.pair(infos)
}

// placeNodes finds the nodes in the topology, if there is one, and gives each its position.
func (p *Plan) placeNodes() error {
	var hosts []string
	for _, n := range p.nodes {
		hosts = append(hosts, n.host)
	}
	if file := p.request.Topology; file != nil {
		p.request.Network.Leaves = file.Leaves(p.Inventory())
		p.tree = p.request.tree(hosts)
		if p.tree == nil {
			return suite.BadInputf("--topology has none of these nodes' names, and none of their ports' GUIDs")
		}
	}
	for position, host := range p.tree.Order(hosts) {
		n := p.byHost[host]
		n.position = position
		if p.tree != nil && p.tree(host) == nil && n.usable() {
			n.addWarning("the topology does not have it",
				"Give a current file. Until then, its leaf is inferred from the order of the hosts.")
		}
	}
	return nil
}

// Expectations are what the run is to be judged by.
func (p *Plan) Expectations() record.Expectations { return p.request.Expectations() }

// railAt returns the rail of a port, or nil if the port cannot be used.
func (p *Plan) railAt(at record.Place) *Rail {
	if n := p.byHost[at.Host]; n != nil && n.usable() {
		return n.rail(at.Device)
	}
	return nil
}

// matchRails returns the rails that meet in each pair of nodes.
func (p *Plan) matchRails(pairs []pairing.Pair, match func(a, b *node) [][2]*Rail) (rails [][][2]*Rail) {
	for _, pair := range pairs {
		rails = append(rails, match(p.byHost[pair.Server], p.byHost[pair.Client]))
	}
	return rails
}

// pair makes the schedule. The pairings of AMD's Cluster Validation Suite (CVS) keep their pairs even if a node failed preflight. Our
// own take only the nodes that passed.
func (p *Plan) pair(infos []HostInfo) (err error) {
	var (
		hosts []string
		pods  map[string]string
	)
	if p.request.PodsFromNodes() {
		if pods, err = Pods(infos); len(pods) < 2 && err != nil {
			return err
		}
	}
	for _, n := range p.nodes {
		takesPart := n.usable() || pairing.IsCVS(p.request.Pairing)
		if pods != nil {
			takesPart = pods[n.host] != ""
		}
		if takesPart {
			hosts = append(hosts, n.host)
		}
	}
	if len(hosts) < 2 && len(infos) >= 2 {
		return nil
	}
	p.schedule, err = p.request.Schedule(hosts, pods)
	return err
}

// Engine returns the name of the engine that preflight settled on.
func (p *Plan) Engine() string { return p.request.Engine }

// Inventory has each node's ports, with their GPUs.
func (p *Plan) Inventory() (nodes []record.Node) {
	nodes = slices.Grow(nodes, len(p.nodes))
	for _, n := range p.nodes {
		nodes = append(nodes, n.inventory)
	}
	return nodes
}

// Notes are the records of all that preflight found.
func (p *Plan) Notes() (notes []record.Record) {
	for _, n := range p.nodes {
		notes = append(notes, n.notes...)
	}
	return notes
}

// Records estimates how many records the plan will give, with room for retests.
func (p *Plan) Records() (n int) {
	for _, round := range p.schedule.Rounds {
		for _, pair := range round {
			n += len(p.byHost[pair.Server].rails) * len(p.directedPoints)
		}
	}
	return n + n/4
}

// Remaining counts the cases left in the schedule. It leaves out the retests, which depend on the results.
func (p *Plan) Remaining() int {
	return max(len(p.schedule.Rounds)+len(p.portRounds)-p.round, 0) * len(p.directedPoints)
}

// Next returns the cases of the next round, or nil at the end. The schedule's rounds come first, then the round across rails, then the
// retests, and last a case that records the counters and what went untested.
func (p *Plan) Next(records []record.Record) []suite.Case {
	p.hung = map[hangID]bool{}
	if p.portRounds != nil {
		return p.nextPortRound()
	}
	if p.round < len(p.schedule.Rounds) {
		p.round++
		return p.screen(p.schedule.Rounds[p.round-1], p.directedPoints, p.done)
	}
	if p.closed {
		return nil
	}
	if p.screeningRounds == 0 {
		cases := p.screenAcrossRails(records)
		if cases != nil {
			p.round++
		}
		p.screeningRounds = p.round
		if cases != nil {
			return cases
		}
	}
	for i := range p.request.Earlier {
		p.round = max(p.round, p.request.Earlier[i].Round)
		p.attempt = max(p.attempt, p.request.Earlier[i].Attempt)
	}
	if p.round-p.screeningRounds < maxExtraRounds {
		p.round++
		if cases := p.followUp(records); cases != nil {
			return cases
		}
	}
	p.closed = true
	if notes := p.untested(records); notes != nil || p.firstCounters != nil && p.request.Engine != TCP {
		return []suite.Case{&roundCase{Plan: p, title: "coverage", notes: notes}}
	}
	return nil
}

// followUp returns the next round that the results call for, or nil.
func (p *Plan) followUp(records []record.Record) []suite.Case {
	in := linkpeers.Input{Expected: p.Expectations(), Nodes: p.Inventory(), InProgress: true}
	in.Expected.Inherited = p.request.Baselines
	links := p.index.AnalyseLoad(records, in)
	if cases := p.followLoad(links.Load); cases != nil {
		return cases
	}
	links.FindSlowParts()
	retests := p.planRetests(links)
	if cases := p.repeatSchedule(links, retests); cases != nil {
		return cases
	}
	if cases := retests.cases(); cases != nil {
		return cases
	}
	if cases := p.repeatUnderLoad(links.Reloads); cases != nil {
		return cases
	}
	return p.settleUplinks(links.Load)
}

// repeatSchedule screens a small fleet twice more, so that its noise is known before a part is blamed. It runs only the largest
// bandwidth point, and the points that are about to be retested.
func (p *Plan) repeatSchedule(links *linkpeers.Links, retests *retestRound) []suite.Case {
	if len(links.Repeats) == 0 {
		return nil
	}
	due := append(slices.Collect(maps.Values(retests.retestedAt)), &links.Groups[0].PeerGroup)
	var points []Point
	for _, group := range links.Repeats {
		if point := pointOf(links.Group(group).Example); slices.Contains(due, group) && !p.repeated[point] {
			p.repeated[point] = true
			points = append(points, point)
		}
	}
	if points == nil {
		return nil
	}
	var cases []suite.Case
	for _, round := range slices.Repeat(p.schedule.Rounds, 2) {
		cases = append(cases, p.screen(round, withDirections(points...), nil)...)
	}
	return cases
}

// screen returns a case for each point and direction. A case runs on every rail of every pair at once, and skips the trials in done.
func (p *Plan) screen(pairs []pairing.Pair, directedPoints []directedPoint, done map[trialID]bool) (cases []suite.Case) {
	rails := p.matchRails(pairs, railPairs)
	var pairErrors []record.Record
	for _, pair := range pairs {
		server := p.byHost[pair.Server]
		client := p.byHost[pair.Client]
		firstFixedRound := pairing.IsCVS(p.request.Pairing) && p.round == 1 && len(done) == 0
		if firstFixedRound && server.lost != client.lost {
			pairErrors = append(pairErrors, p.unreachablePair(server, client, directedPoints[0].Point))
		}
	}
	for _, point := range directedPoints {
		trials := func() [][]Trial { return point.trials(rails, done) }
		cases = append(cases, &roundCase{Plan: p, title: point.String(), round: p.round, notes: pairErrors, trials: trials})
		pairErrors = nil
	}
	return cases
}

// trials returns the point's trials for each pair of nodes, given their matching rails. It skips those in done.
func (d directedPoint) trials(rails [][][2]*Rail, done map[trialID]bool) (byPair [][]Trial) {
	for _, ofPair := range rails {
		var trials []Trial
		for _, ends := range ofPair {
			t := Trial{Point: d.Point, From: ends[0], To: ends[1]}
			if d.reversed {
				t.From, t.To = t.To, t.From
			}
			if !done[t.id()] {
				trials = append(trials, t)
			}
		}
		byPair = append(byPair, trials)
	}
	return byPair
}

// repeatUnderLoad repeats a round in which links were slow under the fleet's load, at the points where they were.
func (p *Plan) repeatUnderLoad(slow []*record.Record) []suite.Case {
	for _, round := range p.schedule.Rounds {
		partners := map[string]string{}
		for _, pair := range round {
			if p.byHost[pair.Server].usable() && p.byHost[pair.Client].usable() {
				partners[pair.Server] = pair.Client
				partners[pair.Client] = pair.Server
			}
		}
		var points []Point
		for _, r := range slow {
			if partners[r.At.Host] == r.Peer.Host && !slices.Contains(points, pointOf(r)) {
				points = append(points, pointOf(r))
			}
		}
		if points != nil {
			return p.screen(round, withDirections(points...), nil)
		}
	}
	return nil
}

// untested returns a record for each node or rail that passed preflight and had no partner.
func (p *Plan) untested(records []record.Record) (notes []record.Record) {
	tested := map[record.Place]bool{}
	noted := map[record.Place]bool{}
	for i := range records {
		if r := &records[i]; r.OnLink() {
			tested[r.At] = true
			tested[*r.Peer] = true
		} else if r.Suite == record.Fabric && r.Case == record.WholeDevice {
			noted[r.At] = true
		}
	}
	for _, n := range p.nodes {
		idle := slices.DeleteFunc(slices.Clone(n.rails), func(r *Rail) bool { return tested[r.Place] })
		switch at := (record.Place{Host: n.host}); {
		case !n.usable() || noted[at] && p.request.Earlier != nil:
		case slices.Contains(p.schedule.LeftOut, n.host):
			note := notTested(at, p.request.Pairing+" pairing leaves it without a partner; adaptive and all leave out no node")
			note.Details[record.DetailUnpairedBy] = p.request.Pairing
			notes = append(notes, note)
		case len(idle) == len(n.rails) && p.request.Focus != nil:
			notes = append(notes, notTested(at, "it had no part in what is being retested"))
		case len(idle) == len(n.rails):
			notes = append(notes, notTested(at, "it had no partner that could be tested"))
		default:
			for _, r := range idle {
				notes = append(notes, notTested(r.Place, "none of its node's partners could test this rail"))
			}
		}
	}
	return notes
}
