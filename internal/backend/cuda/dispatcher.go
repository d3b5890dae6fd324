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

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
)

// A dispatcher is a device.Dispatcher: the MoE ranks of one process, each a stream of one GPU.
//
// A rank counts as intra-node if the kernels can reach its memory, because it is in this process or through CUDA IPC.
// Any other counts as inter-node, even one on this node in a job without IPC, and is reached over NCCL.
type dispatcher struct {
	*Device
	device.DispatcherConfig
	ranks []*dispatchRank
	// comm is nil in a job without NCCL.
	comm *communicator
	// interNode is nil unless some rank is inter-node.
	interNode *ncclTransport
	// intraNode is indexed by rank.
	intraNode []bool
	plan      dispatchPlan
	// untilLeave owns the other ranks' mappings and the baselines' buffers.
	untilLeave builder
	// baselines queue each dense all-to-all that has been opened.
	baselines      map[string]func() error
	nvshmemStarted bool
}

// A dispatchRank is one rank of a dispatcher.
type dispatchRank struct {
	id     int
	stream driver.Stream
	// memory is laid out by the dispatcher's plan.
	memory *buffer
	job    *jobArgument
	// launches are built on first use.
	launches map[launchKey]*builder
	timer    opTimer
}

// A dispatcherAddress is what the other processes learn of this one.
type dispatcherAddress struct{ NCCL, PCI string }

// OpenDispatcher opens the GPU of this process's ranks. It locks the calling goroutine to its thread, as OpenCommunicator does.
func OpenDispatcher(config device.DispatcherConfig) (device.Dispatcher, error) {
	local := config.LocalRanks
	severalGPUs := slices.ContainsFunc(local, func(r device.Rank) bool { return r.Device != local[0].Device })
	severalNCCLRanks := config.NCCL && len(local) > 1
	if severalGPUs || severalNCCLRanks {
		return nil, errors.New("the ranks of one process must share a card, and cannot use NCCL")
	}
	runtime.LockOSThread()
	d := &dispatcher{DispatcherConfig: config}
	if err := d.openDevice(); err != nil {
		return nil, err
	}
	d.untilLeave.Device = d.Device
	if err := d.addRanks(); err != nil {
		d.Close()
		return nil, err
	}
	return &layerDispatcher{dispatcher: d}, nil
}

func (d *dispatcher) openDevice() (err error) {
	if !d.NCCL {
		d.Device, err = Open(d.LocalRanks[0].Device)
		return err
	}
	comm, err := OpenCommunicator(device.CommConfig{Kind: device.CUDA, LocalRanks: d.LocalRanks, Ranks: d.Ranks})
	if err != nil {
		return err
	}
	d.comm = comm.(*communicator)
	d.Device = d.comm.ranks[0].Device
	return nil
}

func (d *dispatcher) addRanks() error {
	// With any more ranks, the blocks that wait could leave no room for the one that they wait for.
	if limit := d.residentMoEBlocks(); int64(len(d.LocalRanks)) > limit {
		return &device.UnavailableError{
			What:   fmt.Sprintf("its GPU has %d SMs, which hold at most %d ranks", d.sms, limit),
			Remedy: "lower --ranks",
		}
	}
	for _, rank := range d.LocalRanks {
		stream, err := d.newStream()
		if err != nil {
			return err
		}
		r := &dispatchRank{id: rank.ID, stream: stream}
		r.timer = d.newOpTimer(r)
		d.ranks = append(d.ranks, r)
	}
	return nil
}

func (d *dispatcher) Address() string {
	address := dispatcherAddress{PCI: d.pciAddress}
	if d.comm != nil {
		address.NCCL = d.comm.Address()
	}
	text, _ := json.Marshal(address) // strings cannot fail
	return string(text)
}

// Connect decides which ranks are intra-node and which inter-node, and starts NCCL if the job has it.
func (d *dispatcher) Connect(peers []device.Peer) (device.TransportInfo, error) {
	addresses := make([]dispatcherAddress, len(peers))
	for rank, peer := range peers {
		if err := json.Unmarshal([]byte(peer.Address), &addresses[rank]); err != nil {
			return device.TransportInfo{}, err
		}
		usesIPC := d.Shared && peer.Node == peers[d.ranks[0].id].Node
		intraNode := d.localRank(rank) != nil || usesIPC
		d.intraNode = append(d.intraNode, intraNode)
		if intraNode && !d.mayHaveAtomicsTo(addresses[rank].PCI) {
			return device.TransportInfo{}, &device.UnavailableError{
				What:   fmt.Sprintf("its GPU has no peer access with atomics, such as NVLink gives, to that of rank %d", rank),
				Remedy: "use --transport nccl",
			}
		}
	}
	if d.comm == nil {
		if d.hasInterNodeRanks() {
			return device.TransportInfo{}, errors.New("some ranks cannot reach each other's memory, and the job has no NCCL")
		}
		return device.TransportInfo{}, nil
	}
	info, err := d.comm.Connect([]device.Peer{{Address: addresses[0].NCCL}})
	if err == nil && d.hasInterNodeRanks() {
		d.interNode, err = d.openNCCLTransport()
	}
	return info, err
}

// localRank returns the rank with that number, or nil if it is in another process.
func (d *dispatcher) localRank(id int) *dispatchRank {
	for _, r := range d.ranks {
		if r.id == id {
			return r
		}
	}
	return nil
}

func (d *dispatcher) hasInterNodeRanks() bool { return slices.Contains(d.intraNode, false) }

// hasIPCRanks reports whether some intra-node rank is in another process.
func (d *dispatcher) hasIPCRanks() bool {
	for rank, intraNode := range d.intraNode {
		if intraNode && d.localRank(rank) == nil {
			return true
		}
	}
	return false
}

// mayHaveAtomicsTo reports whether a kernel could reserve a row on the GPU at a PCI address.
// It is true for a GPU that this process cannot see: mapping that GPU's memory will then fail if it must.
func (d *Device) mayHaveAtomicsTo(pciAddress string) bool {
	if pciAddress == d.pciAddress {
		return true
	}
	peer, err := driver.DeviceByPCIBusID(pciAddress)
	return err != nil || hasPeerAtomics(d.handle, peer)
}

// hasQueuePerRank reports whether each rank's stream surely has a hardware queue to itself. Where two share one, a kernel that waits
// holds up the kernel that it waits for, so every rank's send half must be queued before any rank's receive half.
func (d *dispatcher) hasQueuePerRank() bool {
	queues, _ := strconv.Atoi(cmp.Or(os.Getenv("CUDA_DEVICE_MAX_CONNECTIONS"), "8")) // 0 is the safe reading of anything else
	return len(d.ranks) == 1 || len(d.ranks) <= min(queues/2, device.MaxGraphRanks)
}

// Close frees the GPU. It leaves NCCL's communicator to the end of the process, as a communicator's Close does.
func (d *dispatcher) Close() {
	d.freeRanks()
	d.Device.Close()
}
