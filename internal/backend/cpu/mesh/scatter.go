package mesh

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// maxVectors is IOV_MAX.
	maxVectors = 1024
	// maxBytesPerCall bounds one system call, so that every peer is served and few vectors are built in vain.
	maxBytesPerCall = 256 << 10
)

// A ScatterList is the scattered pieces of a message, which TCP reads or writes in place with readv and writev.
type ScatterList struct {
	list [][]byte
	// next is the index of the first piece that has not moved in full.
	next int
	// Bytes counts all that was added.
	Bytes int
}

// Reset empties the list.
func (p *ScatterList) Reset() { *p = ScatterList{list: p.list[:0]} }

// Add appends a piece. If it directly follows the last piece in memory, the two are merged.
func (p *ScatterList) Add(piece []byte) {
	if len(piece) == 0 {
		return
	}
	p.Bytes += len(piece)
	if len(p.list) > 0 {
		last := &p.list[len(p.list)-1]
		longer := len(*last) + len(piece)
		if longer <= cap(*last) && &(*last)[:longer][len(*last)] == &piece[0] {
			*last = (*last)[:longer]
			return
		}
	}
	p.list = append(p.list, piece)
}

// Done reports whether every byte has moved.
func (p *ScatterList) Done() bool { return p.next == len(p.list) }

// Overhead is the memory that the list itself holds.
func (p *ScatterList) Overhead() int { return cap(p.list) * int(unsafe.Sizeof([]byte{})) }

// Send writes part of the list to a rank that is linked by TCP. It never waits, and reports whether any byte moved.
func (m *Mesh) Send(to int, p *ScatterList) bool { return m.transferSome(to, p, true) }

// Receive reads part of the list from a rank that is linked by TCP, in the same way.
func (m *Mesh) Receive(from int, p *ScatterList) bool { return m.transferSome(from, p, false) }

func (m *Mesh) transferSome(rank int, p *ScatterList, write bool) bool {
	if p.Done() || m.Err != nil {
		return false
	}
	m.vectors = m.vectors[:0]
	room := maxBytesPerCall
	for i := p.next; i < len(p.list) && room > 0 && len(m.vectors) < maxVectors; i++ {
		vector := unix.Iovec{Base: &p.list[i][0]}
		length := min(len(p.list[i]), room)
		vector.SetLen(length)
		m.vectors = append(m.vectors, vector)
		room -= length
	}
	n, err := nonBlockingResult(transfer(m.links[rank].(*tcpLink).fd, m.vectors, write))
	if err != nil {
		m.FailLink(rank, err)
	}
	for left := n; left > 0; {
		piece := &p.list[p.next]
		taken := min(left, len(*piece))
		*piece = (*piece)[taken:]
		left -= taken
		if len(*piece) == 0 {
			p.next++
		}
	}
	return n > 0
}
