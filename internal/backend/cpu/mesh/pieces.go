package mesh

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// maxVectors is IOV_MAX.
	maxVectors = 1024
	// A call moves at most turnBytes, so that every peer has its turn and few vectors are built in vain.
	turnBytes = 256 << 10
)

// Pieces are the scattered bytes of a message, which TCP reads or writes where they lie.
type Pieces struct {
	list [][]byte
	// next is the first that has not moved in full.
	next int
	// Bytes counts all that was added.
	Bytes int
}

// Reset empties the list.
func (p *Pieces) Reset() { *p = Pieces{list: p.list[:0]} }

// Add appends a piece, or lengthens the last if it runs on into this one.
func (p *Pieces) Add(piece []byte) {
	if len(piece) == 0 {
		return
	}
	p.Bytes += len(piece)
	if len(p.list) > 0 {
		last := &p.list[len(p.list)-1]
		if longer := len(*last) + len(piece); longer <= cap(*last) && &(*last)[:longer][len(*last)] == &piece[0] {
			*last = (*last)[:longer]
			return
		}
	}
	p.list = append(p.list, piece)
}

// Done says whether every byte has moved.
func (p *Pieces) Done() bool { return p.next == len(p.list) }

// Overhead is the memory that the list itself holds.
func (p *Pieces) Overhead() int { return cap(p.list) * int(unsafe.Sizeof([]byte{})) }

// Send writes some of the pieces to a rank for which Shares does not hold. It never waits, and says whether any byte moved.
func (m *Mesh) Send(to int, p *Pieces) bool { return m.move(to, p, true) }

// Receive is Send's counterpart.
func (m *Mesh) Receive(from int, p *Pieces) bool { return m.move(from, p, false) }

func (m *Mesh) move(rank int, p *Pieces, write bool) bool {
	if p.Done() || m.Err != nil {
		return false
	}
	m.vectors = m.vectors[:0]
	for i, room := p.next, turnBytes; i < len(p.list) && room > 0 && len(m.vectors) < maxVectors; i++ {
		vector, length := unix.Iovec{Base: &p.list[i][0]}, min(len(p.list[i]), room)
		vector.SetLen(length)
		m.vectors, room = append(m.vectors, vector), room-length
	}
	n, err := moved(transfer(m.links[rank].(*socket).fd, m.vectors, write))
	if err != nil {
		m.Lose(rank, err)
	}
	for left := n; left > 0; {
		taken := min(left, len(p.list[p.next]))
		if p.list[p.next], left = p.list[p.next][taken:], left-taken; len(p.list[p.next]) == 0 {
			p.next++
		}
	}
	return n > 0
}
