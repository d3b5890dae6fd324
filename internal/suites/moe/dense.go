package moe

import (
	"fmt"

	"ridgeline/internal/device"
)

// denseBuffers are a baseline's, each of a chunk for every rank.
type denseBuffers struct{ send, receive device.Memory }

// eachPart visits a buffer a block at a time, with where the block is in the buffer and in its peer's chunk.
func (s *seat) eachPart(visit func(part []byte, peer int, inBuffer, inChunk int64)) {
	chunk := s.chunkBytes()
	for peer := range s.Ranks {
		for done := int64(0); done < chunk && s.err == nil; done += blockBytes {
			visit(s.scratch(min(chunk-done, blockBytes)), peer, int64(peer)*chunk+done, done)
		}
	}
}

func (s *seat) loadDense(send device.Memory) {
	s.eachPart(func(part []byte, peer int, inBuffer, inChunk int64) {
		s.chunk(part, s.rank, peer, inChunk)
		s.write(send, part, inBuffer)
	})
}

func (s *seat) checkDense(receive device.Memory) (f flaw) {
	want := make([]byte, min(s.chunkBytes(), blockBytes))
	s.eachPart(func(part []byte, peer int, inBuffer, inChunk int64) {
		s.read(receive, part, inBuffer)
		s.chunk(want[:len(part)], peer, s.rank, inChunk)
		f.compare(device.U8, part, want[:len(part)], func() string { return fmt.Sprintf("the chunk from rank %d, counting from byte %d,", peer, inChunk) })
	})
	return f
}
