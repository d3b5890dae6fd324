//go:build !linux

package mesh

import (
	"errors"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// CanShare reports whether ranks can use shared memory on this system.
const CanShare = false

func yield() { time.Sleep(time.Microsecond) }

func newMemfd(int64) (int, error) { return -1, errors.ErrUnsupported }

func transfer(fd int, vectors []unix.Iovec, write bool) (int, error) {
	pieces := make([][]byte, len(vectors))
	for i, v := range vectors {
		pieces[i] = unsafe.Slice(v.Base, v.Len)
	}
	if write {
		return unix.Writev(fd, pieces)
	}
	return unix.Readv(fd, pieces)
}

func setUserTimeout(int, time.Duration) {}
