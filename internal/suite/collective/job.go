package collective

import (
	"context"
	"crypto/rand"
	"fmt"

	"ridgeline/internal/cluster"
	"ridgeline/internal/measure"
	"ridgeline/internal/op"
)

// A job is a layout's workers. They start with its first case, and the stage ends them after its last.
type job struct {
	*layout
	request Request
	// largest is the bytes of the largest message.
	largest int64

	members []cluster.Member
	pids    map[*process]int
	wiring  op.Wiring
	broken  bool
}

func (j *job) start(ctx context.Context) error {
	for _, p := range j.processes {
		name := fmt.Sprint("rank ", p.ranks[0].Rank)
		if len(p.ranks) > 1 {
			name = fmt.Sprintf("the process of ranks %d to %d", p.ranks[0].Rank, p.ranks[len(p.ranks)-1].Rank)
		}
		w, err := p.site.Worker(name, j.environment(p)...)
		if err != nil {
			return fmt.Errorf("%s on %s was lost while %s: %w", name, p.site.Host, starting, err)
		}
		j.members = append(j.members, cluster.Member{Worker: w, Name: name + " on " + p.site.Host})
	}

	common := op.Enrolment{
		Kind: j.Kind, Ranks: len(j.ranks), Groups: len(j.groups), AreaBytes: max(j.largest, j.probeBytes()) + guardBytes, Replays: j.Replays,
		Secret: []byte(rand.Text() + rand.Text()), Shared: j.sharesMemory,
	}
	entries, err := enrol.CallAll(ctx, j.members, starting, func(i int) op.Enrolment {
		e, p := common, j.processes[i]
		e.Listen, e.Crowded = j.listen(p.site), p.crowded
		for _, r := range p.ranks {
			e.Seats = append(e.Seats, r.Seat)
		}
		return e
	})
	if err != nil {
		return err
	}
	j.pids = map[*process]int{}
	var peers []op.Peer
	for i, p := range j.processes {
		if j.pids[p] = entries[i].PID; j.Kind == op.CPU || i == 0 {
			peers = append(peers, op.Peer{Node: p.ranks[0].node, Group: p.ranks[0].Group, Card: entries[i].Card})
		}
	}
	wirings, err := connect.CallAll(ctx, j.members, connecting, func(int) []op.Peer { return peers })
	if err == nil {
		j.wiring = wirings[0]
	}
	return err
}

// run returns a report for each rank. It takes partners, by rank, only for a Swap.
func (j *job) run(ctx context.Context, call op.Collective, pace measure.Pace, partners []int) (byRank []report, err error) {
	defer func() { j.broken = err != nil }()
	if j.members == nil {
		if err := j.start(ctx); err != nil {
			return nil, err
		}
	}
	reports, err := measureCall.CallAll(ctx, j.members, "running "+title(call), func(i int) order {
		o := order{Call: call, Seed: j.request.Seed, Checks: j.request.Checks, Pace: pace}
		for k := 0; partners != nil && k < len(j.processes[i].ranks); k++ {
			o.Partners = append(o.Partners, partners[j.processes[i].ranks[k].Rank])
		}
		return o
	})
	for _, ofProcess := range reports {
		byRank = append(byRank, ofProcess...)
	}
	return byRank, err
}

func title(c op.Collective) string {
	return fmt.Sprintf("%s of %d bytes of %s", c.Operation, c.Bytes, c.DType)
}
