package blame

import (
	"slices"

	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/measure"
	"ridgeline/internal/op"
	"ridgeline/internal/result"
)

// SlowShare is the share of the usual rate under which some ranks of a record's job are slow together.
func SlowShare(r *result.Record) float64 {
	switch {
	case slices.Contains(r.Labels, result.LabelOversubscribed):
		return 1.0 / 20 // among ranks that take turns on a core, only a starved link between nodes can be told
	case r.Impl == op.CPU:
		return 1.0 / 3 // CPU ranks differ by which caches and sockets they share
	}
	return 0.6 // GPUs are steady enough to show a link that came up at half its speed
}

// A Group is one collective among some nodes of a slow whole.
type Group struct {
	*result.Record
	Hosts []string
}

func (g Group) rate() float64 { return g.Metrics[result.BusBW] }

// A Split is what the parts of a slow collective have shown.
//
// It starts with pairs and not with halves, since two halves that each hold a bad node look alike. A quick pair clears both its nodes.
// Only where every pair is quick is the whole halved, and halved again, to find the least group that is slow.
type Split struct {
	Groups []Group
	// Usual is the upper quartile of the pairs.
	Usual   float64
	cleared map[string]bool
}

// witnesses is how many cleared partners convict a node, and how often a pair of cleared nodes must be slow.
const witnesses = 2

// NewSplit takes the records of one kind of device.
func NewSplit(records []result.Record, impl string) *Split {
	s := &Split{cleared: map[string]bool{}}
	var rates []float64
	for i := range records {
		r := &records[i]
		if r.Suite != result.Collective || r.Impl != impl || r.Status != result.OK || r.Details[result.DetailHosts] == "" || r.Round == 0 {
			continue
		}
		if hosts, _ := hostlist.Expand(r.Details[result.DetailHosts]); len(hosts) >= 2 { // a list that does not expand says nothing
			if s.Groups = append(s.Groups, Group{r, hosts}); len(hosts) == 2 {
				rates = append(rates, r.Metrics[result.BusBW])
			}
		}
	}
	s.Usual = measure.UpperQuartile(rates)
	for _, g := range s.Groups {
		if len(g.Hosts) == 2 && !s.Slow(g) {
			s.cleared[g.Hosts[0]], s.cleared[g.Hosts[1]] = true, true
		}
	}
	return s
}

// Slow holds a pair to the other pairs, and any group to the limit that the whole missed, unless the usual pair misses that too.
func (s *Split) Slow(g Group) bool {
	limit := g.Metrics[result.LimitBusBW]
	return len(g.Hosts) == 2 && g.rate() < SlowShare(g.Record)*s.Usual || g.rate() < limit && s.Usual >= limit
}

// A Suspicion is a node that no pair has cleared, a pair of cleared nodes, or a larger group.
type Suspicion struct {
	Hosts []string
	// Slow are the groups that accuse it.
	Slow []Group
	// Firm says that more trials would tell nothing.
	Firm bool
}

// Suspicions lists the nodes, the pairs, and then the groups that have no slow part.
func (s *Split) Suspicions() (all []Suspicion) {
	byHosts, quick := map[[2]string]int{}, map[[2]string]bool{}
	accuse := func(g Group, hosts ...string) {
		key := [2]string{slices.Min(hosts), slices.Max(hosts)}
		if _, known := byHosts[key]; !known {
			byHosts[key], all = len(all), append(all, Suspicion{Hosts: hosts})
		}
		all[byHosts[key]].Slow = append(all[byHosts[key]].Slow, g)
	}
	for _, g := range s.Groups {
		if len(g.Hosts) == 2 && !s.Slow(g) {
			quick[[2]string{slices.Min(g.Hosts), slices.Max(g.Hosts)}] = true
		}
	}
	for _, g := range s.Groups {
		uncleared := slices.DeleteFunc(slices.Clone(g.Hosts), func(host string) bool { return s.cleared[host] })
		switch {
		case !s.Slow(g):
		case len(g.Hosts) > 2:
			if !slices.ContainsFunc(s.Groups, func(part Group) bool { return s.Slow(part) && isPartOf(part.Hosts, g.Hosts) }) {
				all = append(all, Suspicion{Hosts: g.Hosts, Slow: []Group{g}})
			}
		case len(uncleared) == 0 && !quick[[2]string{slices.Min(g.Hosts), slices.Max(g.Hosts)}]:
			accuse(g, g.Hosts...)
		default:
			for _, host := range uncleared {
				accuse(g, host)
			}
		}
	}
	for i, suspect := range all {
		all[i].Firm = len(suspect.Hosts) == 2 && len(suspect.Slow) >= witnesses || len(suspect.Hosts) == 1 && len(s.witnessesOf(suspect)) >= witnesses
	}
	return all
}

func isPartOf(part, whole []string) bool {
	return len(part) < len(whole) && !slices.ContainsFunc(part, func(host string) bool { return !slices.Contains(whole, host) })
}

func (s *Split) witnessesOf(node Suspicion) (partners []string) {
	for _, g := range node.Slow {
		for _, host := range g.Hosts {
			if s.cleared[host] && !slices.Contains(partners, host) {
				partners = append(partners, host)
			}
		}
	}
	return partners
}

// Next returns the groups to run at once, which share no node, or none when all is known.
// missed says that the whole was under its limit, without which no larger group can be called slow.
func (s *Split) Next(hosts []string, missed bool) (groups [][]string) {
	tried, busy := map[string]bool{}, map[string]bool{}
	name := func(group []string) string { return hostlist.Compress(slices.Sorted(slices.Values(group))) }
	for _, g := range s.Groups {
		tried[name(g.Hosts)] = true
	}
	add := func(again bool, group ...string) bool {
		if !again && tried[name(group)] || slices.ContainsFunc(group, func(host string) bool { return busy[host] || !slices.Contains(hosts, host) }) {
			return false
		}
		for _, host := range group {
			busy[host] = true
		}
		groups = append(groups, group)
		return true
	}
	for i, host := range hosts {
		add(false, host, hosts[(i+1)%len(hosts)])
	}
	if groups != nil {
		return groups
	}
	suspicions := s.Suspicions()
	if len(suspicions) == 0 && missed {
		suspicions = []Suspicion{{Hosts: hosts}}
	}
	for _, suspect := range suspicions {
		switch n := len(suspect.Hosts); {
		case suspect.Firm:
		case n == 1:
			_ = slices.ContainsFunc(hosts, func(partner string) bool { return s.cleared[partner] && add(false, suspect.Hosts[0], partner) })
		case n == 2:
			add(true, suspect.Hosts...)
		case n >= 6: // smaller halves would be pairs
			add(false, suspect.Hosts[:n/2]...)
			add(false, suspect.Hosts[n/2:]...)
		}
	}
	return groups
}
