package cuda

import (
	"ridgeline/internal/backend/cuda/nccl"
	"ridgeline/internal/device"
)

// bind returns a function that queues one call of a collective on every rank's stream.
func (c *communicator) bind(collective device.Collective) (queue func() error, err error) {
	calls := map[*ncclRank]*rankCall{}
	for _, r := range c.ranks {
		if calls[r], err = r.bind(collective); err != nil {
			return nil, err
		}
	}
	first := calls[c.ranks[0]]
	if len(c.ranks) == 1 && !first.pointToPoint {
		return first.queue, nil
	}
	return func() error {
		err := c.inGroupCall(func(r *ncclRank) error { return calls[r].queue() })
		if err != nil || !first.copyBack {
			return err
		}
		return c.forEachRank(func(r *ncclRank) error {
			call := calls[r]
			return r.context.MemcpyDtoDAsync(call.send, call.recv, call.recvBytes, r.stream)
		})
	}, nil
}

// A rankCall is one rank's part in a collective.
type rankCall struct {
	queue func() error
	// pointToPoint marks a collective that is made of sends and receives, which need a group call even for one rank.
	pointToPoint bool
	// copyBack marks an in-place call that NCCL cannot do in place. The call receives into the other buffer, and copies the result back.
	copyBack   bool
	send, recv uintptr
	recvBytes  int64
}

func (r *ncclRank) address(region device.Region) uintptr {
	return r.buffers[region.Buffer].address + uintptr(region.Offset*region.DType.Size())
}

// bind prepares this rank's part of a collective.
func (r *ncclRank) bind(c device.Collective) (*rankCall, error) {
	sent, received := c.Regions(r.Rank)
	copyBack := c.InPlace && (c.Operation == device.AllToAll || c.Operation == device.SendRecv)
	if copyBack {
		received.Buffer = device.Input
	}
	send := r.address(sent)
	recv := r.address(received)
	call := &rankCall{copyBack: copyBack, send: send, recv: recv, recvBytes: received.Len * c.DType.Size()}

	count := c.Count(r.GroupSize)
	dtype := ncclType(c.DType)
	op, err := r.redOp(c)
	if err != nil {
		return nil, err
	}
	switch c.Operation {
	case device.AllReduce:
		call.queue = func() error { return r.group.AllReduce(send, recv, count, dtype, op, r.stream) }
	case device.AllGather:
		call.queue = func() error { return r.group.AllGather(send, recv, count, dtype, r.stream) }
	case device.ReduceScatter:
		call.queue = func() error { return r.group.ReduceScatter(send, recv, count, dtype, op, r.stream) }
	case device.Broadcast:
		call.queue = func() error { return r.group.Broadcast(send, recv, count, dtype, c.Root, r.stream) }
	case device.Reduce:
		call.queue = func() error { return r.group.Reduce(send, recv, count, dtype, op, c.Root, r.stream) }
	default:
		call.pointToPoint = true
		call.queue = r.bindPointToPoint(c, send, recv)
	}
	return call, nil
}

// redOp returns a collective's reduction, or 0 for one that does not reduce.
func (r *ncclRank) redOp(c device.Collective) (nccl.RedOp, error) {
	if !c.Operation.Reduces() {
		return 0, nil
	}
	if c.Reduction != device.MulSum {
		return ncclRedOp(c.Reduction), nil
	}
	if op, made := r.preMulSums[c.DType]; made {
		return op, nil
	}
	var op nccl.RedOp
	err := r.context.Do(func() (err error) {
		op, err = r.group.RedOpCreatePreMulSum(c.DType.Bits(r.Scalar()), ncclType(c.DType))
		return err
	})
	if err != nil {
		return 0, err
	}
	r.preMulSums[c.DType] = op
	return op, nil
}

// bindPointToPoint builds a collective from sends and receives. NCCL has calls for these collectives only from 2.28 on, and implements
// them the same way.
func (r *ncclRank) bindPointToPoint(c device.Collective, sendBuffer, recvBuffer uintptr) (queue func() error) {
	comm := r.group
	if c.Operation == device.Swap {
		comm = r.world
	}
	count := c.Count(r.GroupSize)
	dtype := ncclType(c.DType)
	chunkBytes := uintptr(count * c.DType.Size())
	var calls []func() error
	send := func(chunk, to int) {
		address := sendBuffer + uintptr(chunk)*chunkBytes
		calls = append(calls, func() error { return comm.Send(address, count, dtype, to, r.stream) })
	}
	recv := func(chunk, from int) {
		address := recvBuffer + uintptr(chunk)*chunkBytes
		calls = append(calls, func() error { return comm.Recv(address, count, dtype, from, r.stream) })
	}
	n := r.GroupSize
	isRoot := r.GroupRank == c.Root
	switch c.Operation {
	case device.AllToAll:
		for peer := range n {
			send(peer, peer)
			recv(peer, peer)
		}
	case device.Gather:
		send(0, c.Root)
		if isRoot {
			for peer := range n {
				recv(peer, peer)
			}
		}
	case device.Scatter:
		if isRoot {
			for peer := range n {
				send(peer, peer)
			}
		}
		recv(0, c.Root)
	case device.SendRecv:
		send(0, (r.GroupRank+1)%n)
		recv(0, (r.GroupRank+n-1)%n)
	case device.Swap:
		if r.partner != r.ID {
			send(0, r.partner)
			recv(0, r.partner)
		}
	}
	return func() error {
		for _, call := range calls {
			if err := call(); err != nil {
				return err
			}
		}
		return nil
	}
}
