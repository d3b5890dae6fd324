package encode

import (
	"io"

	"ridgeline/internal/record"
)

// Journal writes a record on each line, as records.jsonl has them.
func Journal(w io.Writer, records []record.Record) error {
	return inChunks(w, records, func(text []byte, r *record.Record) ([]byte, error) {
		out := jsonWriter{text: text}
		out.record(r)
		// No string holds a raw line break, so each one starts a margin.
		line, inMargin := out.text[:len(text)], false
		for _, c := range out.text[len(text):] {
			if inMargin = c == '\n' || inMargin && c == ' '; !inMargin {
				line = append(line, c)
			}
		}
		return append(line, '\n'), out.err
	})
}
