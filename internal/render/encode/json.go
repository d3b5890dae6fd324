package encode

import (
	"encoding/json"
	"fmt"
	"io"

	"ridgeline/internal/record"
)

// JSON writes one document, with the bytes that encoding/json would give it. No list or map in it is null.
func JSON(w io.Writer, runs []record.Run, findings []record.Finding) error {
	whole := []record.Finding{}
	for _, f := range findings {
		f.At, f.Evidence = append([]record.Place{}, f.At...), append([]string{}, f.Evidence...)
		whole = append(whole, f)
	}
	ending, err := json.MarshalIndent(whole, "  ", "  ")
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(w, "{\n  \"schema\": %d,\n  \"records\": [", record.Schema); err != nil {
		return err
	}
	closing := "]"
	for _, run := range runs {
		var first *record.Record
		if closing == "]" && len(run.Records) > 0 {
			first, closing = &run.Records[0], "\n  ]"
		}
		err := inChunks(w, run.Records, func(text []byte, r *record.Record) ([]byte, error) {
			if r != first {
				text = append(text, ',')
			}
			out := jsonWriter{text: text, depth: 2}
			out.record(r)
			return out.text, out.err
		})
		if err != nil {
			return err
		}
	}
	_, err = fmt.Fprintf(w, "%s,\n  \"findings\": %s\n}\n", closing, ending)
	return err
}

// record follows the tags of record.Record.
func (w *jsonWriter) record(r *record.Record) {
	w.newLine()
	w.open('{')
	w.key("schema").whole(int64(r.Schema))
	w.key("suite").quoted(r.Suite)
	w.key("case").quoted(r.Case)
	w.key("impl").quoted(r.Impl)
	object(w.key("params"), r.Params, nil)
	w.key("at").place(r.At)
	if r.Peer != nil {
		w.key("peer").place(*r.Peer)
	}
	// JSON cannot spell some figures, such as the checksum of a matrix that holds inf.
	object(w.key("metrics"), r.Metrics, finite)
	w.key("status").quoted(string(r.Status))
	w.unlessEmpty("reason", r.Reason)
	if !r.Started.IsZero() {
		w.key("started").time(r.Started)
	}
	if r.Round != 0 {
		w.key("round").whole(int64(r.Round))
	}
	if r.Attempt != 0 {
		w.key("attempt").whole(int64(r.Attempt))
	}
	w.unlessEmpty("variant", r.Variant)
	w.list("labels", r.Labels)
	if len(r.Details) > 0 {
		object(w.key("details"), r.Details, nil)
	}
	w.list("warnings", r.Warnings)
	if len(r.Ranks) > 0 {
		w.key("ranks").marshal(r.Ranks)
	}
	w.unlessEmpty("ends", r.Ends)
	w.close('}')
}

func (w *jsonWriter) place(at record.Place) {
	w.open('{')
	w.key("host").quoted(at.Host)
	w.unlessEmpty("device", at.Device)
	w.close('}')
}
