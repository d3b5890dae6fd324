package inventory

import (
	"math/bits"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// CanPin says whether SetAffinity has any effect on this system.
const CanPin = true

// cpuMask covers the largest kernel configuration; unix.CPUSet stops at 1,024 CPUs.
type cpuMask [8192 / 64]uint64

// Affinity lists the CPUs that the calling thread may run on.
func Affinity() []int {
	var mask cpuMask
	_, _, errno := unix.RawSyscall(unix.SYS_SCHED_GETAFFINITY, 0, unsafe.Sizeof(mask), uintptr(unsafe.Pointer(&mask)))
	if errno != 0 {
		return firstIDs(runtime.NumCPU())
	}
	var ids []int
	for i, word := range mask {
		for ; word != 0; word &= word - 1 {
			ids = append(ids, 64*i+bits.TrailingZeros64(word))
		}
	}
	return ids
}

// SetAffinity confines the calling thread to these CPUs. The goroutine must be locked to its thread.
func SetAffinity(ids ...int) error {
	var mask cpuMask
	for _, id := range ids {
		mask[id/64] |= 1 << (id % 64)
	}
	_, _, errno := unix.RawSyscall(unix.SYS_SCHED_SETAFFINITY, 0, unsafe.Sizeof(mask), uintptr(unsafe.Pointer(&mask)))
	if errno != 0 {
		return errno
	}
	return nil
}

// OnMainThread reports whether the caller runs on the process's main thread. Tools such as taskset show that thread's
// affinity as the affinity of the whole process.
func OnMainThread() bool { return unix.Gettid() == unix.Getpid() }
