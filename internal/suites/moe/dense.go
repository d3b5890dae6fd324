package moe

import (
	"fmt"

	"ridgeline/internal/device"
)

// denseBuffers are those of a dense all-to-all. Each has a chunk for every rank.
type denseBuffers struct{ send, receive device.Memory }

// eachPart visits a dense buffer a block at a time, with the block's offset in the buffer and in its peer's chunk.
func (s *rankState) eachPart(visit func(part []byte, peer int, inBuffer, inChunk int64)) {
	chunk := s.chunkBytes()
	for peer := range s.Ranks {
		for done := int64(0); done < chunk && s.err == nil; done += blockBytes {
			visit(s.scratch(min(chunk-done, blockBytes)), peer, int64(peer)*chunk+done, done)
		}
	}
}

// loadDense fills the send buffer with this rank's chunk for each peer.
func (s *rankState) loadDense(send device.Memory) {
	s.eachPart(func(part []byte, peer int, inBuffer, inChunk int64) {
		s.chunk(part, s.rank, peer, inChunk)
		s.write(send, part, inBuffer)
	})
}

// checkDense compares the receive buffer with each peer's chunk for this rank.
func (s *rankState) checkDense(receive device.Memory) (m mismatch) {
	want := make([]byte, min(s.chunkBytes(), blockBytes))
	s.eachPart(func(part []byte, peer int, inBuffer, inChunk int64) {
		s.read(receive, part, inBuffer)
		s.chunk(want[:len(part)], peer, s.rank, inChunk)
		m.compare(device.U8, part, want[:len(part)], func() string {
			return fmt.Sprintf("the chunk from rank %d, counting from byte %d,", peer, inChunk)
		})
	})
	return m
}
