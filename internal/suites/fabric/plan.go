package fabric

import (
	"maps"
	"slices"

	"ridgeline/internal/pairwise"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/fabric/pairing"
)

// maxExtraRounds bounds the rounds of retests.
const maxExtraRounds = 9

// A Plan is the suite: the schedule's rounds, and then as many rounds of retests as the results call for.
type Plan struct {
	request  Request
	runner   Runner
	members  []*member
	byHost   map[string]*member
	schedule pairing.Schedule
	passes   []pass
	recorder
	// done has the links that an earlier part of the run has screened.
	done map[trialID]bool

	// round and attempt are the last that were handed out.
	round, attempt int
	// hung has the tests that cost a link a deadline in this round.
	hung map[hangID]bool
	// repeated has the points at which the schedule has been run again.
	repeated map[Point]bool
	closed   bool
}

// NewPlan fails only for what makes the whole run pointless. Each node's own problems are in the Notes.
func NewPlan(r Request, sites []Site, runner Runner) (*Plan, error) {
	engine, members, err := r.preflight(sites)
	if err != nil {
		return nil, err
	}
	r.Engine = engine.name()
	// A software device is bound by the CPU, and more QPs only starve each other.
	if slices.ContainsFunc(members, (*member).hasSoftwareRail) {
		r.QPs = either(r.QPs, []int{1})
	}
	if r, err = r.Resolve(); err != nil {
		return nil, err
	}
	p := &Plan{request: r, runner: runner, members: members, byHost: map[string]*member{}, passes: r.passes(), done: map[trialID]bool{}}
	p.repeated = map[Point]bool{}
	p.recorder = recorder{engine: engine, seconds: r.duration().Seconds(), expectations: r.Expectations()}
	for _, m := range members {
		p.byHost[m.host] = m
	}
	for i := range r.Earlier {
		if earlier := &r.Earlier[i]; earlier.OnLink() && earlier.Attempt == 0 {
			p.done[trialID{pointOf(earlier), earlier.At, *earlier.Peer}] = true
		}
	}
	return p, p.pair(sites)
}

// pair keeps CVS's pairs whatever has become of a node. Our own pairings deal only the nodes that can take part.
func (p *Plan) pair(sites []Site) (err error) {
	var (
		hosts []string
		pods  map[string]string
	)
	if p.request.PodsFromNodes() {
		if pods, err = Pods(sites); len(pods) < 2 && err != nil {
			return err
		}
	}
	for _, m := range p.members {
		if pods != nil && pods[m.host] != "" || pods == nil && (m.usable() || pairing.IsCVS(p.request.Pairing)) {
			hosts = append(hosts, m.host)
		}
	}
	if len(hosts) < 2 && len(sites) >= 2 {
		return nil
	}
	p.schedule, err = p.request.Schedule(hosts, pods)
	return err
}

// Engine is the one that preflight settled on.
func (p *Plan) Engine() string { return p.request.Engine }

// Inventory has each node's ports, with their GPUs.
func (p *Plan) Inventory() (nodes []record.Node) {
	for _, m := range p.members {
		nodes = append(nodes, m.inventory)
	}
	return nodes
}

// Notes are the records of all that preflight found.
func (p *Plan) Notes() (notes []record.Record) {
	for _, m := range p.members {
		notes = append(notes, m.notes...)
	}
	return notes
}

// Records is about how many the plan will give, with room for retests.
func (p *Plan) Records() (n int) {
	for _, round := range p.schedule.Rounds {
		for _, pair := range round {
			n += len(p.byHost[pair.Server].rails) * len(p.passes)
		}
	}
	return n + n/8
}

// Remaining leaves out the retests, which nobody knows of yet.
func (p *Plan) Remaining() int { return max(len(p.schedule.Rounds)-p.round, 0) * len(p.passes) }

// Next hands out a round at a time.
func (p *Plan) Next(sofar []record.Record) []suite.Case {
	p.hung = map[hangID]bool{}
	if p.round < len(p.schedule.Rounds) {
		p.round++
		return p.screen(p.schedule.Rounds[p.round-1], p.passes, p.done)
	} else if p.closed {
		return nil
	}
	for i := range p.request.Earlier {
		p.round, p.attempt = max(p.round, p.request.Earlier[i].Round), max(p.attempt, p.request.Earlier[i].Attempt)
	}
	if p.round-len(p.schedule.Rounds) < maxExtraRounds {
		p.round++
		if cases := p.followUp(sofar); cases != nil {
			return cases
		}
	}
	p.closed = true
	if notes := p.untested(sofar); notes != nil {
		return []suite.Case{&step{Plan: p, title: "coverage", notes: notes}}
	}
	return nil
}

// followUp returns the next round that the results call for, or nil.
func (p *Plan) followUp(sofar []record.Record) []suite.Case {
	links := pairwise.AnalyseLinks(sofar, record.Expectations{Tolerance: p.request.Tolerance, Inherited: p.request.Baselines}, true)
	retests := p.bookRetests(links)
	if cases := p.repeat(links, retests); cases != nil {
		return cases
	}
	if cases := retests.cases(); cases != nil {
		return cases
	}
	return p.reload(links.Reloads)
}

// repeat screens a small fleet twice more, so that its noise is known before a part is blamed.
// It takes only the main point, and those that are due for retests.
func (p *Plan) repeat(links *pairwise.Links, retests *roster) []suite.Case {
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
		cases = append(cases, p.screen(round, passesOf(points...), nil)...)
	}
	return cases
}

// screen runs each pass on every rail of every pair at once.
func (p *Plan) screen(pairs []pairing.Pair, passes []pass, done map[trialID]bool) (cases []suite.Case) {
	var rails [][][2]*Rail
	var orphans []record.Record
	for _, pair := range pairs {
		server, client := p.byHost[pair.Server], p.byHost[pair.Client]
		rails = append(rails, railPairs(server, client))
		if pairing.IsCVS(p.request.Pairing) && p.round == 1 && len(done) == 0 && server.lost != client.lost {
			orphans = append(orphans, p.orphaned(server, client, passes[0].Point))
		}
	}
	for _, pass := range passes {
		cases = append(cases, &step{Plan: p, title: pass.String(), round: p.round, notes: orphans, trials: func() (meetings [][]Trial) {
			for _, between := range rails {
				var trials []Trial
				for _, ends := range between {
					if pass.reversed {
						ends[0], ends[1] = ends[1], ends[0]
					}
					if t := (Trial{Point: pass.Point, From: ends[0], To: ends[1]}); !done[t.id()] {
						trials = append(trials, t)
					}
				}
				meetings = append(meetings, trials)
			}
			return meetings
		}})
		orphans = nil
	}
	return cases
}

// reload repeats a round in which links were slow under the fleet's load, at the points where they were.
func (p *Plan) reload(slow []*record.Record) []suite.Case {
	for _, round := range p.schedule.Rounds {
		partners := map[string]string{}
		for _, pair := range round {
			if p.byHost[pair.Server].usable() && p.byHost[pair.Client].usable() {
				partners[pair.Server], partners[pair.Client] = pair.Client, pair.Server
			}
		}
		var points []Point
		for _, r := range slow {
			if partners[r.At.Host] == r.Peer.Host && !slices.Contains(points, pointOf(r)) {
				points = append(points, pointOf(r))
			}
		}
		if points != nil {
			return p.screen(round, passesOf(points...), nil)
		}
	}
	return nil
}

// untested has a record for each node or rail that was fit to test and met no partner.
func (p *Plan) untested(sofar []record.Record) (notes []record.Record) {
	met, said := map[record.Place]bool{}, map[record.Place]bool{}
	for i := range sofar {
		if r := &sofar[i]; r.OnLink() {
			met[r.At], met[*r.Peer] = true, true
		} else if r.Suite == record.Fabric && r.Case == record.WholeDevice {
			said[r.At] = true
		}
	}
	for _, m := range p.members {
		idle := slices.DeleteFunc(slices.Clone(m.rails), func(r *Rail) bool { return met[r.Place] })
		switch at := (record.Place{Host: m.host}); {
		case !m.usable() || said[at] && p.request.Earlier != nil:
		case slices.Contains(p.schedule.LeftOut, m.host):
			note := notTested(at, p.request.Pairing+" pairing leaves it without a partner; adaptive and all leave out no node")
			note.Details[record.DetailUnpairedBy] = p.request.Pairing
			notes = append(notes, note)
		case len(idle) == len(m.rails) && p.request.Focus != nil:
			notes = append(notes, notTested(at, "it had no part in what is being retested"))
		case len(idle) == len(m.rails):
			notes = append(notes, notTested(at, "it had no partner that could be tested"))
		default:
			for _, r := range idle {
				notes = append(notes, notTested(r.Place, "none of its node's partners could test this rail"))
			}
		}
	}
	return notes
}
