package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// parseRecord decodes and validates one line of a journal, which must not be empty.
// The error for a line that was cut short wraps io.ErrUnexpectedEOF. A record's params and metrics are never nil.
func parseRecord(line []byte) (Record, error) {
	var r Record
	if line[0] != '{' {
		return r, errors.New("not a record: each line should be one JSON object")
	}
	decoder := json.NewDecoder(bytes.NewReader(line))
	var decoded struct {
		*Record
		// Pointers, so that a null is absent and not 0.
		Metrics map[string]*float64 `json:"metrics"`
	}
	decoded.Record = &r
	err := decoder.Decode(&decoded)
	var typeErr *json.UnmarshalTypeError
	switch {
	case r.Schema > Schema:
		return r, newerSchema(r.Schema)
	case errors.As(err, &typeErr):
		return r, fmt.Errorf("not a record: %q holds a JSON %s", typeErr.Field, typeErr.Value)
	case err != nil:
		return r, fmt.Errorf("not a record: %w", err)
	case decoder.InputOffset() < int64(len(line)):
		return r, errors.New("there is more after the record: each line should be one JSON object")
	}
	r.Metrics = make(map[string]float64, len(decoded.Metrics))
	for name, value := range decoded.Metrics {
		if value != nil {
			r.Metrics[canonical(name)] = *value
		}
	}
	if r.Params == nil {
		r.Params = Params{}
	}
	return r, checkRequiredFields(&r)
}

// checkRequiredFields returns an error if a record lacks what every record needs.
func checkRequiredFields(r *Record) error {
	if r.Schema < 1 || r.Suite == "" || r.Case == "" {
		return errors.New(`not a record: it needs "schema", "suite" and "case"`)
	}
	switch r.Status {
	case OK, Wrong, Error, Skipped:
		return nil
	}
	return fmt.Errorf("status %.40q is not ok, wrong, error or skipped", r.Status)
}

// newerSchema is the error for a document that a later release wrote.
func newerSchema(schema int) error {
	return fmt.Errorf("schema %d is newer than the %d that this ridgeline reads; upgrade it", schema, Schema)
}
