package nccl

import (
	"unsafe"

	"github.com/ebitengine/purego"
)

// A Comm is an ncclComm_t: one rank's end of a communicator.
type Comm uintptr

// A UniqueID is an ncclUniqueId, by which ranks find each other. It holds the address of a listener in the process that made it.
type UniqueID struct{ Words [16]uint64 }

// GetUniqueID starts the listener of a new communicator.
func GetUniqueID() (id UniqueID, err error) {
	err = library.Call("ncclGetUniqueId", uintptr(unsafe.Pointer(&id)))
	return id, err
}

// CommInitAll makes a communicator whose ranks are all in this process, one on each of the devices.
// It returns a Comm for each even with an error.
func CommInitAll(devices []int32) ([]Comm, error) {
	comms := make([]Comm, len(devices))
	err := library.Call("ncclCommInitAll", uintptr(unsafe.Pointer(&comms[0])), uintptr(len(devices)), uintptr(unsafe.Pointer(&devices[0])))
	return comms, err
}

// CommInitRank joins a communicator, on the device whose context is current.
// Within a Group, NCCL may write to comm until the group ends, so the caller must keep it alive.
func CommInitRank(comm *Comm, ranks int, id UniqueID, rank int) error {
	const function = "ncclCommInitRank"
	symbol, err := library.Symbol(function)
	if err != nil {
		return err
	}
	// Call cannot pass a struct by value.
	var initRank func(*Comm, int32, UniqueID, int32) int32
	purego.RegisterFunc(&initRank, symbol)
	return library.Check(function, initRank(comm, int32(ranks), id, int32(rank)))
}

// Split makes a communicator of the ranks that give one color, in the order of their keys.
// Within a Group, NCCL may write to split until the group ends, so the caller must keep it alive.
func (c Comm) Split(color, key int, split *Comm) error {
	const parentConfig = 0 // a null ncclConfig_t
	return library.Call("ncclCommSplit", uintptr(c), uintptr(color), uintptr(key), uintptr(unsafe.Pointer(split)), parentConfig)
}

// AsyncError returns the failure of any call that was queued earlier, such as when a peer has gone.
func (c Comm) AsyncError() error {
	var status int32
	if err := library.Call("ncclCommGetAsyncError", uintptr(c), uintptr(unsafe.Pointer(&status))); err != nil {
		return err
	}
	return library.Check("a collective", status)
}
