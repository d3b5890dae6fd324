package cuda

import (
	"slices"
	"unsafe"

	"ridgeline/internal/device"
)

// bind returns a function that queues one call on every rank's stream.
func (t *team) bind(c device.Collective) (func() error, error) {
	calls := map[*rank]*rankCall{}
	for _, r := range t.ranks {
		call, err := r.bind(c)
		if err != nil {
			return nil, err
		}
		calls[r] = call
	}
	first := calls[t.ranks[0]]
	if len(t.ranks) == 1 && first.native {
		return first.queue, nil
	}
	return func() error {
		err := t.together(func(r *rank) error { return calls[r].queue() })
		if err != nil || !first.detour {
			return err
		}
		return t.each(func(r *rank) error {
			call := calls[r]
			return r.call(driver, "cuMemcpyDtoDAsync_v2", call.send, call.receive, call.bytes, r.stream)
		})
	}, nil
}

// A rankCall is one rank's part in a collective.
type rankCall struct {
	queue func() error
	// native is a single call to NCCL. The rest are sends and receives, which need a group.
	native bool
	// detour is for the calls that NCCL cannot do in place: they receive into the idle area, and copy that back.
	detour               bool
	send, receive, bytes uintptr
}

func (r *rank) address(region device.Region) uintptr {
	return r.areas[region.Buffer].address + uintptr(region.Offset*region.DType.Size())
}

func (r *rank) bind(c device.Collective) (*rankCall, error) {
	sent, received := c.Regions(r.Rank)
	call := &rankCall{detour: c.InPlace && (c.Operation == device.AllToAll || c.Operation == device.SendRecv)}
	if call.detour {
		received.Buffer = device.Input
	}
	call.send, call.receive, call.bytes = r.address(sent), r.address(received), uintptr(received.Len*c.DType.Size())
	count, dtype := uintptr(c.Count(r.GroupSize)), uintptr(slices.Index(device.DTypes, c.DType))

	function, native := map[device.Operation]string{
		device.AllReduce: "ncclAllReduce", device.AllGather: "ncclAllGather", device.ReduceScatter: "ncclReduceScatter",
		device.Broadcast: "ncclBroadcast", device.Reduce: "ncclReduce",
	}[c.Operation]
	if call.native = native; !native {
		call.queue = r.pointToPoint(c, call, count, dtype)
		return call, nil
	}
	args := []uintptr{call.send, call.receive, count, dtype}
	if c.Operation.Reduces() {
		reduction, err := r.reduction(c, dtype)
		if err != nil {
			return nil, err
		}
		args = append(args, reduction)
	}
	if c.Operation.Rooted() {
		args = append(args, uintptr(c.Root))
	}
	args = append(args, r.group, r.stream)
	call.queue = func() error { return nccl.call(function, args...) }
	return call, nil
}

func (r *rank) reduction(c device.Collective, dtype uintptr) (uintptr, error) {
	if c.Reduction != device.MulSum {
		return uintptr(slices.Index(device.Reductions, c.Reduction)), nil
	}
	reduction, made := r.multipliers[c.DType]
	if !made {
		const readNow = 1 // ncclScalarHostImmediate
		scalar := c.DType.Bits(r.Scalar())
		err := r.call(nccl, "ncclRedOpCreatePreMulSum", uintptr(unsafe.Pointer(&reduction)), uintptr(unsafe.Pointer(&scalar)), dtype, readNow, r.group)
		if err != nil {
			return 0, err
		}
		r.multipliers[c.DType] = reduction
	}
	return reduction, nil
}

// pointToPoint builds the operations that NCCL had no call for before 2.28, and still does this way.
func (r *rank) pointToPoint(c device.Collective, call *rankCall, count, dtype uintptr) func() error {
	type message struct {
		function string
		address  uintptr
		peer     int
	}
	var messages []message
	chunk, communicator := count*uintptr(c.DType.Size()), r.group
	send := func(part, to int) {
		messages = append(messages, message{"ncclSend", call.send + uintptr(part)*chunk, to})
	}
	receive := func(part, from int) {
		messages = append(messages, message{"ncclRecv", call.receive + uintptr(part)*chunk, from})
	}
	switch n := r.GroupSize; c.Operation {
	case device.AllToAll:
		for peer := range n {
			send(peer, peer)
			receive(peer, peer)
		}
	case device.Gather:
		send(0, c.Root)
		for peer := 0; peer < n && r.GroupRank == c.Root; peer++ {
			receive(peer, peer)
		}
	case device.Scatter:
		for peer := 0; peer < n && r.GroupRank == c.Root; peer++ {
			send(peer, peer)
		}
		receive(0, c.Root)
	case device.SendRecv:
		send(0, (r.GroupRank+1)%n)
		receive(0, (r.GroupRank+n-1)%n)
	case device.Swap:
		if communicator = r.world; r.partner != r.ID {
			send(0, r.partner)
			receive(0, r.partner)
		}
	}
	return func() error {
		for _, m := range messages {
			if err := nccl.call(m.function, m.address, count, dtype, uintptr(m.peer), communicator, r.stream); err != nil {
				return err
			}
		}
		return nil
	}
}
