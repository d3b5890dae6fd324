package cuda

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"unsafe"

	"ridgeline/internal/device"
)

// A shuttle is the MoE ranks of one process, which are streams of one card.
type shuttle struct {
	*Device
	device.DispatcherConfig
	seats []*seat
	// team is the NCCL rank, if there is one, and wire what it carries to far ranks, if there are any.
	team *team
	wire *wire
	// near says, by rank, whose memory the kernels can reach.
	near []bool
	plan layerPlan
	// joined lets go of the other ranks' memory, and of the baselines'.
	joined    binding
	baselines map[string]func() error
	nvshmemUp bool
}

// A seat is one rank.
type seat struct {
	rank   int
	stream uintptr
	memory *buffer
	layer  *layerArgument
	// launches are bound on first use.
	launches map[launchKey]*binding
	watch    stopwatch
}

// A shuttleCard is what the other processes learn of this one.
type shuttleCard struct{ NCCL, PCI string }

// OpenDispatcher locks the calling goroutine to its thread, as OpenTeam does.
func OpenDispatcher(p device.DispatcherConfig) (_ device.Dispatcher, err error) {
	if slices.ContainsFunc(p.LocalRanks, func(s device.Rank) bool { return s.Device != p.LocalRanks[0].Device }) || p.NCCL && len(p.LocalRanks) > 1 {
		return nil, errors.New("the ranks of one process must share a card, and cannot use NCCL")
	}
	runtime.LockOSThread()
	s := &shuttle{DispatcherConfig: p}
	if p.NCCL {
		opened, err := OpenCommunicator(device.CommConfig{Kind: device.CUDA, LocalRanks: p.LocalRanks, Ranks: p.Ranks})
		if err != nil {
			return nil, err
		}
		s.team = opened.(*team)
		s.Device = s.team.ranks[0].Device
	} else if s.Device, err = Open(p.LocalRanks[0].Device); err != nil {
		return nil, err
	}
	s.joined.Device = s.Device
	// With any more, the blocks that wait could leave no room for the one that they wait for.
	if most := s.sms * shuttleBlocksPerSM; int64(len(p.LocalRanks)) > most {
		s.Close()
		return nil, &device.UnavailableError{What: fmt.Sprintf("its GPU has %d SMs, which hold at most %d ranks", s.sms, most), Remedy: "lower --ranks"}
	}
	for _, place := range p.LocalRanks {
		stream, err := s.newStream()
		if err != nil {
			s.Close()
			return nil, err
		}
		own := &seat{rank: place.ID, stream: stream}
		own.watch, s.seats = s.newStopwatch(own), append(s.seats, own)
	}
	return s, nil
}

func (d *Device) newStream() (stream uintptr, err error) {
	const nonBlocking = 1 // CU_STREAM_NON_BLOCKING
	if err = d.call(driver, "cuStreamCreate", uintptr(unsafe.Pointer(&stream)), nonBlocking); err == nil {
		d.onClose(func() { _ = d.call(driver, "cuStreamDestroy_v2", stream) })
	}
	return stream, err
}

func (d *Device) newEvent(flags uintptr) (event uintptr, err error) {
	if err = d.call(driver, "cuEventCreate", uintptr(unsafe.Pointer(&event)), flags); err == nil {
		d.onClose(func() { _ = d.call(driver, "cuEventDestroy_v2", event) })
	}
	return event, err
}

func (s *shuttle) Address() string {
	card := shuttleCard{PCI: s.pciAddress}
	if s.team != nil {
		card.NCCL = s.team.Address()
	}
	text, _ := json.Marshal(card) // strings cannot fail
	return string(text)
}

func (s *shuttle) Connect(peers []device.Peer) (wiring device.TransportInfo, err error) {
	cards := make([]shuttleCard, len(peers))
	for rank, p := range peers {
		if err := json.Unmarshal([]byte(p.Address), &cards[rank]); err != nil {
			return wiring, err
		}
		near := s.seatOf(rank) != nil || s.Shared && p.Node == peers[s.seats[0].rank].Node
		if s.near = append(s.near, near); near && !s.reaches(cards[rank].PCI) {
			return wiring, &device.UnavailableError{
				What: fmt.Sprintf("its GPU has no peer access with atomics, such as NVLink gives, to that of rank %d", rank), Remedy: "use --transport nccl",
			}
		}
	}
	anyFar := slices.Contains(s.near, false)
	if s.team == nil && anyFar {
		return wiring, errors.New("some ranks are far from each other, and the job has no NCCL")
	} else if s.team != nil {
		wiring, err = s.team.Connect([]device.Peer{{Address: cards[0].NCCL}})
	}
	if anyFar && err == nil {
		s.wire, err = s.openWire()
	}
	return wiring, err
}

func (s *shuttle) seatOf(rank int) *seat {
	for _, own := range s.seats {
		if own.rank == rank {
			return own
		}
	}
	return nil
}

// reaches gives a card that this process cannot see the benefit of the doubt: opening its memory will tell.
func (d *Device) reaches(pciAddress string) bool {
	var other uintptr
	if pciAddress == d.pciAddress || driver.call("cuDeviceGetByPCIBusId", uintptr(unsafe.Pointer(&other)), uintptr(unsafe.Pointer(cString(pciAddress)))) != nil {
		return true
	}
	return peerAtomics(d.ordinal, other)
}

// peerAtomics is false over PCIe, where a kernel cannot reserve a row on another card.
func peerAtomics(from, to uintptr) bool {
	const nativeAtomics = 3 // CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED
	var supported int32
	return driver.call("cuDeviceGetP2PAttribute", uintptr(unsafe.Pointer(&supported)), nativeAtomics, from, to) == nil && supported == 1
}

// ownQueues says that each seat surely has a hardware queue to itself. Where two share one, a kernel that waits
// holds up the kernel that it waits for, so every rank's send half is queued before any rank's receive half.
func (s *shuttle) ownQueues() bool {
	queues, _ := strconv.Atoi(cmp.Or(os.Getenv("CUDA_DEVICE_MAX_CONNECTIONS"), "8")) // 0 is the safe reading of anything else
	return len(s.seats) == 1 || len(s.seats) <= min(queues/2, device.MaxGraphRanks)
}

// Close leaves a communicator to the end of the process, as a team's does.
func (s *shuttle) Close() {
	s.freeLayer()
	s.Device.Close()
}
