package moe

import (
	"bytes"
	"sync"

	"ridgeline/internal/device"
)

const (
	// poison fills the outputs before a call. It makes a NaN of every type, and a count of -1.
	poison = 0xff
	// Expert buffers of up to fullPoisonBytes are poisoned whole. In larger ones, poison ends guardRows past the last row that may
	// be written.
	fullPoisonBytes = 4 << 20
	guardRows       = 2
	// blockBytes is about how much is read or written at once.
	blockBytes = 1 << 20
)

var poisonBlock = sync.OnceValue(func() []byte { return bytes.Repeat([]byte{poison}, blockBytes) })

// A rankState is one rank's memory, and what should be in it. After its first error it does nothing, so callers check err once.
type rankState struct {
	*router
	rank    int
	tensors device.Tensors
	memory  device.Memory
	// maxRows has the most rows that each of this rank's experts receives in any batch.
	maxRows []int
	dense   map[string]denseBuffers
	block   []byte
	err     error
}

// poisonedRows returns how many of an expert's rows are poisoned and then checked, given the most that it receives.
func (w workload) poisonedRows(maxRows int) int {
	if int64(w.LocalExperts())*int64(w.Capacity)*w.wholeRowBytes() <= fullPoisonBytes {
		return w.Capacity
	}
	return min(maxRows+guardRows, w.Capacity)
}

// A table is rows of one length in a device's memory.
type table struct {
	memory           device.Memory
	offset, rowBytes int64
}

func (s *rankState) table(span device.Span, rowBytes int64) table {
	return table{memory: s.memory, offset: span.Offset, rowBytes: rowBytes}
}

// ofExpert is a local expert's part of a tensor.
func (s *rankState) ofExpert(span device.Span, rowBytes int64, local int) table {
	return table{memory: s.memory, offset: span.Offset + int64(local)*int64(s.Capacity)*rowBytes, rowBytes: rowBytes}
}

func (s *rankState) scratch(bytes int64) []byte {
	if int64(len(s.block)) < bytes {
		s.block = make([]byte, bytes)
	}
	return s.block[:bytes]
}

// visitRows visits the first rows of a table, after reading them or before writing them.
func (s *rankState) visitRows(t table, rows int, write bool, visit func(index int, row []byte)) {
	for first := 0; first < rows && t.rowBytes > 0 && s.err == nil; {
		count := min(rows-first, int(max(blockBytes/t.rowBytes, 1)))
		block := s.scratch(int64(count) * t.rowBytes)
		offset := t.offset + int64(first)*t.rowBytes
		if !write {
			s.read(t.memory, block, offset)
		}
		for i := 0; i < count && s.err == nil; i++ {
			visit(first+i, block[int64(i)*t.rowBytes:][:t.rowBytes])
		}
		first += count
		if write {
			s.write(t.memory, block, offset)
		}
	}
}

func (s *rankState) readRows(t table, rows int, visit func(int, []byte)) {
	s.visitRows(t, rows, false, visit)
}

func (s *rankState) writeRows(t table, rows int, fill func(int, []byte)) {
	s.visitRows(t, rows, true, fill)
}

func (s *rankState) read(memory device.Memory, data []byte, offset int64) {
	if s.err == nil {
		_, s.err = memory.ReadAt(data, offset)
	}
}

func (s *rankState) write(memory device.Memory, data []byte, offset int64) {
	if s.err == nil {
		_, s.err = memory.WriteAt(data, offset)
	}
}

func (s *rankState) poisonRows(t table, rows int) {
	for done, all := int64(0), int64(rows)*t.rowBytes; done < all; done += blockBytes {
		s.write(t.memory, poisonBlock()[:min(all-done, blockBytes)], t.offset+done)
	}
}

// load writes the inputs that never change.
func (s *rankState) load() {
	for batch, b := range s.tensors.Batches {
		inputs := []struct {
			table
			fill func([]byte, token)
		}{
			{s.table(b.Tokens, s.TokenBytes()), s.values},
			{s.table(b.Scales, 4*s.Scales()), s.scales},
			{s.table(b.Weights, 4*int64(s.TopK)), s.weights},
		}
		for _, input := range inputs {
			s.writeRows(input.table, s.Tokens, func(index int, row []byte) {
				input.fill(row, token{batch: batch, group: s.group(s.rank), index: index})
			})
		}
	}
}

// poisonOutputs writes the scope's routes, and poisons all that its calls will write.
func (s *rankState) poisonOutputs(scope checkScope) {
	for batch, b := range s.tensors.Batches[:scope.Batches] {
		r := s.route(batch, s.group(s.rank), scope.Ragged)
		s.write(s.memory, device.Bytes([]uint32{uint32(r.live)}), b.Live.Offset)
		s.write(s.memory, device.Bytes(r.experts), b.Indices.Offset)
		s.poisonRows(s.table(b.Combined, s.CombinedBytes()), s.Tokens)
	}
	s.poisonRows(s.table(s.tensors.Counts, 4), s.LocalExperts())
	for local, maxRows := range s.maxRows {
		s.poisonRows(s.ofExpert(s.tensors.ExpertTokens, s.TokenBytes(), local), s.poisonedRows(maxRows))
		s.poisonRows(s.ofExpert(s.tensors.ExpertScales, 4*s.Scales(), local), s.poisonedRows(maxRows))
		s.poisonRows(s.ofExpert(s.tensors.ExpertOutputs, s.OutputBytes(), local), min(maxRows, s.Capacity))
	}
	for _, baseline := range scope.Baselines {
		s.poisonRows(table{memory: s.dense[baseline].receive, rowBytes: s.chunkBytes()}, s.Ranks)
	}
}
