package cpu

import (
	"runtime"
	"time"

	"ridgeline/internal/backend/cpu/collective"
	"ridgeline/internal/backend/cpu/mesh"
	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
	"ridgeline/internal/inventory"
)

// A communicator implements device.Communicator for one CPU rank.
type communicator struct {
	*mesh.Mesh
	self device.Rank
	isa  *simd.ISA
	// buffers are device.Input, device.Output and scaledInput. A page costs nothing until it is touched.
	buffers      [3]*mapping
	world, group *collective.Group
	partner      int
	// algorithm and run are what bind returned for lastCall. They are kept, since binding takes longer than a small call does.
	lastCall  device.Collective
	algorithm string
	run       func()
	// maxCall is the all-reduce that Max makes. It is built once, because a barrier must be quick.
	maxCall collective.Call
}

// scaledInput is the buffer for the input of a MulSum once it has been multiplied.
const scaledInput device.BufferKind = 2

// OpenCommunicator opens one rank of a collective job. It pins the calling goroutine, which must make every later call too.
func OpenCommunicator(config device.CommConfig) (device.Communicator, error) {
	comm, err := openCommunicator(config)
	if err != nil {
		return nil, err
	}
	return comm, nil
}

func openCommunicator(config device.CommConfig) (comm *communicator, err error) {
	comm = &communicator{self: config.LocalRanks[0]}
	if comm.isa, err = selectISA(); err != nil {
		return nil, err
	}
	if comm.self.Device >= 0 {
		runtime.LockOSThread()
		_ = inventory.SetAffinity(comm.self.Device) // a rank that cannot be pinned still works
	}
	if comm.Mesh, err = mesh.Listen(config); err != nil {
		return nil, err
	}
	for i := range comm.buffers {
		if comm.buffers[i], err = newMapping(int(config.BufferBytes)); err != nil {
			comm.Close()
			return nil, err
		}
	}
	value := device.Bytes(make([]float64, 1))
	comm.maxCall = collective.Call{
		Send:    value,
		Receive: value,
		Reduce:  comm.isa.Reducer(simd.ReduceOp{DType: device.F64, Reduction: device.Max}),
	}
	return comm, nil
}

func (comm *communicator) Connect(peers []device.Peer) (device.TransportInfo, error) {
	var everyone, group []int
	worldUsesTCP := !comm.Shared
	groupUsesTCP := !comm.Shared
	for rank, p := range peers {
		otherNode := p.Node != peers[comm.self.ID].Node
		everyone = append(everyone, rank)
		worldUsesTCP = worldUsesTCP || otherNode
		if p.Group == comm.self.Group {
			group = append(group, rank)
			groupUsesTCP = groupUsesTCP || otherNode
		}
	}
	comm.world = collective.NewGroup(comm.Mesh, everyone, comm.self.ID, worldUsesTCP)
	comm.group = collective.NewGroup(comm.Mesh, group, comm.self.GroupRank, groupUsesTCP)
	return device.TransportInfo{}, comm.Mesh.Connect(peers)
}

func (comm *communicator) TransportLog() []string { return nil }

func (comm *communicator) Memory(int) device.RankMemory { return comm }

func (comm *communicator) Pair(partners []int) {
	comm.partner = partners[0]
	comm.lastCall = device.Collective{}
}

func (comm *communicator) bytes(r device.Region) []byte {
	return comm.buffers[r.Buffer].bytes[r.Offset*r.DType.Size():][:r.Len*r.DType.Size()]
}

func (comm *communicator) Fill(r device.Region, p device.Pattern) error {
	p.Fill(r.DType, comm.bytes(r))
	return nil
}

func (comm *communicator) Check(r device.Region, p device.Pattern) (device.CheckResult, error) {
	return p.Check(r.DType, comm.bytes(r)), nil
}

// bind chooses the algorithm for a collective, and returns its name and a function that makes one call.
func (comm *communicator) bind(c device.Collective) (name string, run func()) {
	send, receive := c.Regions(comm.self)
	call := &collective.Call{Send: comm.bytes(send), Receive: comm.bytes(receive), Root: c.Root}
	if c.Operation == device.Swap && comm.partner == comm.self.ID {
		return "", func() {}
	}
	if c.Operation == device.Swap {
		return "direct", func() { comm.Exchange(comm.partner, call.Send, comm.partner, call.Receive, nil, nil) }
	}
	algorithm := comm.group.Choose(c.Operation, max(len(call.Send), len(call.Receive)))
	run = func() { algorithm.Run(comm.group, call) }
	if !c.Operation.Reduces() {
		return algorithm.Name, run
	}
	reduceOp := simd.ReduceOp{DType: c.DType, Reduction: c.Reduction}
	reduce := run
	switch c.Reduction {
	case device.MulSum:
		input := call.Send
		multiply := collective.Multiplier(comm.isa, c.DType, comm.self.Scalar())
		reduceOp.Reduction = device.Sum
		call.Send = comm.buffers[scaledInput].bytes[:len(input)]
		run = func() {
			multiply(call.Send, input)
			reduce()
		}
	case device.Avg:
		reduceOp.Reduction = device.Sum
		hasResult := c.Operation != device.Reduce || comm.self.GroupRank == c.Root
		if hasResult {
			average := collective.Averager(comm.isa, c.DType, comm.self.GroupSize)
			run = func() {
				reduce()
				average(call.Receive)
			}
		}
	}
	if comm.group.WantsNonTemporal(c.Operation, call) && c.Reduction != device.Avg {
		call.Reduce = comm.isa.ReducerNonTemporal(reduceOp)
	} else {
		call.Reduce = comm.isa.Reducer(reduceOp)
	}
	return algorithm.Name + "-" + comm.isa.Name, run
}

func (comm *communicator) Run(c device.Collective) (string, error) {
	_, err := comm.Time(c, 1, 1)
	return comm.algorithm, err
}

func (comm *communicator) Time(c device.Collective, calls, _ int) ([]time.Duration, error) {
	if c != comm.lastCall {
		comm.lastCall = c
		comm.algorithm, comm.run = comm.bind(c)
	}
	start := time.Now()
	for range calls {
		comm.run()
	}
	return []time.Duration{time.Since(start)}, comm.Err
}

func (comm *communicator) Max(value float64) (float64, error) {
	operand := device.View[float64](comm.maxCall.Send)
	operand[0] = value
	comm.world.Choose(device.AllReduce, len(comm.maxCall.Send)).Run(comm.world, &comm.maxCall)
	return operand[0], comm.Err
}

func (comm *communicator) Close() {
	comm.Mesh.Close()
	for _, buffer := range comm.buffers {
		buffer.free()
	}
}
