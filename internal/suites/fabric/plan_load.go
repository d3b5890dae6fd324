package fabric

import (
	"fmt"
	"slices"

	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/fabric/results/linkpeers"
	"ridgeline/internal/suites/fabric/results/switches"
)

// This file plans the rounds that tell congestion in the switches from a fault in a port or a path. There are three kinds. A probe
// repeats a slow link with nothing else running. A full round loads the uplinks of every leaf switch again, with new partners. A pass
// of reduced load repeats the slow links a few at a time. A round has steps, in each of which some trials run at once. A trial is one
// point on one link.

const (
	// probeCount is how many slow links are repeated alone.
	probeCount = 8
	// maxFullRounds bounds the rounds that load the uplinks again before any part is retested.
	maxFullRounds = 3
	// maxFullRoundsForNoise bounds those that run with no suspect.
	maxFullRoundsForNoise = 2
	// maxFullRoundsInDoubt bounds them in all. The later ones run last, if rounds are left and a group is still in doubt.
	maxFullRoundsInDoubt = 7
	// maxPasses bounds the rounds of reduced load.
	maxPasses = 3
	// maxSteps bounds the steps of a round in which only a few links run at once.
	maxSteps = 64
)

// followLoad returns the next round that the fabric's load calls for, or nil.
func (p *Plan) followLoad(load *linkpeers.Load) []suite.Case {
	if load == nil {
		return nil
	}
	if cases := p.probe(load); cases != nil {
		return cases
	}
	if cases := p.loadUplinks(load); cases != nil {
		return cases
	}
	return p.reduceLoad(load)
}

// trialOf returns the trial that gave a record. It reports false if either port can no longer be used.
func (p *Plan) trialOf(r *record.Record, point Point) (t Trial, usable bool) {
	t = Trial{Point: point, From: p.railAt(r.At), To: p.railAt(*r.Peer)}
	return t, t.From != nil && t.To != nil
}

// repeatCases returns a round of retests, with a case for each step. A step has the trials of each pair of hosts. load is the value of
// the records' linkpeers.DetailLoad.
func (p *Plan) repeatCases(title, load string, steps [][][]Trial) (cases []suite.Case) {
	if len(steps) > 0 {
		p.attempt++
	}
	for _, step := range steps {
		trials := func() [][]Trial { return step }
		cases = append(cases, &roundCase{Plan: p, title: title, round: p.round, attempt: p.attempt, load: load, trials: trials})
	}
	return cases
}

// probe repeats a few slow links, one at a time. If the whole fleet is under its ceiling, which is the rate that its hardware allows,
// each probe takes all the ports of its two hosts, since those may slow each other. Some are then also run with a larger message.
func (p *Plan) probe(load *linkpeers.Load) []suite.Case {
	point := pointOf(load.Group.Example)
	var steps, larger [][][]Trial
	count := min(probeCount, len(load.ToProbe))
	for i := range count {
		chosen := load.ToProbe[(2*i+1)*len(load.ToProbe)/(2*count)]
		var trials []Trial
		for _, r := range load.ToProbe {
			sameHosts := r.At.Host == chosen.At.Host && r.Peer.Host == chosen.Peer.Host && r.Round == chosen.Round
			if r != chosen && !(load.UnderCeiling && sameHosts) {
				continue
			}
			if t, usable := p.trialOf(r, point); usable && !slices.Contains(trials, t) {
				trials = append(trials, t)
			}
		}
		if trials == nil {
			continue
		}
		steps = append(steps, [][]Trial{trials})
		if load.UnderCeiling && point.Bytes < linkpeers.SaturatingBytes && i%3 == 0 {
			if saturating := p.withSaturatingSize(trials); saturating != nil {
				larger = append(larger, [][]Trial{saturating})
			}
		}
	}
	return p.repeatCases("slow links, alone", linkpeers.LoadProbe, slices.Concat(steps, larger))
}

// withSaturatingSize returns the trials with messages that fill any link, or nil if a port or its limit on locked memory rules that
// out.
func (p *Plan) withSaturatingSize(trials []Trial) (larger []Trial) {
	for _, t := range trials {
		t.Bytes = linkpeers.SaturatingBytes
		for _, rail := range []*Rail{t.From, t.To} {
			if rail.whyUnsupported(t.Point, p.Engine()) != "" || p.Engine() == Verbs && !rail.hasRoomFor(t.Bytes) {
				return nil
			}
		}
		larger = append(larger, t)
	}
	return larger
}

// loadUplinks loads every leaf again, with other partners, while some group's uplinks are suspect and nothing has settled that, or
// while there are too few flows to tell.
func (p *Plan) loadUplinks(load *linkpeers.Load) []suite.Case {
	i := slices.IndexFunc(load.Uplinks, func(s switches.Suspect) bool {
		// It takes a second round to find which ports an inferred group has.
		return !s.Refuted && (!s.Confirmed || s.Alternative != nil || s.Name == "" && load.FullRounds < 2)
	})
	switch {
	case i >= 0 && load.FullRounds < maxFullRounds:
		return p.fullRound(load, load.Uplinks[i])
	case load.FullRounds < maxFullRoundsForNoise && noiseCouldHideALoss(load):
		return p.fullRound(load, switches.Suspect{Group: switches.Group{Tier: 1}})
	}
	return nil
}

// noiseCouldHideALoss reports whether collisions make the flows so uneven that most leaves could be slower than the tolerance
// allows, and not be suspect.
func noiseCouldHideALoss(load *linkpeers.Load) bool {
	tooNoisy := partition.Filter(load.Leaves, func(leaf switches.GroupLoad) bool { return leaf.LeastLossSeen > load.Tolerance })
	return load.Congested && 2*len(tooNoisy) > len(load.Leaves)
}

// settleUplinks loads every leaf once more, if a group is slower than the tolerance allows and chance could still explain that.
func (p *Plan) settleUplinks(load *linkpeers.Load) []suite.Case {
	if load == nil || load.FullRounds >= maxFullRoundsInDoubt {
		return nil
	}
	i := slices.IndexFunc(load.Uplinks, func(s switches.Suspect) bool {
		// No number of rounds confirms a group that is slow on every rail.
		return s.Share < 1-load.Tolerance && !s.Confirmed && !s.Refuted && !s.OnEveryRail
	})
	if i < 0 {
		return nil
	}
	return p.fullRound(load, load.Uplinks[i])
}

// fullRound returns a round that loads all the uplinks of the suspect's tier, with new partners.
func (p *Plan) fullRound(load *linkpeers.Load, suspect switches.Suspect) []suite.Case {
	match := railPairs
	if suspect.AcrossRails {
		match = p.railsAcross
	}
	rails := p.matchRails(p.tree.UnderLoad(p.usableHosts(), suspect.Tier, load.FullRounds), match)
	var steps [][][]Trial
	for _, point := range withDirections(pointOf(load.Group.Example)) {
		steps = append(steps, point.trials(rails, nil))
	}
	return p.repeatCases("every uplink under load", linkpeers.LoadFull, steps)
}

func (p *Plan) usableHosts() (hosts []string) {
	for _, n := range p.nodes {
		if n.usable() {
			hosts = append(hosts, n.host)
		}
	}
	return hosts
}

// reduceLoad repeats the links that others may have slowed, a few at a time. Each pass has less load than the last.
func (p *Plan) reduceLoad(load *linkpeers.Load) []suite.Case {
	// So few links can each be retested alone.
	const few = 8
	isWorthwhile := load.Passes == 0 || load.PassHelped && len(load.ToRepeat) > few
	if !isWorthwhile || load.Passes >= maxPasses {
		return nil
	}
	point := pointOf(load.Group.Example)
	packer := newPassPacker(load)
	for _, r := range load.ToRepeat {
		if t, usable := p.trialOf(r, point); usable {
			packer.add(t)
		}
	}
	return p.repeatCases(fmt.Sprint("slow links under less load, pass ", load.Passes+1), linkpeers.LoadReduced, packer.batches())
}
