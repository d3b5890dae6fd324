package collective

import (
	"context"
	"fmt"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/suite/rankjob"
)

// A job is the ranks of a layout and their workers. These start with the first case, and the stage ends them after the last.
type job struct {
	*layout
	request Request
	// largest is the size of the largest message, in bytes.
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
		if j.Class == device.ClassCPU {
			return byRank
		}
		return byRank[:1] // NCCL needs only the first process's address, which holds its unique IDs
	}
	_, err := bootstrap.Start(ctx, &j.Job, j.Layout, config, peers)
	return err
}

// run checks and times one call, and returns a result for each rank. partners gives each rank's partner in a Swap, and is nil
// otherwise. Any error leaves the job broken.
func (j *job) run(ctx context.Context, call device.Collective, pace measure.LockstepConfig, partners []int) (byRank []rankResult, err error) {
	defer func() { j.Broken = err != nil }()
	if !j.Started() {
		if err := j.start(ctx); err != nil {
			return nil, err
		}
	}
	rankResults, err := measureCall.CallAll(ctx, j.Workers, "running "+title(call), func(i int) measureRequest {
		request := measureRequest{Call: call, Seed: j.request.Seed, Checks: j.request.Checks, Pace: pace}
		if partners != nil {
			for _, r := range j.Processes[i].Ranks {
				request.Partners = append(request.Partners, partners[r.ID])
			}
		}
		return request
	})
	for _, ofProcess := range rankResults {
		byRank = append(byRank, ofProcess...)
	}
	return byRank, err
}

func title(c device.Collective) string {
	return fmt.Sprintf("%s of %d bytes of %s", c.Operation, c.Bytes, c.DType)
}
