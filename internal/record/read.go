package record

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"

	"ridgeline/internal/textfile"
)

const (
	// A batch of lines is decoded at once, by several cores.
	batchBytes = 1 << 20
	// Each decoder keeps its own copy of what records share.
	maxDecoders = 4

	// A record takes hundreds of bytes in memory, however short its line. So past freeLines,
	// a journal may have one line for each minAverageBytes, which is half of a real record.
	freeLines       = 100_000
	minAverageBytes = 100
)

// ReadJournal reads one record from each line. A last line that was cut short costs a warning;
// any other bad line is an error. Records may share their params, peer, labels, details and warnings.
func ReadJournal(r io.Reader) (records []Record, warnings []string, err error) {
	// The scanner has the tighter limit on a line, since it can give the line's number.
	limiter := &textfile.LineLimiter{
		Source:       textfile.Decode(r),
		FreeLines:    freeLines,
		MinAverage:   minAverageBytes,
		MaxLineBytes: 2 * MaxRecordBytes,
	}
	lines := bufio.NewScanner(fullReads{limiter})
	lines.Buffer(make([]byte, 64<<10), MaxRecordBytes)
	lines.Split(scanAnyLines)
	j := journalReader{source: r, decoders: make([]decoder, min(runtime.GOMAXPROCS(0), maxDecoders))}
	number := 0
	for err == nil && lines.Scan() {
		number++
		// A file system that lost power may leave zeros where the last write should be.
		if text := bytes.TrimSpace(bytes.TrimRight(lines.Bytes(), "\x00")); len(text) > 0 {
			err = j.add(number, text)
		}
	}
	if err == nil {
		err = j.startBatch()
	}
	err = cmp.Or(err, j.finishBatch())
	if errors.Is(lines.Err(), textfile.ErrTooLarge) {
		return nil, nil, lines.Err()
	} else if err != nil {
		return nil, nil, err
	} else if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return nil, nil, fmt.Errorf("line %d is longer than the %d MiB that a record may be", number+1, MaxRecordBytes>>20)
	}
	if j.cut != nil {
		warnings = append(warnings, j.cut.Error()+", and was left out")
	}
	if j.earlier != nil {
		j.records = slices.Concat(append(j.earlier, j.records)...)
	}
	return DropSuperseded(j.records), warnings, lines.Err()
}

type journalReader struct {
	source   io.Reader
	decoders []decoder
	// One batch is filled while the other is decoded.
	filling, busy batch
	decoding      sync.WaitGroup
	// earlier holds the records before these, where their number could not be known.
	earlier [][]Record
	records []Record
	counted bool
	cut     error
}

type batch struct {
	// text holds the lines, end to end.
	text  []byte
	lines []batchLine
}

type batchLine struct {
	number, start, end int
	err                error
}

func (j *journalReader) add(number int, text []byte) error {
	if hasTooManyItems(text) {
		return fmt.Errorf("line %d: %w: its lists have more items than a record of its length can", number, textfile.ErrTooLarge)
	}
	b := &j.filling
	b.lines = append(b.lines, batchLine{number: number, start: len(b.text), end: len(b.text) + len(text)})
	b.text = append(b.text, text...)
	if len(b.text) < batchBytes && len(b.lines) < batchBytes/64 {
		return nil
	}
	return j.startBatch()
}

func (j *journalReader) startBatch() error {
	if err := j.finishBatch(); err != nil || len(j.filling.lines) == 0 {
		return err
	}
	j.filling, j.busy = j.busy, j.filling
	room := j.room(len(j.busy.lines))
	for d := range j.decoders {
		j.decoding.Go(func() {
			for i := d * len(room) / len(j.decoders); i < (d+1)*len(room)/len(j.decoders); i++ {
				line := &j.busy.lines[i]
				line.err = j.decoders[d].decode(j.busy.text[line.start:line.end], &room[i])
			}
		})
	}
	return nil
}

func (j *journalReader) finishBatch() error {
	j.decoding.Wait()
	lines := j.busy.lines
	j.busy = batch{j.busy.text[:0], lines[:0]}
	for _, line := range lines {
		switch {
		case j.cut != nil:
			return j.cut
		case errors.Is(line.err, io.ErrUnexpectedEOF):
			j.cut = fmt.Errorf("line %d ends in the middle of a record", line.number)
		case line.err != nil:
			return fmt.Errorf("line %d: %w", line.number, line.err)
		default:
			j.records = j.records[:len(j.records)+1]
		}
	}
	return nil
}

// room is the place of the next n records. Growing one slice would leave several times its size in garbage.
func (j *journalReader) room(n int) []Record {
	// The count waits for a good first batch, so that a huge file of something else costs nothing.
	if len(j.records) > 0 && !j.counted {
		j.counted = true
		j.records = append(make([]Record, 0, max(mostRecords(j.source), len(j.records))), j.records...)
		// A page that the collector's barrier reads before it is written costs a second fault, and a flush on every core.
		for room := j.records[len(j.records):cap(j.records)]; len(room) > 0; room = room[min(8, len(room)):] {
			room[0].Schema = 0
		}
	}
	if cap(j.records)-len(j.records) < n {
		if len(j.records) > 0 {
			j.earlier = append(j.earlier, j.records)
		}
		j.records = make([]Record, 0, n)
	}
	return j.records[len(j.records):][:n]
}
