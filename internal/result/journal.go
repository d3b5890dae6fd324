package result

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"ridgeline/internal/textfile"
)

// MaxRecordBytes bounds a line of a journal.
const MaxRecordBytes = 16 << 20

// A Journal appends records to records.jsonl.
type Journal struct {
	file *os.File
	// whole is the length of the file's complete lines.
	whole int64
}

// Append returns once the records are on disk. A failure costs none of the earlier ones.
func (j *Journal) Append(records ...Record) error {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, r := range records {
		if err := encoder.Encode(r); err != nil {
			return err
		}
	}
	if _, err := j.file.WriteAt(lines.Bytes(), j.whole); err != nil {
		_ = j.file.Truncate(j.whole) // if this fails too, readers leave the cut line out
		return cannot("write", j.file.Name(), err)
	}
	j.whole += int64(lines.Len())
	if err := j.file.Sync(); err != nil {
		return cannot("write", j.file.Name(), err)
	}
	return nil
}

// Close ends the journal.
func (j *Journal) Close() error { return j.file.Close() }

// ReadJournal reads one record from each line. A last line that was cut short costs a warning;
// any other bad line is an error.
func ReadJournal(r io.Reader) (records []Record, warnings []string, err error) {
	lines := bufio.NewScanner(fullReads{textfile.Decode(r)})
	lines.Buffer(nil, MaxRecordBytes)
	lines.Split(scanAnyLines)
	var cut error
	number := 0
	for lines.Scan() {
		number++
		// A file system that lost power may leave zeros where the last write should be.
		line := bytes.TrimSpace(bytes.TrimRight(lines.Bytes(), "\x00"))
		if len(line) == 0 {
			continue
		}
		if cut != nil {
			return nil, nil, cut
		}
		record, err := parseRecord(line)
		switch {
		case errors.Is(err, io.ErrUnexpectedEOF):
			cut = fmt.Errorf("line %d ends in the middle of a record", number)
		case err != nil:
			return nil, nil, fmt.Errorf("line %d: %w", number, err)
		default:
			records = append(records, record)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return nil, nil, fmt.Errorf("line %d is longer than the %d MiB that a record may be", number+1, MaxRecordBytes>>20)
	}
	if cut != nil {
		warnings = append(warnings, cut.Error()+", and was left out")
	}
	return records, warnings, lines.Err()
}

func parseRecord(line []byte) (Record, error) {
	var r Record
	if line[0] != '{' {
		return r, errors.New("not a record: each line should be one JSON object")
	}
	decoder := json.NewDecoder(bytes.NewReader(line))
	var measured struct {
		*Record
		// Pointers, so that a null is absent and not 0.
		Metrics map[string]*float64 `json:"metrics"`
	}
	measured.Record = &r
	err := decoder.Decode(&measured)
	var mistyped *json.UnmarshalTypeError
	switch {
	case r.Schema > Schema:
		return r, newerSchema(r.Schema)
	case errors.As(err, &mistyped):
		return r, fmt.Errorf("not a record: %q holds a JSON %s", mistyped.Field, mistyped.Value)
	case err != nil:
		return r, fmt.Errorf("not a record: %w", err)
	case decoder.InputOffset() < int64(len(line)):
		return r, errors.New("there is more after the record: each line should be one JSON object")
	case r.Schema < 1 || r.Suite == "" || r.Case == "":
		return r, errors.New(`not a record: it needs "schema", "suite" and "case"`)
	case r.Status != OK && r.Status != Wrong && r.Status != Error && r.Status != Skipped:
		return r, fmt.Errorf("status %.40q is not ok, wrong, error or skipped", r.Status)
	}
	r.Metrics = make(map[string]float64, len(measured.Metrics))
	for name, value := range measured.Metrics {
		if value != nil {
			r.Metrics[name] = *value
		}
	}
	if r.Params == nil {
		r.Params = Params{}
	}
	return r, nil
}

func newerSchema(schema int) error {
	return fmt.Errorf("schema %d is newer than the %d that this ridgeline reads; upgrade it", schema, Schema)
}
