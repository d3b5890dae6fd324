package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// parseRecord says what a line means, or what is wrong with it.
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
	}
	r.Metrics = make(map[string]float64, len(measured.Metrics))
	for name, value := range measured.Metrics {
		if value != nil {
			r.Metrics[name] = *value
		}
	}
	return r, r.complete()
}

// complete checks what every record needs, and leaves neither its params nor its metrics nil.
func (r *Record) complete() error {
	switch {
	case r.Schema < 1 || r.Suite == "" || r.Case == "":
		return errors.New(`not a record: it needs "schema", "suite" and "case"`)
	case r.Status != OK && r.Status != Wrong && r.Status != Error && r.Status != Skipped:
		return fmt.Errorf("status %.40q is not ok, wrong, error or skipped", r.Status)
	}
	if r.Params == nil {
		r.Params = Params{}
	}
	if r.Metrics == nil {
		r.Metrics = map[string]float64{}
	}
	return nil
}

func newerSchema(schema int) error {
	return fmt.Errorf("schema %d is newer than the %d that this ridgeline reads; upgrade it", schema, Schema)
}
