package fabric

import (
	"fmt"
	"slices"

	"ridgeline/internal/blame"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/fabric/results/linkpeers"
	"ridgeline/internal/suites/fabric/results/switches"
)

// This file steps the retests that package blame asks for into a round. A retest measures a suspect port with a partner that is known
// to be good, or measures a suspect link again. A trial is one point on one link. A round has steps, in each of which some trials run
// at once.

// A hostPair is two hosts that have each other to themselves for a round, and run their trials one at a time.
type hostPair struct {
	trials []Trial
	// alone are those that need the whole fabric to themselves.
	alone []Trial
}

// A retestRound fits retests into one round. What does not fit is asked for again in the next.
type retestRound struct {
	*Plan
	pairs  []*hostPair
	pairOf map[*node]*hostPair
	// congestedLinks has the retests of links in a congested fabric. Unlike the others, they do not reserve their hosts for the round.
	congestedLinks hostPair
	// suspected has the hosts that need retests. They are chosen as partners only where no other host will do.
	suspected map[string]bool
	// retestedAt has the peer group, which is a test and size, in which each port is retested in this round. A port gets only one.
	retestedAt map[record.Place]*blame.PeerGroup
	links      *linkpeers.Links
}

// planRetests fills a round with the retests that the analysis asks for, and then with retests from host memory of the ports
// that are confirmed slow.
func (p *Plan) planRetests(links *linkpeers.Links) *retestRound {
	r := &retestRound{
		Plan: p, links: links,
		pairOf: map[*node]*hostPair{}, suspected: map[string]bool{}, retestedAt: map[record.Place]*blame.PeerGroup{},
	}
	for _, retest := range links.Retests {
		r.suspected[retest.Suspect.Host] = true
		if retest.OfLink {
			r.suspected[retest.Partner.Host] = true
		}
	}
	for _, retest := range links.Retests {
		r.addRetest(retest, false)
	}
	confirmed := slices.DeleteFunc(links.OfKind(blame.Device), func(c blame.Conclusion) bool { return !c.Confirmed })
	for _, c := range partition.Firsts(confirmed, func(c blame.Conclusion) record.Place { return c.At[0] }) {
		if r.needsHostMemory(c) {
			c.Retest.Times = 2 // one slow result by chance must not blame the link for a slow GPU
			r.addRetest(c.Retest, true)
		}
	}
	return r
}

// cases returns the round's cases: first the steps with one trial of every pair, and then those with one trial alone. It returns nil
// if no retest has a partner.
func (r *retestRound) cases() []suite.Case {
	// On a congested fabric, few retests may leave one block of hosts at once.
	packer := &stepPacker{blockHosts: 1, flowsPerBlock: 1, oneRailAtOnce: true, firstFree: map[blockWay]int{}}
	if load := r.links.Load; load != nil && load.Congested {
		packer.blockHosts = 4 * switches.BlockHosts
	}
	var alone [][][]Trial
	for _, pair := range append(r.pairs, &r.congestedLinks) {
		for _, t := range pair.trials {
			packer.add(t)
		}
		for _, t := range pair.alone {
			alone = append(alone, [][]Trial{{t}})
		}
	}
	return r.repeatCases(fmt.Sprint("retest ", r.attempt+1), "", append(packer.batches(), alone[:min(len(alone), maxSteps)]...))
}

// needsHostMemory reports whether a slow port is yet to be retested from host memory, which tells a slow GPU from a slow link.
func (r *retestRound) needsHostMemory(c blame.Conclusion) bool {
	group := r.links.Group(c.Group)
	done, _ := group.FromHost(c)
	return len(c.Slow) > 0 && group.UsesGPUMemory() && done == nil && r.retestedAt[c.At[0]] == nil
}

// isCongestedLink reports whether the retest is of a link in a congested fabric. Few of those run at once anyway,
// so a host may have several in a round.
func (r *retestRound) isCongestedLink(retest blame.Retest) bool {
	return retest.OfLink && r.links.Load != nil && r.links.Load.Congested
}

// pairUp returns the pair that two nodes form in this round. They must both be unpaired, or be paired with each other.
func (r *retestRound) pairUp(a, b *node) *hostPair {
	if r.pairOf[a] == nil {
		r.pairOf[a] = new(hostPair)
		r.pairOf[b] = r.pairOf[a]
		r.pairs = append(r.pairs, r.pairOf[a])
	}
	return r.pairOf[a]
}

// addRetest adds a retest's trials to the round, if its port is usable and a partner is free.
func (r *retestRound) addRetest(retest blame.Retest, fromHost bool) {
	suspect := r.railAt(retest.Suspect)
	if group := r.retestedAt[retest.Suspect]; suspect == nil || group != nil && group != retest.Group {
		return
	}
	partner, exists := r.partnerFor(retest, suspect)
	if exists {
		r.retestedAt[retest.Suspect] = retest.Group
	}
	if partner == nil {
		return
	}
	pair := &r.congestedLinks
	if !r.isCongestedLink(retest) {
		pair = r.pairUp(suspect.node, partner.node)
	}
	t := Trial{Point: pointOf(r.links.Group(retest.Group).Example), From: suspect, To: partner, FromHost: fromHost}
	t.Bidirectional = false
	reversed := !retest.Sends
	if t.IsLatency() {
		reversed = partner.node.index < suspect.node.index
	}
	if reversed {
		t.From, t.To = partner, suspect
	}
	trials := &pair.trials
	if retest.Alone && !t.IsLatency() {
		trials = &pair.alone
	}
	if !slices.Contains(*trials, t) {
		*trials = append(*trials, slices.Repeat([]Trial{t}, retest.Times)...)
	}
}

// partnerFor chooses the port to retest a suspect with. Among the ports that blame.Retest.Merit ranks highest, it prefers one on the
// suspect's leaf switch, and then the nearest in the list of hosts. If they are all busy in this round, it returns nil and true.
func (r *retestRound) partnerFor(retest blame.Retest, suspect *Rail) (chosen *Rail, exists bool) {
	free := func(n *node) bool { return r.pairOf[n] == r.pairOf[suspect.node] || r.isCongestedLink(retest) }
	cost := func(partner *Rail) int {
		distance := max(partner.node.position-suspect.node.position, suspect.node.position-partner.node.position)
		if r.suspected[partner.Host] {
			distance += len(r.nodes)
		}
		if r.links.Tree.Tier(suspect.Place, partner.Place) != 1 {
			distance += 2 * len(r.nodes)
		}
		return distance
	}
	least := 0
	best := blame.Unfit
	consider := func(partner *Rail) {
		merit := retest.Merit(partner.Place)
		if merit > best {
			best = merit
			chosen = nil
		}
		if merit < best || merit == blame.Unfit || !free(partner.node) {
			return
		}
		if own := cost(partner); chosen == nil || own < least {
			chosen = partner
			least = own
		}
	}
	// A link is retested only between its own two ends.
	isCandidate := func(n *node) bool { return !retest.OfLink && n != suspect.node && n.usable() }
	for _, n := range r.nodes {
		if partner := n.matchingRail(suspect); isCandidate(n) && partner != nil {
			consider(partner)
		}
	}
	// If the same port is suspect on every node, take a partner from the next rail.
	if best == blame.Unfit {
		for _, n := range partition.Filter(r.nodes, isCandidate) {
			for _, ends := range r.railsAcross(suspect.node, n) {
				if ends[0] == suspect {
					consider(ends[1])
				}
			}
		}
	}
	if best > blame.Unfit || retest.Partner == nil {
		return chosen, best > blame.Unfit
	}
	partner := r.railAt(*retest.Partner)
	if partner != nil && free(partner.node) {
		return partner, true
	}
	return nil, partner != nil
}
