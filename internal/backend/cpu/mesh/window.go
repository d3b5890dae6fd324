package mesh

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"ridgeline/internal/device"
)

// A Window is memory that starts as zeros, and costs nothing until it is touched.
type Window struct {
	Bytes []byte
	// file is -1 unless other ranks can map it.
	file int
}

// NewWindow makes memory that the ranks for which Shares holds can map.
func (m *Mesh) NewWindow(bytes int) (*Window, error) {
	if !m.Shared {
		return PrivateWindow(bytes)
	}
	fd, err := newFile(int64(bytes))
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

// Close may be repeated, and may be called on nil.
func (w *Window) Close() {
	if w == nil || w.Bytes == nil {
		return
	}
	_ = unix.Munmap(w.Bytes) // fails only for memory that was never mapped
	if w.Bytes = nil; w.file >= 0 {
		unix.Close(w.file)
	}
}

// Trade returns, by rank, the windows of the other ranks for which Shares holds. All call it, with windows of one size.
// They pair off, since the kernel limits the descriptors that one user has in flight.
func (m *Mesh) Trade(mine *Window) ([]*Window, error) {
	windows := make([]*Window, m.Ranks)
	for step := range m.Ranks {
		partner := (step - m.rank + m.Ranks) % m.Ranks
		pair, near := m.links[partner].(*ringPair)
		if !near {
			continue
		}
		var err error
		if windows[partner], err = m.tradeWith(partner, pair, mine); err == nil {
			continue
		}
		for _, w := range windows {
			w.Close()
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return nil, &device.StallError{Awaited: partner, Timeout: max(m.Patience, patience)}
		}
		return nil, fmt.Errorf("it cannot share memory with rank %d: %w", partner, err)
	}
	return windows, nil
}

func (m *Mesh) tradeWith(partner int, pair *ringPair, mine *Window) (*Window, error) {
	_ = pair.door.SetDeadline(time.Now().Add(max(m.Patience, patience))) // on a closed connection the write fails too
	if err := offerFile(pair.door, m.proof(m.rank, partner), mine.file); err != nil {
		return nil, err
	}
	fd, err := acceptFile(pair.door, m.proof(partner, m.rank), len(mine.Bytes))
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	return mapWindow(fd, len(mine.Bytes), unix.MAP_SHARED)
}
