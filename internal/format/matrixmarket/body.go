package matrixmarket

import (
	"bytes"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
)

// A batch is a block of lines that is parsed on a core of its own. Its buffers are used again.
type batch struct {
	parsing      sync.WaitGroup
	text, buffer []byte
	entries      []entry
	lastLine     int64
	err          error
}

// parse reads at most room entries, numbering lines from the one after linesBefore.
func (b *batch) parse(h *header, linesBefore, room int64) {
	in := newLines(bytes.NewReader(b.text), b.buffer)
	in.number = linesBefore
	entries := b.entries[:0]
	var err error
	for fields, ok := in.nextFields(); ok; fields, ok = in.nextFields() {
		if int64(len(entries)) == room {
			err = fmt.Errorf("more entries than the %d that the header declares: %s", h.entries, in.quoted())
			break
		}
		var e entry
		if e, err = h.parseEntry(in, fields); err != nil {
			break
		}
		entries = append(entries, e)
	}
	if err != nil || in.scanner.Err() != nil {
		err = in.explain(err)
	}
	b.entries, b.lastLine, b.err = entries, in.number, err
}

// A body collects batches in the file's order.
type body struct {
	*header
	in       *lines
	maxBytes int64
	// stored grows with what is really in the file, and is never copied as one slice would be.
	stored             [][]entry
	count, mirrored    int64
	arrayRow, arrayCol int64
}

// readEntries parses on several cores while this one reads and decompresses.
func readEntries(in *lines, h header, maxBytes int64) ([][]entry, error) {
	if err := h.checkFit(h.entries, maxBytes); err != nil {
		return nil, in.explain(err)
	}
	all := body{header: &h, in: in, maxBytes: maxBytes, arrayRow: h.firstArrayRow(0)}
	ring := make([]batch, 2*min(runtime.GOMAXPROCS(0), 8))
	in.inBlocks = true
	for started, finished := 0, 0; ; finished++ {
		for ; started-finished < len(ring) && in.scanner.Scan(); started++ {
			b := &ring[started%len(ring)]
			b.text, b.buffer = append(b.text[:0], in.scanner.Bytes()...), slices.Grow(b.buffer, 1<<14)
			b.parsing.Go(func() { b.parse(&h, 0, math.MaxInt64) })
		}
		if finished == started {
			break
		}
		if err := all.collect(&ring[finished%len(ring)]); err != nil {
			return nil, err
		}
	}
	if all.count < h.entries || in.scanner.Err() != nil {
		return nil, in.explain(fmt.Errorf("the file ends after %d of the %d entries that its header declares", all.count, h.entries))
	}
	return all.stored, nil
}

func (all *body) collect(b *batch) error {
	b.parsing.Wait()
	if room := all.entries - all.count; b.err != nil || int64(len(b.entries)) > room {
		// Only now is it known where in the file the batch lies.
		b.parse(all.header, all.in.number, room)
		if all.in.number = b.lastLine; all.in.scanner.Err() != nil {
			return all.in.explain(b.err)
		}
		return b.err
	}
	entries := slices.Clone(b.entries)
	for i := range entries {
		if all.array {
			entries[i].row, entries[i].col = all.nextInArray()
		}
		if all.mirrors(entries[i]) {
			all.mirrored++
		}
	}
	all.stored, all.count = append(all.stored, entries), all.count+int64(len(entries))
	all.in.number += b.lastLine
	if err := all.checkFit(all.entries+all.mirrored, all.maxBytes); err != nil {
		return all.in.explain(err)
	}
	return nil
}

func (all *body) nextInArray() (row, col int32) {
	row, col = int32(all.arrayRow), int32(all.arrayCol)
	if all.arrayRow++; all.arrayRow == all.rows {
		all.arrayCol++
		all.arrayRow = all.firstArrayRow(all.arrayCol)
	}
	return row, col
}
