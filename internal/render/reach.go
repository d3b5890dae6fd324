package render

import "ridgeline/internal/record"

// A reach is how much of a run's nodes one suite has figures for.
type reach struct {
	suite   string
	counts  map[record.Status]int
	hosts   map[string]bool
	devices map[record.Place]bool
	// nodes and ranks are of the largest group, whose records need not name its members.
	nodes, ranks int64
	// troubled are the hosts with a record that is not ok, and leftOut those of them that had been found bad.
	troubled, leftOut map[string]bool
}

func newReach(suite string) *reach {
	return &reach{suite: suite, counts: map[record.Status]int{}, hosts: map[string]bool{}, devices: map[record.Place]bool{},
		troubled: map[string]bool{}, leftOut: map[string]bool{}}
}

// A survey is one run's coverage.
type survey struct {
	run     record.Run
	hosts   sample
	lost    map[string]bool
	reaches []*reach
}

func surveyOf(run record.Run) *survey {
	s, bySuite := &survey{run: run, lost: map[string]bool{}}, map[string]*reach{}
	reachOf := func(suite string) *reach {
		if bySuite[suite] == nil {
			bySuite[suite] = newReach(suite)
			s.reaches = append(s.reaches, bySuite[suite])
		}
		return bySuite[suite]
	}
	for i := 0; commandOf(run) == "run" && i < len(record.Stages); i++ {
		reachOf(record.Stages[i])
	}
	for _, node := range run.Inventory() {
		s.hosts.add(node.Host)
	}
	for i := range run.Records {
		r := &run.Records[i]
		if r.Case == record.Unreachable {
			s.hosts.add(r.At.Host)
			s.lost[r.At.Host] = true
		} else if r.IsCase() && reachOf(r.Suite).add(r, r.CountedStatus()) {
			if s.hosts.add(r.At.Host); r.Peer != nil {
				s.hosts.add(r.Peer.Host)
			}
		}
	}
	return s
}

// add reports whether the record may be from somewhere new, which few of a fleet's million are.
func (c *reach) add(r *record.Record, status record.Status) bool {
	if c.counts[status]++; status != record.OK && status != record.Wrong {
		c.troubled[r.At.Host] = true
		c.leftOut[r.At.Host] = c.leftOut[r.At.Host] || r.Details[record.DetailFoundBad] != ""
		return true
	} else if !c.isGroup() && c.devices[r.At] && (r.Peer == nil || c.devices[*r.Peer]) {
		return false
	}
	if c.hosts[r.At.Host], c.devices[r.At] = true, true; r.Peer != nil {
		c.hosts[r.Peer.Host], c.devices[*r.Peer] = true, true
	}
	if c.isGroup() {
		nodes, _ := r.Params.Int(record.ParamNodes)
		ranks, _ := r.Params.Int(record.ParamRanks)
		c.nodes, c.ranks = max(c.nodes, nodes), max(c.ranks, ranks)
		for _, rank := range r.Ranks {
			c.hosts[rank.At.Host] = true
		}
	}
	return true
}

func (c *reach) isGroup() bool { return c.suite == record.Collective || c.suite == record.MoE }
