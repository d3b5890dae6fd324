package judge

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/record"
)

func blameAmong(records ...record.Record) string {
	for i := range records {
		if records[i].Metrics == nil {
			records[i].Metrics = map[string]float64{record.TimeUS: 1}
		}
	}
	var lines []string
	for _, f := range allFindings(record.Run{Records: records}) {
		lines = append(lines, fmt.Sprint(f.Level, " ", f.Kind, " ", f.At))
	}
	return strings.Join(lines, "; ")
}

// probed is a job whose ranks swap at 100 GB/s on a node and at 40 between nodes, times the lower share of the two.
func probed(nodes, gpus int, share func(rank int, betweenNodes bool) float64, labels ...string) record.Record {
	r := record.Record{Suite: record.Collective, Case: "all_reduce", Status: record.OK, Labels: labels}
	for rank := range nodes * gpus {
		node, gpu := rank/gpus, rank%gpus
		entry := record.Rank{Rank: rank, At: record.Place{Host: fmt.Sprint("n", node), Device: fmt.Sprint("cuda:", gpu)}}
		for _, step := range []int{1, -1} {
			if near := node*gpus + (gpu+gpus+step)%gpus; gpus > 2 {
				entry.Probes = append(entry.Probes, record.Probe{Partner: near, GBytes: 100 * min(share(rank, false), share(near, false))})
			}
			if far := (node+nodes+step)%nodes*gpus + gpu; nodes > 2 || nodes == 2 && step == 1 {
				entry.Probes = append(entry.Probes, record.Probe{Partner: far, GBytes: 40 * min(share(rank, true), share(far, true))})
			}
		}
		r.Ranks = append(r.Ranks, entry)
	}
	return r
}

func TestStragglers(t *testing.T) {
	slow := func(share float64, between bool, ranks ...int) func(int, bool) float64 {
		return func(rank int, betweenNodes bool) float64 {
			if betweenNodes == between && slices.Contains(ranks, rank) {
				return share
			}
			return 1
		}
	}
	for i, c := range []struct {
		record.Record
		want string
	}{
		{probed(4, 8, slow(0.8, false, 9)), ""},
		{probed(8, 1, slow(0.5, true, 3)), "warn host [n3]"},
		{probed(2, 8, slow(0.5, true, 11)), "warn unresolved [n0 cuda:3 n1 cuda:3]"},
		{probed(1, 8, slow(0.2, false, 5)), "warn device [n0 cuda:5]"},
		{probed(1, 3, slow(0.2, false, 0)), "warn device [n0 cuda:0]"},
		{probed(4, 8, slow(0.2, true, 19)), "warn device [n2 cuda:3]"},
		{probed(3, 4, slow(0.2, true, 4, 5, 6, 7)), "warn host [n1]"},
		{probed(3, 4, slow(0.2, false, 4, 5, 6, 7)), "warn host [n1]"},
		{probed(1, 8, slow(0.2, false, 1, 3)), "warn device [n0 cuda:1]; warn device [n0 cuda:3]; warn unresolved [n0 cuda:2]"},
		{probed(1, 8, slow(0.01, false, 5), record.LabelSharedGPU), ""},
		{probed(3, 1, slow(0.2, true, 1), record.LabelOversubscribed), ""},
		{probed(3, 1, slow(0.01, true, 1), record.LabelOversubscribed), "fail host [n1]"},
	} {
		if got := blameAmong(c.Record); got != c.want {
			t.Errorf("case %d: %q, want %q", i, got, c.want)
		}
	}
}

func TestAWrongCollectiveBlamesTheRanksThatHoldIt(t *testing.T) {
	r := probed(2, 2, func(int, bool) float64 { return 1 })
	r.Status, r.At, r.Ranks[3].WrongElements = record.Wrong, r.Ranks[0].At, 1
	if got := blameAmong(r); got != "fail wrong-result [n1 cuda:1]" {
		t.Error(got)
	}
}

func TestSocketsAreAFindingOnlyBetweenNodesWithRDMA(t *testing.T) {
	for facts, want := range map[[3]string]string{
		{"2", "Socket", "2"}: "warn sockets-on-rdma []", {"2", "IB", "2"}: "", {"2", "Socket", "0"}: "", {"1", "Socket", "1"}: "",
	} {
		if got := blameAmong(record.Record{
			Suite: record.Collective, Status: record.OK, Params: record.Params{"nodes": facts[0]},
			Details: map[string]string{record.DetailNetwork: facts[1], record.DetailRDMAHosts: facts[2]},
		}); got != want {
			t.Errorf("%v: %q", facts, got)
		}
	}
}
