package fabric

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/fabric/pairing"
	"ridgeline/internal/suites/fabric/results"
)

// This file plans the round across rails. A rail is one tested port of a node, which meets the same port of other nodes. In this round
// each rail sends to the next rail of its partner instead. Where all the ports of a rail are on one leaf switch, no other round
// reaches a spine.

// maxHostsAllAcross is the most hosts for which --pairing all runs every pair across rails. The command that reproduces a finding has
// no more hosts than that.
const maxHostsAllAcross = 8

// pointAcrossRails returns the point of that round: the largest one-way bandwidth. It reports false if there is no such round.
func (r Request) pointAcrossRails() (point Point, wanted bool) {
	oneWay := partition.Filter(r.directedPoints(), directedPoint.oneWay)
	if r.RailOnly || r.Engine == TCP || pairing.IsCVS(r.Pairing) || oneWay == nil {
		return point, false
	}
	larger := func(a, b directedPoint) int { return cmp.Or(cmp.Compare(a.Bytes, b.Bytes), cmp.Compare(a.QPs, b.QPs)) }
	return slices.MaxFunc(oneWay, larger).Point, true
}

// A railRoute is traffic from one rail to another, by their numbers.
type railRoute struct{ from, to int }

// acrossRails is what a plan knows of the routes between rails.
type acrossRails struct {
	// commonRails is how many rails most nodes have. Only those nodes take part, since their rails' numbers agree.
	commonRails int
	// worked has the ports that have given a result.
	worked map[record.Place]bool
	// unrouted has the routes that carry no traffic.
	unrouted map[railRoute]bool
	// crossedRails says that this run resumes one that had begun the round, and so has found the unrouted rails already.
	crossedRails bool
}

// railsAcross pairs each rail of one node with the next rail of the other, where both have worked and have the same ceiling.
func (p *Plan) railsAcross(a, b *node) (pairs [][2]*Rail) {
	matched := railPairs(a, b)
	for i, own := range matched {
		from, to := own[0], matched[(i+1)%len(matched)][1]
		isNext := len(matched) == max(len(a.rails), len(b.rails)) && len(a.rails) == p.commonRails
		bothWork := p.worked[from.Place] && p.worked[to.Place]
		if len(matched) > 1 && isNext && bothWork && from.ceiling == to.ceiling && !p.unrouted[railRoute{from.number, to.number}] {
			pairs = append(pairs, [2]*Rail{from, to})
		}
	}
	return pairs
}

// screenAcrossRails returns the round's cases, or nil if there is no such round. Soft-RoCE gets none, since it has no switch to test.
func (p *Plan) screenAcrossRails(records []record.Record) (cases []suite.Case) {
	point, wanted := p.request.pointAcrossRails()
	if !wanted || len(p.schedule.Rounds) == 0 || slices.ContainsFunc(p.nodes, (*node).hasSoftwareRail) {
		return nil
	}
	p.learnRails(records)
	rounds := p.schedule.Rounds[:1]
	if p.request.Pairing == pairing.All && len(p.nodes) <= maxHostsAllAcross {
		rounds = p.schedule.Rounds
	}
	title := point.String() + ", across rails"
	for _, round := range rounds {
		if !slices.ContainsFunc(p.matchRails(round, p.railsAcross), func(rails [][2]*Rail) bool { return rails != nil }) {
			continue
		}
		for _, directed := range withDirections(point) {
			trials := func() [][]Trial { return directed.trials(p.matchRails(round, p.railsAcross), p.done) }
			c := &roundCase{Plan: p, title: title, round: p.round + 1, trials: trials}
			if cases == nil && !p.crossedRails {
				c.review = p.dropUnrouted
			}
			cases = append(cases, c)
		}
	}
	return cases
}

// learnRails notes which ports have worked, and what an earlier part of the run found across rails.
func (p *Plan) learnRails(records []record.Record) {
	counts := map[int]int{}
	for _, n := range p.nodes {
		if n.usable() {
			counts[len(n.rails)]++
		}
	}
	p.commonRails = mostCommon(counts)
	for i := range records {
		switch r := &records[i]; {
		case r.OnLink() && r.Status == record.OK:
			p.worked[r.At] = true
			p.worked[*r.Peer] = true
		case r.Suite == record.Fabric && r.Case == record.AcrossRails:
			route := record.ParamsAs[results.RouteParams](r)
			p.unrouted[railRoute{route.FromRail, route.ToRail}] = true
		}
	}
	for id := range p.done {
		from, to := p.railAt(id.from), p.railAt(id.to)
		p.crossedRails = p.crossedRails || from != nil && to != nil && to.node.matchingRail(from) != to
	}
}

// dropUnrouted finds the pairs of rails between which every attempt failed, and takes them to have no route. It replaces their records
// with one that says so.
func (p *Plan) dropUnrouted(records []record.Record) (kept []record.Record) {
	routeOf := func(r record.Record) railRoute {
		return railRoute{p.byHost[r.At.Host].rail(r.At.Device).number, p.byHost[r.Peer.Host].rail(r.Peer.Device).number}
	}
	var notes []record.Record
	for _, same := range partition.By(records, routeOf) {
		if slices.ContainsFunc(same, func(r record.Record) bool { return r.Status != record.Error }) {
			continue
		}
		first, route := same[0], routeOf(same[0])
		p.unrouted[route] = true
		problem := fmt.Sprintf("no traffic passes from %s to %s of another node: %s", first.At.Device, first.Peer.Device, first.Problem())
		note := newNote(record.AcrossRails, record.Place{Host: first.At.Host}, record.Skipped, problem, "")
		note.Params = record.ParamsOf(results.RouteParams{FromRail: route.from, ToRail: route.to})
		notes = append(notes, note)
	}
	kept = partition.Filter(records, func(r record.Record) bool { return !p.unrouted[routeOf(r)] })
	return append(kept, notes...)
}
