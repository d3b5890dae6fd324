package collective

import (
	"context"
	"fmt"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/suite/placement"
)

// A job is a layout's workers. They start with its first case, and the stage ends them after its last.
type job struct {
	*layout
	request Request
	// largest is the bytes of the largest message.
	largest int64

	members []cluster.Member
	pids    map[*placement.Process]int
	wiring  device.TransportInfo
	broken  bool
}

func (j *job) start(ctx context.Context) (err error) {
	if j.members, err = j.Start(); err != nil {
		return err
	}
	enrolments := j.CommConfigs()
	entries, err := enrol.CallAll(ctx, j.members, placement.Starting, func(i int) device.CommConfig {
		e := enrolments[i]
		e.Groups, e.BufferBytes, e.Replays = len(j.groups), max(j.largest, j.probeBytes())+guardBytes, j.request.Replays
		return e
	})
	if err != nil {
		return err
	}
	j.pids = map[*placement.Process]int{}
	var peers []device.Peer
	for i, p := range j.Processes {
		if j.pids[p] = entries[i].PID; j.Kind == device.CPU || i == 0 {
			peers = append(peers, device.Peer{Node: p.Ranks[0].Node, Group: p.Ranks[0].Group, Address: entries[i].Card})
		}
	}
	wirings, err := connect.CallAll(ctx, j.members, placement.Connecting, func(int) []device.Peer { return peers })
	if err == nil {
		j.wiring = wirings[0]
	}
	return err
}

// run returns a report for each rank. It takes partners, by rank, only for a Swap.
func (j *job) run(ctx context.Context, call device.Collective, pace measure.Pace, partners []int) (byRank []report, err error) {
	defer func() { j.broken = err != nil }()
	if j.members == nil {
		if err := j.start(ctx); err != nil {
			return nil, err
		}
	}
	reports, err := measureCall.CallAll(ctx, j.members, "running "+title(call), func(i int) order {
		o := order{Call: call, Seed: j.request.Seed, Checks: j.request.Checks, Pace: pace}
		for k := 0; partners != nil && k < len(j.Processes[i].Ranks); k++ {
			o.Partners = append(o.Partners, partners[j.Processes[i].Ranks[k].ID])
		}
		return o
	})
	for _, ofProcess := range reports {
		byRank = append(byRank, ofProcess...)
	}
	return byRank, err
}

func title(c device.Collective) string {
	return fmt.Sprintf("%s of %d bytes of %s", c.Operation, c.Bytes, c.DType)
}
