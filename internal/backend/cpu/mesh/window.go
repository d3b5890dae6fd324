package mesh

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"ridgeline/internal/device"
)

// A Window is memory that other ranks may map, as in MPI. It starts as zeros, and costs nothing until it is touched.
type Window struct {
	Bytes []byte
	// file is -1 unless other ranks can map it.
	file int
}

// NewWindow allocates memory that the ranks for which SharesMemory holds can map.
func (m *Mesh) NewWindow(bytes int) (*Window, error) {
	if !m.Shared {
		return PrivateWindow(bytes)
	}
	fd, err := newMemfd(int64(bytes))
	if err != nil {
		return nil, fmt.Errorf("cannot allocate %d bytes of shared memory: %w", bytes, err)
	}
	w, err := mapWindow(fd, bytes, unix.MAP_SHARED)
	if err != nil {
		unix.Close(fd)
		return nil, err
	}
	w.file = fd
	return w, nil
}

// PrivateWindow makes memory for this process alone.
func PrivateWindow(bytes int) (*Window, error) {
	return mapWindow(-1, bytes, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
}

func mapWindow(fd, bytes, flags int) (*Window, error) {
	memory, err := unix.Mmap(fd, 0, bytes, unix.PROT_READ|unix.PROT_WRITE, flags)
	if err != nil {
		return nil, fmt.Errorf("cannot map %d bytes: %w", bytes, err)
	}
	return &Window{Bytes: memory, file: -1}, nil
}

// Close unmaps the window. It may be repeated, and may be called on nil.
func (w *Window) Close() {
	if w == nil || w.Bytes == nil {
		return
	}
	_ = unix.Munmap(w.Bytes) // fails only for memory that was never mapped
	w.Bytes = nil
	if w.file >= 0 {
		unix.Close(w.file)
	}
}

// ExchangeWindows maps the windows of the other ranks that share memory with this one, and returns them by rank.
// Every rank calls it, with windows of one size.
// They pair off, since the kernel limits the descriptors that one user has in flight.
func (m *Mesh) ExchangeWindows(local *Window) ([]*Window, error) {
	windows := make([]*Window, m.Ranks)
	for step := range m.Ranks {
		partner := (step - m.rank + m.Ranks) % m.Ranks
		pair, shared := m.links[partner].(*shmLink)
		if !shared {
			continue
		}
		var err error
		windows[partner], err = m.exchangeWindowWith(partner, pair, local)
		if err == nil {
			continue
		}
		for _, w := range windows {
			w.Close()
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return nil, &device.StallError{Awaited: partner, Timeout: max(m.Timeout, connectTimeout)}
		}
		return nil, fmt.Errorf("it cannot share memory with rank %d: %w", partner, err)
	}
	return windows, nil
}

func (m *Mesh) exchangeWindowWith(partner int, pair *shmLink, local *Window) (*Window, error) {
	_ = pair.unixConn.SetDeadline(time.Now().Add(max(m.Timeout, connectTimeout))) // on a closed connection the write fails too
	if err := sendFD(pair.unixConn, m.authToken(m.rank, partner), local.file); err != nil {
		return nil, err
	}
	fd, err := receiveFD(pair.unixConn, m.authToken(partner, m.rank), len(local.Bytes))
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	return mapWindow(fd, len(local.Bytes), unix.MAP_SHARED)
}
