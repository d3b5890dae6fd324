package judge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ridgeline/internal/op"
	"ridgeline/internal/result"
)

// A proof is what a retest must show of a place.
type proof int

const (
	nothing proof = iota
	present
	measured
)

// Unproved has an error record for each place that failed a suite in the parent, and of which the retest has shown nothing.
// Without them, a GPU that has since left the bus, or a node that was left off the list, would pass.
func (f *Failures) Unproved(retest result.Run, suite string) (records []result.Record) {
	there, failed, tested := map[result.Place]bool{}, map[result.Place]bool{}, map[result.Place]bool{}
	mark := func(set map[result.Place]bool, at result.Place) {
		for _, p := range enclosing(at) {
			set[p] = true
		}
	}
	for _, node := range retest.Manifest.Inventory {
		there[result.Place{Host: node.Host}] = true
		for _, device := range node.Devices {
			mark(there, result.Place{Host: node.Host, Device: device.Name})
		}
	}
	d, excused := f.suites[suite], map[result.Place]bool{}
	// A group's record names only its first rank.
	grouped := suite == result.Collective || suite == result.MoE
	for i := range retest.Records {
		switch r := &retest.Records[i]; {
		case r.Case == result.Unreachable || r.Suite == suite && (r.Status == result.Error || r.Details[result.DetailFoundBad] != ""):
			failed[r.At] = true
		case r.Suite == suite && r.Details[result.DetailUnpairedBy] != "":
			// The pairing would leave it out of any run, and it had no part in what failed.
			excused[r.At] = !d.linked[r.At.Host] && !d.places[r.At]
		case r.Suite != suite || r.Status == result.Skipped:
		case grouped:
			mark(tested, result.Place{Device: r.At.Device})
		default:
			if mark(tested, r.At); r.Peer != nil {
				mark(tested, *r.Peer)
			}
		}
	}
	busy, owed := newCensus(retest).busy, d.owed
	for _, at := range slices.SortedFunc(maps.Keys(owed), func(a, b result.Place) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.Device, b.Device))
	}) {
		subject, why := at, ""
		if grouped {
			subject = result.Place{Device: enclosing(at)[1].Device}
		}
		switch {
		case owed[at] == nothing || excused[at] || slices.ContainsFunc(enclosing(at), func(p result.Place) bool { return failed[p] }):
		case suite == result.Fabric && strings.HasPrefix(at.Device, op.CUDA): // its inventory is of ports
		case !there[result.Place{Host: at.Host}]:
			why = "it is not among this run's nodes"
		case !there[at] && !tested[at]:
			why = "the node has no such device now"
		case owed[at] == present:
		case !tested[subject]:
			why = "nothing was measured on it"
		case grouped && f.fleet && len(retest.Manifest.Inventory) == 1:
			why = "it had no other node to run with"
		case busy[at] && !grouped && suite != result.Fabric:
			why = "it was busy with other work"
		}
		if why != "" {
			failed[at], records = true, append(records, result.Record{
				// The param keeps a resumed run from taking it for a note that it has already.
				Schema: result.Schema, Suite: suite, Case: result.WholeDevice, Params: result.Params{"retest": true}, Metrics: map[string]float64{}, At: at,
				Status: result.Error, Reason: fmt.Sprintf("%v is not cleared of what failed in %s: %s", at, f.parent, why),
			})
		}
	}
	return records
}
