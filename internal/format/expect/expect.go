// Package expect reads and writes an expectations file: the figures of a good run, which later runs must reach.
package expect

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/record"
	"ridgeline/internal/textfile"
)

type document struct {
	Schema  int               `json:"schema"`
	Figures []json.RawMessage `json:"figures"`
}

// Text has a figure to a line, so that people can delete and edit them.
func Text(norms []record.Baseline) []byte {
	var text bytes.Buffer
	fmt.Fprintf(&text, "{\"schema\": %d, \"figures\": [", record.Schema)
	for i, norm := range norms {
		line, _ := json.Marshal(norm) // it has been through JSON, and its figures are finite
		if i > 0 {
			text.WriteByte(',')
		}
		fmt.Fprintf(&text, "\n  %s", line)
	}
	return append(text.Bytes(), "\n]}\n"...)
}

// Read refuses a figure that could never fail.
func Read(path string) ([]record.Baseline, error) {
	norms, err := read(path)
	if err != nil {
		return nil, fmt.Errorf("expectations %s: %w", path, err)
	}
	return norms, nil
}

func read(path string) (norms []record.Baseline, err error) {
	text, err := textfile.ReadJSON(path)
	if err != nil {
		return nil, err
	}
	var file document
	err = json.Unmarshal(text, &file)
	if wrong, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped && wrong.Field == "schema" {
		return nil, fmt.Errorf("its schema must be written as %d", record.Schema)
	} else if err != nil || len(file.Figures) == 0 {
		return nil, errors.New("it has no list of figures; `ridgeline init expect RUN` writes one")
	} else if file.Schema > record.Schema {
		return nil, fmt.Errorf("it has schema %d, and this version reads up to %d", file.Schema, record.Schema)
	}
	seen := map[string]int{}
	for i, raw := range file.Figures {
		norm, err := figure(raw)
		if twin := seen[norm.Subject()]; err == nil && twin > 0 {
			err = fmt.Errorf("it is for the same case as figure %d", twin)
		}
		if err != nil {
			return nil, fmt.Errorf("figure %d: %w", i+1, err)
		}
		seen[norm.Subject()], norms = i+1, append(norms, norm)
	}
	return norms, nil
}

func figure(raw []byte) (norm record.Baseline, err error) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&norm)
	wrong, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case mistyped && wrong.Field == "":
		err = errors.New("it is not an object")
	case mistyped:
		err = fmt.Errorf("its %s cannot be a %s", wrong.Field, wrong.Value)
	case err != nil:
		err = errors.New(strings.TrimPrefix(err.Error(), "json: "))
	case norm.Suite == "" || norm.Case == "" || norm.Metric == "":
		err = errors.New("it needs a suite, a case and a metric")
	case !slices.Contains(record.Stages, norm.Suite):
		err = fmt.Errorf("its suite, %.40q, is none of %s", norm.Suite, strings.Join(record.Stages, ", "))
	case !(norm.Limit > 0):
		err = errors.New("it needs a limit above 0")
	}
	return norm, err
}
