// Package nvshmem is the part of NVSHMEM's host library that Ridgeline uses. The library ends the process on most failures.
package nvshmem

import (
	"fmt"
	"unsafe"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/backend/cuda/dynlib"
)

// PathVariable is the environment variable that names a library to load in place of the loader's choice.
const PathVariable = "RIDGELINE_NVSHMEM"

var library = &dynlib.Library{
	Title:        "NVSHMEM",
	Files:        []string{"libnvshmem_host.so.3"},
	PathVariable: PathVariable,
	InPython:     true,
	Remedy:       "install it, activate a Python environment that has it, or set " + PathVariable + " to a copy",
}

// Load returns a *device.UnavailableError if NVSHMEM is missing or broken.
func Load() error { return library.Load() }

// Path loads the library, and returns its file.
func Path() (string, error) { return library.Path("nvshmem_malloc") }

// Each of NVSHMEM's structs starts with its version times 2^16, plus its size. These are the first versions, which every 3.x takes.
const version1 = 1 << 16

// A UniqueID is an nvshmemx_uniqueid_t, by which ranks find each other.
type UniqueID struct {
	version  int32
	internal [124]byte
}

// initAttributes is an nvshmemx_init_attr_t, with the structs inside it flattened.
type initAttributes struct {
	version     int32
	mpiComm     uintptr
	argsVersion int32
	_           int32
	idVersion   int32
	id          *UniqueID
	rank, ranks int32
	_           [96]byte
}

// NewUniqueID returns an empty id, for Generate to fill on one rank and for the others to receive.
func NewUniqueID() *UniqueID { return &UniqueID{version: version1 + int32(unsafe.Sizeof(UniqueID{}))} }

// Generate makes id that of a new job.
func (id *UniqueID) Generate(context *driver.Context) error {
	return context.Call(library, "nvshmemx_get_uniqueid", uintptr(unsafe.Pointer(id)))
}

// Bytes returns the id's own memory.
func (id *UniqueID) Bytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(id)), unsafe.Sizeof(*id))
}

// Init joins the job. Every rank must call it.
func Init(context *driver.Context, id *UniqueID, rank, ranks int) error {
	const (
		initWithUniqueID = 1 << 3 // NVSHMEMX_INIT_WITH_UNIQUEID
		argsBytes        = 128    // of nvshmemx_init_args_t
		idArgsBytes      = 24     // of nvshmemx_uniqueid_args_t
	)
	attributes := &initAttributes{
		version:     version1 + int32(unsafe.Sizeof(initAttributes{})),
		argsVersion: version1 + argsBytes,
		idVersion:   version1 + idArgsBytes,
		id:          id,
		rank:        int32(rank),
		ranks:       int32(ranks),
	}
	return context.Call(library, "nvshmemx_hostlib_init_attr", initWithUniqueID, uintptr(unsafe.Pointer(attributes)))
}

// Malloc allocates from the symmetric heap. Every rank must call it.
func Malloc(bytes int64) (uintptr, error) {
	address, err := library.CallValue("nvshmem_malloc", uintptr(bytes))
	if err == nil && address == 0 {
		err = fmt.Errorf("NVSHMEM's heap has no room for %d bytes", bytes)
	}
	return address, err
}

// Free frees what Malloc returned. Every rank must call it.
func Free(address uintptr) {
	_, _ = library.CallValue("nvshmem_free", address) // it returns nothing
}

// AllToAll queues an exchange of chunkBytes between every two ranks. dst and src are in the symmetric heap.
func AllToAll(context *driver.Context, dst, src uintptr, chunkBytes int64, stream driver.Stream) error {
	const teamWorld = 0 // NVSHMEM_TEAM_WORLD
	return context.Call(library, "nvshmemx_alltoallmem_on_stream", teamWorld, dst, src, uintptr(chunkBytes), uintptr(stream))
}
