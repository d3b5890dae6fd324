package collective

import (
	"cmp"
	"context"
	"fmt"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/suite/rankjob"
)

const (
	// ncclTestsCalls is how many calls nccl-tests times together by default, each in a different slot, or part, of its buffers.
	ncclTestsCalls = 20
	// maxSlots bounds the cost of checking every slot. That many slots exceed a GPU's cache at every size where bandwidth matters.
	maxSlots = 64
)

// A job is a set of ranks and their worker processes. The workers start with the first case, and end after the last.
type job struct {
	*layout
	request Request
	// largest is the size of the largest message, in bytes.
	largest int64
	// isForFloors marks the extra job that runs an all-reduce within each node, to compare with its GPUs' gpumodel.Floor.
	// It runs after the job over all nodes, so it does not probe the ranks or read NCCL's log again.
	isForFloors bool

	rankjob.Job
}

func (j *job) start(ctx context.Context) error {
	config := func(c device.CommConfig) device.CommConfig {
		c.Groups = len(j.groups)
		c.BufferBytes = max(j.largest, j.probeBytes()) + j.paddingBytes()
		c.Replays = j.request.Replays
		c.Registration = j.request.Registration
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

// paddingBytes is the room that a buffer needs beyond the largest message: for the guard bytes after the output, and between a GPU's
// slots.
func (j *job) paddingBytes() int64 {
	if j.Class == device.ClassCPU {
		return guardBytes
	}
	return maxSlots * 2 * device.SlotPadding
}

// pace returns how the sweep's calls are sampled.
func (j *job) pace() measure.LockstepConfig {
	pace := j.request.Pace
	// Ranks that share a GPU take milliseconds for each call, and their speed means nothing, so they need no minimum.
	if j.Class == device.ClassGPU && !j.SharesGPUs {
		pace.MinCalls = ncclTestsCalls
	}
	return pace
}

// slots returns how many parts of the buffers a call rotates through. As in nccl-tests, there is one for each call of a sample,
// while the largest message's buffers have room.
func (j *job) slots(call device.Collective) int {
	if j.Class == device.ClassCPU || call.Operation == device.Swap {
		return 1
	}
	return min(int(j.largest/call.Bytes), cmp.Or(j.request.Pace.Calls, ncclTestsCalls), maxSlots)
}

// run checks and times one call, and returns a result for each rank. partners gives each rank's partner in a Swap, and is nil
// otherwise. Any error leaves the job broken.
func (j *job) run(
	ctx context.Context, call device.Collective, pace measure.LockstepConfig, partners []int,
) (byRank []rankResult, err error) {
	defer func() { j.Broken = err != nil }()
	if !j.Started() {
		if err := j.start(ctx); err != nil {
			return nil, err
		}
	}
	rankResults, err := measureCall.CallAll(ctx, j.Workers, "running "+title(call), func(i int) measureRequest {
		request := measureRequest{Call: call, Seed: j.request.Seed, Checks: j.request.Checks, Pace: pace, Slots: j.slots(call)}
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
