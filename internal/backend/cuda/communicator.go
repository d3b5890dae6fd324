package cuda

import (
	"encoding/hex"
	"runtime"
	"slices"
	"unsafe"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/backend/cuda/nccl"
	"ridgeline/internal/device"
)

// A communicator is a device.Communicator: the NCCL ranks of one process. Its calls block and cannot be aborted, so a hung job is
// ended by killing its processes.
type communicator struct {
	device.CommConfig
	ranks  []*ncclRank
	id     nccl.UniqueID
	log    *nccl.Log
	graphs graphCache
	// rotation is the collective that was timed last, kept ready for the next sample.
	rotation rotation
}

// An ncclRank is one rank of a communicator, and its GPU.
type ncclRank struct {
	*Device
	device.Rank
	// buffers are the input and the output, indexed by a device.Region's Buffer.
	buffers [2]*buffer
	// registrations are NCCL's handles for the buffers.
	registrations [2]uintptr
	// patternBounds and checkResult are the GPU's scratch for Fill and Check. hostBounds is the host's copy of patternBounds.
	patternBounds, checkResult *buffer
	hostBounds                 []uint64
	// scalar is one float64 for small all-reduces, and hostScalar its copy in pinned memory.
	scalar     *buffer
	hostScalar *float64

	stream      driver.Stream
	start, stop driver.Event
	// world is the communicator of all ranks. group is that of this rank's group, and equals world unless the job is split.
	world, group nccl.Comm
	// partner is the rank that this one exchanges data with in a device.Swap.
	partner int
	// preMulSums are the reductions of device.MulSum, made on first use.
	preMulSums map[device.DType]nccl.RedOp
}

// ncclType converts a data type to NCCL's. It relies on device.DTypes being in the order of ncclDataType_t.
func ncclType(dtype device.DType) nccl.DataType {
	return nccl.DataType(slices.Index(device.DTypes, dtype))
}

// ncclRedOp converts any reduction but MulSum. device.Reductions is in the order of ncclRedOp_t.
func ncclRedOp(reduction device.Reduction) nccl.RedOp {
	return nccl.RedOp(slices.Index(device.Reductions, reduction))
}

// OpenCommunicator opens the GPUs of this process's ranks, which are not connected until Connect.
// It locks the calling goroutine to its thread, where NCCL keeps its state. That goroutine must make every later call too.
func OpenCommunicator(config device.CommConfig) (device.Communicator, error) {
	runtime.LockOSThread()
	log, err := nccl.CaptureLog()
	if err != nil {
		return nil, err
	}
	log.LimitTo(len(config.LocalRanks), config.Ranks)
	c := &communicator{CommConfig: config, log: log}
	for _, rank := range config.LocalRanks {
		if err := c.addRank(rank); err != nil {
			c.Close()
			return nil, err
		}
	}
	if config.LocalRanks[0].ID == 0 && !c.hasEveryRank() {
		err = c.ranks[0].context.Do(func() (err error) {
			c.id, err = nccl.GetUniqueID()
			return err
		})
	}
	return c, err
}

// hasEveryRank reports whether all ranks of the job are in this process.
func (c *communicator) hasEveryRank() bool { return len(c.ranks) == c.Ranks }

func (c *communicator) addRank(rank device.Rank) error {
	d, err := Open(rank.Device)
	if err != nil {
		return err
	}
	r := &ncclRank{Device: d, Rank: rank, preMulSums: map[device.DType]nccl.RedOp{}}
	c.ranks = append(c.ranks, r)
	return r.allocate(c.BufferBytes)
}

func (r *ncclRank) allocate(bufferBytes int64) (err error) {
	for i := range r.buffers {
		if r.buffers[i], err = r.allocMessages(bufferBytes); err != nil {
			return err
		}
	}
	b := &builder{Device: r.Device}
	r.onClose(b.release)
	r.patternBounds = b.scratch(device.U64, 2*device.Classes)
	r.checkResult = b.scratch(device.U64, checkResultWords)
	r.scalar = b.scratch(device.F64, 1)
	if b.err != nil {
		return b.err
	}
	host, err := r.context.MemHostAlloc(int64(unsafe.Sizeof(*r.hostScalar)), driver.MemHostAllocDefault)
	if err != nil {
		return err
	}
	r.hostScalar = (*float64)(host)
	if r.stream, err = r.context.StreamCreate(driver.StreamNonBlocking); err != nil {
		return err
	}
	if r.start, err = r.context.EventCreate(driver.EventDefault); err != nil {
		return err
	}
	r.stop, err = r.context.EventCreate(driver.EventDefault)
	return err
}

// Address returns NCCL's unique ID in hexadecimal. Only the ID of the process with rank 0 is used.
func (c *communicator) Address() string { return hex.EncodeToString(device.Bytes(c.id.Words[:])) }

func (c *communicator) Connect(peers []device.Peer) (device.TransportInfo, error) {
	err := c.initWorld(peers[0].Address)
	for _, r := range c.ranks {
		r.group = r.world
	}
	if err == nil && c.Groups > 1 {
		err = c.inGroupCall(func(r *ncclRank) error {
			return r.context.Do(func() error { return r.world.Split(r.Group, r.GroupRank, &r.group) })
		})
	}
	if err == nil {
		err = c.registerBuffers()
	}
	version, _ := NCCLVersion() // the library has loaded
	path, _ := nccl.Path()
	return device.TransportInfo{Library: version.String(), Path: path, Network: c.log.Network()}, err
}

func (c *communicator) TransportLog() []string { return c.log.TransportLines() }

// initWorld makes each rank's world communicator. rootAddress is the Address of rank 0's process.
func (c *communicator) initWorld(rootAddress string) error {
	if c.hasEveryRank() {
		devices := make([]int32, c.Ranks)
		for i, r := range c.ranks {
			devices[i] = int32(r.Rank.Device)
		}
		comms, err := nccl.CommInitAll(devices)
		for i, r := range c.ranks {
			r.world = comms[i]
		}
		return err
	}
	id, err := hex.DecodeString(rootAddress)
	if err != nil {
		return err
	}
	copy(device.Bytes(c.id.Words[:]), id)
	return c.inGroupCall(func(r *ncclRank) error {
		return r.context.Do(func() error { return nccl.CommInitRank(&r.world, c.Ranks, c.id, r.ID) })
	})
}

// inGroupCall is forEachRank between ncclGroupStart and ncclGroupEnd. Without those, a thread that drives several ranks would deadlock.
func (c *communicator) inGroupCall(f func(*ncclRank) error) error {
	return nccl.Group(func() error { return c.forEachRank(f) })
}

// forEachRank calls f for each rank of this process, and stops at its first error.
func (c *communicator) forEachRank(f func(*ncclRank) error) error {
	for _, r := range c.ranks {
		if err := f(r); err != nil {
			return err
		}
	}
	return nil
}

func (c *communicator) Memory(localRank int) device.RankMemory { return c.ranks[localRank] }

func (c *communicator) Pair(partners []int) {
	c.freeGraphs()
	c.rotation = rotation{}
	for i, r := range c.ranks {
		r.partner = partners[i]
	}
}

// Close frees the GPUs. It leaves NCCL's communicators to the end of the process, as destroying one waits for its peers.
func (c *communicator) Close() {
	c.freeGraphs()
	for _, r := range c.ranks {
		r.Close()
	}
}
