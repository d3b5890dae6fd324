package cuda

import (
	"encoding/hex"
	"runtime"
	"unsafe"

	"ridgeline/internal/device"
)

// A team is the NCCL ranks of one process. Communicators block, and nothing aborts them:
// a job in trouble is ended by killing its processes.
type team struct {
	device.CommConfig
	ranks  []*rank
	id     ncclID
	log    *ncclLog
	graphs graphs
}

// A rank is one GPU's part.
type rank struct {
	*Device
	device.Rank
	areas [2]*buffer
	// bounds and tally serve Fill and Check. greatest and its pinned twin serve Max.
	bounds, tally, greatest *buffer
	pinned                  *float64
	stream, start, stop     uintptr
	// world has every rank of the job, and group is the same communicator unless the job is split.
	world, group uintptr
	partner      int
	// multipliers are the reductions that a MulSum takes.
	multipliers map[device.DType]uintptr
}

// OpenCommunicator locks the calling goroutine to its thread, where NCCL keeps its state. It must make every later call too.
func OpenCommunicator(e device.CommConfig) (_ device.Communicator, err error) {
	runtime.LockOSThread()
	t := &team{CommConfig: e}
	if t.log, err = tapNCCLLog(); err != nil {
		return nil, err
	}
	for _, seat := range e.LocalRanks {
		r := &rank{Rank: seat, multipliers: map[device.DType]uintptr{}}
		if r.Device, err = Open(seat.Device); err == nil {
			t.ranks = append(t.ranks, r)
			err = r.allocate(e.BufferBytes)
		}
		if err != nil {
			t.Close()
			return nil, err
		}
	}
	if err = nccl.load(); err == nil && e.LocalRanks[0].ID == 0 && !t.alone() {
		err = t.ranks[0].call(nccl, "ncclGetUniqueId", uintptr(unsafe.Pointer(&t.id)))
	}
	return t, err
}

// alone says that this process has every rank.
func (t *team) alone() bool { return len(t.ranks) == t.Ranks }

func (r *rank) allocate(areaBytes int64) error {
	const nonBlocking = 1 // CU_STREAM_NON_BLOCKING
	b := &binding{Device: r.Device}
	r.onClose(b.release)
	r.areas = [2]*buffer{b.scratch(device.U8, areaBytes), b.scratch(device.U8, areaBytes)}
	r.bounds, r.tally, r.greatest = b.scratch(device.U64, 2*device.Classes), b.scratch(device.U64, tallyWords), b.scratch(device.F64, 1)
	b.fail(r.call(driver, "cuMemHostAlloc", uintptr(unsafe.Pointer(&r.pinned)), 8, 0))
	b.fail(r.call(driver, "cuStreamCreate", uintptr(unsafe.Pointer(&r.stream)), nonBlocking))
	b.fail(r.call(driver, "cuEventCreate", uintptr(unsafe.Pointer(&r.start)), 0))
	b.fail(r.call(driver, "cuEventCreate", uintptr(unsafe.Pointer(&r.stop)), 0))
	return b.err
}

func (t *team) Address() string { return hex.EncodeToString(device.Bytes(t.id.words[:])) }

func (t *team) Connect(peers []device.Peer) (device.TransportInfo, error) {
	err := t.joinWorld(peers[0].Address)
	for _, r := range t.ranks {
		r.group = r.world
	}
	if err == nil && t.Groups > 1 {
		err = t.together(func(r *rank) error {
			return r.call(nccl, "ncclCommSplit", r.world, uintptr(r.Group), uintptr(r.GroupRank), uintptr(unsafe.Pointer(&r.group)), 0)
		})
	}
	version, _ := NCCLVersion() // the library has loaded
	return device.TransportInfo{Library: version.String(), Path: ncclPath(), Network: t.log.chosenNetwork()}, err
}

func (t *team) joinWorld(card string) error {
	if t.alone() {
		communicators, devices := make([]uintptr, t.Ranks), make([]int32, t.Ranks)
		for i, r := range t.ranks {
			devices[i] = int32(r.Rank.Device)
		}
		err := nccl.call("ncclCommInitAll", uintptr(unsafe.Pointer(&communicators[0])), uintptr(t.Ranks), uintptr(unsafe.Pointer(&devices[0])))
		for i, r := range t.ranks {
			r.world = communicators[i]
		}
		return err
	}
	id, err := hex.DecodeString(card)
	if err != nil {
		return err
	}
	copy(device.Bytes(t.id.words[:]), id)
	return t.together(func(r *rank) error {
		if err := driver.call("cuCtxSetCurrent", r.context); err != nil {
			return err
		}
		return ncclInitRank(&r.world, t.Ranks, t.id, r.ID)
	})
}

// together makes one NCCL group of every rank's calls, since one thread that made them in turn would wait on itself.
func (t *team) together(calls func(*rank) error) error {
	if err := nccl.call("ncclGroupStart"); err != nil {
		return err
	}
	err := t.each(calls)
	if ended := nccl.call("ncclGroupEnd"); err == nil {
		err = ended
	}
	return err
}

func (t *team) each(do func(*rank) error) error {
	for _, r := range t.ranks {
		if err := do(r); err != nil {
			return err
		}
	}
	return nil
}

func (t *team) Memory(seat int) device.RankMemory { return t.ranks[seat] }

func (t *team) Pair(partners []int) {
	t.dropGraphs()
	for i, r := range t.ranks {
		r.partner = partners[i]
	}
}

// Close leaves the communicators to the end of the process, as destroying one waits for its peers.
func (t *team) Close() {
	t.dropGraphs()
	for _, r := range t.ranks {
		r.Close()
	}
}
