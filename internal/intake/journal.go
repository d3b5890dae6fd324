package intake

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"ridgeline/internal/record"
	"ridgeline/internal/textfile"
)

// This file reads Ridgeline's own results: a journal, which has one record of JSON to a line, or a document, which is the one JSON
// object that --json prints.

// readOwn reads a journal, or what --json printed. Its findings are ignored, since the records are judged again.
func readOwn(source io.Reader, k kind, path string) (record.Run, error) {
	if k == document {
		lines, writer := io.Pipe()
		defer lines.Close()
		go func(document io.Reader) { writer.CloseWithError(writeLines(writer, document)) }(source)
		source = lines
	}
	records, warnings, err := record.ReadJournal(source)
	if err != nil && k == document && strings.HasPrefix(err.Error(), "line ") {
		err = errors.New("record " + strings.TrimPrefix(err.Error(), "line "))
	} else if err == nil && len(records) == 0 {
		err = unreadable("it holds no records")
	}
	run := record.Run{Name: path, Records: records}
	for _, warning := range warnings {
		run.AddDamage(path + ": " + warning)
	}
	return run, err
}

// writeLines copies the records of one or more --json documents to w, one to a line, as in a journal.
func writeLines(w io.Writer, document io.Reader) error {
	out := bufio.NewWriterSize(w, headBytes)
	// The decoder holds each JSON value in memory, so each gets its own limit on size.
	value := &bounded{source: document, left: maxValueBytes, limit: maxValueBytes}
	decoder := json.NewDecoder(value)
	_, err := decoder.Token()
	for err == nil {
		value.left = value.limit
		var key json.Token
		key, err = decoder.Token()
		if key == json.Delim('}') {
			// Another document may follow.
			_, err = decoder.Token()
			if err == io.EOF {
				return out.Flush()
			}
		} else if key == "records" {
			err = copyRecords(out, decoder, value)
		} else if err == nil {
			err = decoder.Decode(new(json.RawMessage))
		}
	}
	if _, isTooLarge := errors.AsType[tooLarge](err); isTooLarge && value.left < 0 {
		return fmt.Errorf("%w: it has a JSON value of more than %d MiB", textfile.ErrTooLarge, maxValueBytes>>20)
	}
	if _, malformed := errors.AsType[*json.SyntaxError](err); malformed {
		return fmt.Errorf("the JSON is damaged or cut short after byte %d", decoder.InputOffset())
	}
	if err == io.EOF {
		return io.ErrUnexpectedEOF
	}
	return err
}

// copyRecords copies the array of records that the decoder is about to read, one record to a line.
func copyRecords(out *bufio.Writer, decoder *json.Decoder, value *bounded) error {
	open, err := decoder.Token()
	if err != nil {
		return err
	}
	if open != json.Delim('[') {
		return errors.New(`"records" is not a list`)
	}
	var (
		record json.RawMessage
		line   bytes.Buffer
	)
	for decoder.More() {
		value.left = value.limit
		line.Reset()
		if err := decoder.Decode(&record); err != nil {
			return err
		}
		_ = json.Compact(&line, record) // it has just been decoded
		line.WriteByte('\n')
		if _, err := out.Write(line.Bytes()); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}
