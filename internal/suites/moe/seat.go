package moe

import (
	"bytes"
	"sync"

	"ridgeline/internal/device"
)

const (
	// poison makes a NaN of every type, and a count of -1.
	poison = 0xff
	// Where an expert buffer is too large to poison whole, guardRows are, beyond the last that may be written.
	cheapBytes = 4 << 20
	guardRows  = 2
	// blockBytes is about how much is read or written at once.
	blockBytes = 1 << 20
)

var poisonBlock = sync.OnceValue(func() []byte { return bytes.Repeat([]byte{poison}, blockBytes) })

// A seat is one rank's memory, and what should be in it. After its first error it does nothing, so callers check once.
type seat struct {
	*router
	rank    int
	tensors device.Tensors
	memory  device.Memory
	// reach is the census's, for this rank's experts.
	reach []int
	dense map[string]denseBuffers
	block []byte
	err   error
}

// watchedRows is how many of an expert's rows are poisoned, and then checked.
func (w workload) watchedRows(reach int) int {
	if int64(w.LocalExperts())*int64(w.Capacity)*w.wholeRowBytes() <= cheapBytes {
		return w.Capacity
	}
	return min(reach+guardRows, w.Capacity)
}

// A table is rows of one length.
type table struct {
	memory           device.Memory
	offset, rowBytes int64
}

func (s *seat) table(span device.Span, rowBytes int64) table {
	return table{s.memory, span.Offset, rowBytes}
}

// ofExpert is a local expert's part of a tensor.
func (s *seat) ofExpert(span device.Span, rowBytes int64, local int) table {
	return table{s.memory, span.Offset + int64(local)*int64(s.Capacity)*rowBytes, rowBytes}
}

func (s *seat) scratch(bytes int64) []byte {
	if int64(len(s.block)) < bytes {
		s.block = make([]byte, bytes)
	}
	return s.block[:bytes]
}

// inBlocks visits the first rows of a table, after reading them or before writing them.
func (s *seat) inBlocks(t table, rows int, write bool, visit func(index int, row []byte)) {
	for first := 0; first < rows && t.rowBytes > 0 && s.err == nil; {
		count := min(rows-first, int(max(blockBytes/t.rowBytes, 1)))
		block, offset := s.scratch(int64(count)*t.rowBytes), t.offset+int64(first)*t.rowBytes
		if !write {
			s.read(t.memory, block, offset)
		}
		for i := 0; i < count && s.err == nil; i++ {
			visit(first+i, block[int64(i)*t.rowBytes:][:t.rowBytes])
		}
		if first += count; write {
			s.write(t.memory, block, offset)
		}
	}
}

func (s *seat) readRows(t table, rows int, visit func(int, []byte)) {
	s.inBlocks(t, rows, false, visit)
}

func (s *seat) writeRows(t table, rows int, fill func(int, []byte)) { s.inBlocks(t, rows, true, fill) }

func (s *seat) read(memory device.Memory, data []byte, offset int64) {
	if s.err == nil {
		_, s.err = memory.ReadAt(data, offset)
	}
}

func (s *seat) write(memory device.Memory, data []byte, offset int64) {
	if s.err == nil {
		_, s.err = memory.WriteAt(data, offset)
	}
}

func (s *seat) poisonRows(t table, rows int) {
	for done, all := int64(0), int64(rows)*t.rowBytes; done < all; done += blockBytes {
		s.write(t.memory, poisonBlock()[:min(all-done, blockBytes)], t.offset+done)
	}
}

// load writes the inputs that never change.
func (s *seat) load() {
	for batch, b := range s.tensors.Batches {
		for _, input := range []struct {
			table
			fill func([]byte, token)
		}{
			{s.table(b.Tokens, s.TokenBytes()), s.values}, {s.table(b.Scales, 4*s.Scales()), s.scales}, {s.table(b.Weights, 4*int64(s.TopK)), s.weights},
		} {
			s.writeRows(input.table, s.Tokens, func(index int, row []byte) { input.fill(row, token{batch, s.group(s.rank), index}) })
		}
	}
}

// arm writes a scene's routes, and poisons all that it will write.
func (s *seat) arm(sc scene) {
	for batch, b := range s.tensors.Batches[:sc.Batches] {
		r := s.route(batch, s.group(s.rank), sc.Ragged)
		s.write(s.memory, device.Bytes([]uint32{uint32(r.live)}), b.Live.Offset)
		s.write(s.memory, device.Bytes(r.experts), b.Indices.Offset)
		s.poisonRows(s.table(b.Combined, s.CombinedBytes()), s.Tokens)
	}
	s.poisonRows(s.table(s.tensors.Counts, 4), s.LocalExperts())
	for local, reach := range s.reach {
		s.poisonRows(s.ofExpert(s.tensors.ExpertTokens, s.TokenBytes(), local), s.watchedRows(reach))
		s.poisonRows(s.ofExpert(s.tensors.ExpertScales, 4*s.Scales(), local), s.watchedRows(reach))
		s.poisonRows(s.ofExpert(s.tensors.ExpertOutputs, s.OutputBytes(), local), min(reach, s.Capacity))
	}
	for _, baseline := range sc.Baselines {
		s.poisonRows(table{s.dense[baseline].receive, 0, s.chunkBytes()}, s.Ranks)
	}
}
