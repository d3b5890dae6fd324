package simd

import (
	"sync"

	"golang.org/x/sys/unix"
)

// amxPermitted asks for the tile registers, for every thread of the process. Linux refuses before 5.16, and if
// a signal stack is too small to save their 8 KiB. Go's have 32 KiB.
var amxPermitted = sync.OnceValue(func() bool {
	const requestPermission, tileData = 0x1023, 18 // ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA
	_, _, errno := unix.Syscall(unix.SYS_ARCH_PRCTL, requestPermission, tileData, 0)
	return errno == 0
})
