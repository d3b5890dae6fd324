package collective

import (
	"context"
	"fmt"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/suite/rankjob"
)

// A job is a layout's workers. They start with its first case, and the stage ends them after its last.
type job struct {
	*layout
	request Request
	// largest is the bytes of the largest message.
	largest int64

	rankjob.Job
}

func (j *job) start(ctx context.Context) error {
	config := func(c device.CommConfig) device.CommConfig {
		c.Groups = len(j.groups)
		c.BufferBytes = max(j.largest, j.probeBytes()) + guardBytes
		c.Replays = j.request.Replays
		return c
	}
	peers := func(byRank []device.Peer) []device.Peer {
		if j.Kind == device.CPU {
			return byRank
		}
		return byRank[:1] // NCCL needs only the first process's address, which holds its unique IDs
	}
	_, err := bootstrap.Start(ctx, &j.Job, j.Layout, config, peers)
	return err
}

// run returns a report for each rank. It takes partners, by rank, only for a Swap.
func (j *job) run(ctx context.Context, call device.Collective, pace measure.Pace, partners []int) (byRank []report, err error) {
	defer func() { j.Broken = err != nil }()
	if !j.Started() {
		if err := j.start(ctx); err != nil {
			return nil, err
		}
	}
	reports, err := measureCall.CallAll(ctx, j.Workers, "running "+title(call), func(i int) order {
		o := order{Call: call, Seed: j.request.Seed, Checks: j.request.Checks, Pace: pace}
		if partners != nil {
			for _, r := range j.Processes[i].Ranks {
				o.Partners = append(o.Partners, partners[r.ID])
			}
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
