package inventory

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// PreferNUMANode asks the kernel to place untouched pages on NUMA node id.
// It does not bind them strictly, since the process would then be killed when that node is full.
func PreferNUMANode(pages []byte, id int) error {
	const preferred = 1 // MPOL_PREFERRED
	mask := make([]uint64, id/64+1)
	mask[id/64] = 1 << (id % 64)
	// The kernel reads one bit fewer than it is told to.
	_, _, errno := unix.Syscall6(unix.SYS_MBIND, uintptr(unsafe.Pointer(&pages[0])), uintptr(len(pages)), preferred,
		uintptr(unsafe.Pointer(&mask[0])), uintptr(64*len(mask)+1), 0)
	if errno != 0 {
		return errno
	}
	return nil
}

// nodeOf returns the NUMA node that holds the page at an address.
func nodeOf(address *byte) (int, error) {
	const nodeOfAddress = 1 | 2 // MPOL_F_NODE | MPOL_F_ADDR
	var id int32
	_, _, errno := unix.Syscall6(unix.SYS_GET_MEMPOLICY, uintptr(unsafe.Pointer(&id)), 0, 0,
		uintptr(unsafe.Pointer(address)), nodeOfAddress, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(id), nil
}
