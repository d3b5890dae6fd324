package nccltests

import (
	"cmp"
	"slices"

	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/op"
	"ridgeline/internal/partition"
	"ridgeline/internal/result"
)

// A sweep is one run of one program, from its text or its JSON. What the log does not say is zero.
type sweep struct {
	// operation is the log's own word. mentioned is from a command line that was echoed before it.
	operation, mentioned string
	impl, version        string
	// params and labels go on every record.
	params  result.Params
	labels  []string
	members []member
	// models are the members' distinct GPU models, sorted.
	models []string
	// ranks is a group's size, where the members do not give it.
	ranks  int
	layout *layout
	rows   []row
	// unfinished is a row that was begun.
	unfinished *row

	// begun says that the log has the start of the run, and so should have its end.
	begun, ended bool
	// own marks a table that Ridgeline printed.
	own bool
	// outOfBounds is the footer's count, where it is not 0.
	outOfBounds, underMinimum string
	failure, lastWords        string
	// mixed says that some rows could as well be another sweep's.
	mixed bool
	stage stage
}

type member struct {
	result.Rank
	group, device int
}

// A row is one size. Its placements are out of place and in place.
type row struct {
	bytes, count int64
	dtype        op.DType
	reduction    string
	// root is -1 where there is none.
	root       int
	group      string
	placements []placement
}

type placement struct {
	inPlace         bool
	timeUS, cpuUS   float64
	algBW, busBW    float64
	check           string // #wrong, or the largest error, as printed; "" where it was not checked
	absent, corrupt bool
}

func (r row) reduces() bool { return r.reduction != "" && r.reduction != "none" }

// firstGroup is the group whose size the table's figures are scaled by.
func (s *sweep) firstGroup() (group []result.Rank, groups int) {
	seen := map[int]bool{}
	for _, m := range s.members {
		if seen[m.group] = true; m.group == s.members[0].group {
			group = append(group, m.Rank)
		}
	}
	return group, len(seen)
}

// statedRanks is 0 where the log has no list of devices.
func (s *sweep) statedRanks() int {
	group, _ := s.firstGroup()
	return cmp.Or(s.ranks, len(group))
}

// place gives a record its ranks' hosts.
func (s *sweep) place(r *result.Record) {
	group, groups := s.firstGroup()
	if r.At.Host = result.Unknown; len(group) == 0 {
		return
	}
	hosts := partition.Keys(group, func(rank result.Rank) string { return rank.At.Host })
	r.At, r.Params["nodes"], r.Details[result.DetailHosts] = group[0].At, len(hosts), hostlist.Compress(hosts)
	if groups > 1 {
		r.Params["groups"] = groups // whose times are averaged, so that they say nothing of one pair
	} else if len(hosts) == 2 {
		r.Peer = &group[slices.IndexFunc(group, func(rank result.Rank) bool { return rank.At.Host == hosts[1] })].At
	}
}
