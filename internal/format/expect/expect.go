// Package expect reads and writes an expectations file: the baselines from a good run, which later runs must reach.
package expect

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ridgeline/internal/record"
	"ridgeline/internal/textfile"
)

type document struct {
	Schema    int               `json:"schema"`
	Baselines []json.RawMessage `json:"figures"`
	Inventory json.RawMessage   `json:"inventory"`
}

// Text returns the file's content. It has one baseline to a line, so that people can delete and edit them.
func Text(baselines []record.Baseline, inventory record.ExpectedInventory) []byte {
	var text bytes.Buffer
	fmt.Fprintf(&text, "{\"schema\": %d, ", record.Schema)
	if !inventory.IsZero() {
		line, _ := json.Marshal(inventory) // its values are finite
		fmt.Fprintf(&text, "\"inventory\": %s, ", line)
	}
	text.WriteString(`"figures": [`)
	for i, baseline := range baselines {
		line, _ := json.Marshal(baseline) // it has been through JSON, and its values are finite
		if i > 0 {
			text.WriteByte(',')
		}
		fmt.Fprintf(&text, "\n  %s", line)
	}
	return append(text.Bytes(), "\n]}\n"...)
}

// Read reads and checks an expectations file. It refuses a baseline that could never fail,
// such as one whose suite is not among the given names.
func Read(path string, suites []string) (*record.Expectations, error) {
	expected, err := read(path, suites)
	if err != nil {
		return nil, fmt.Errorf("expectations %s: %w", path, err)
	}
	return expected, nil
}

func read(path string, suites []string) (*record.Expectations, error) {
	text, err := textfile.ReadJSON(path)
	if err != nil {
		return nil, err
	}
	var file document
	err = json.Unmarshal(text, &file)
	if typeErr, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped && typeErr.Field == "schema" {
		return nil, fmt.Errorf("its schema must be written as %d", record.Schema)
	}
	inventory, inventoryErr := parseInventory(file.Inventory)
	if inventoryErr != nil {
		return nil, fmt.Errorf("inventory: %w", inventoryErr)
	}
	if key := strayInventory(text); key != "" {
		return nil, fmt.Errorf(`%.40q would be ignored: what a node must have belongs in "inventory": {...}`, key)
	}
	if err != nil || len(file.Baselines) == 0 && inventory.IsZero() {
		return nil, errors.New("it has no baselines, under the key \"figures\", and no inventory; `ridgeline init expect RUN` writes one")
	}
	if file.Schema > record.Schema {
		return nil, fmt.Errorf("it has schema %d, and this version reads up to %d", file.Schema, record.Schema)
	}
	expected := &record.Expectations{Inventory: inventory}
	seen := map[string]int{}
	for i, raw := range file.Baselines {
		baseline, err := parseBaseline(raw, suites)
		earlier := seen[baseline.Subject()]
		if err == nil && earlier > 0 {
			err = fmt.Errorf("it is for the same case as entry %d", earlier)
		}
		if err != nil {
			return nil, fmt.Errorf("entry %d: %w", i+1, err)
		}
		seen[baseline.Subject()] = i + 1
		expected.Baselines = append(expected.Baselines, baseline)
	}
	return expected, nil
}

// decodeStrictly decodes an object, and refuses a key that the target lacks.
func decodeStrictly(raw []byte, target any) error {
	var object map[string]json.RawMessage
	if json.Unmarshal(raw, &object) == nil {
		maps.DeleteFunc(object, func(key string, _ json.RawMessage) bool { return isComment(key) })
		raw, _ = json.Marshal(object) // it has been through JSON
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(target)
	typeErr, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case mistyped && typeErr.Field == "":
		err = errors.New("it is not an object")
	case mistyped:
		err = fmt.Errorf("its %s cannot be a %s", typeErr.Field, typeErr.Value)
	case err != nil:
		err = errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	return err
}

func isComment(key string) bool { return strings.HasPrefix(key, "_") }

func parseBaseline(raw []byte, suites []string) (baseline record.Baseline, err error) {
	if err := decodeStrictly(raw, &baseline); err != nil {
		return baseline, err
	}
	switch {
	case baseline.Suite == "" || baseline.Case == "" || baseline.Metric == "":
		err = errors.New("it needs a suite, a case and a metric")
	case !slices.Contains(suites, baseline.Suite):
		err = fmt.Errorf("its suite, %.40q, is none of %s", baseline.Suite, strings.Join(suites, ", "))
	case !(baseline.Limit > 0):
		err = errors.New("it needs a limit above 0")
	}
	return baseline, err
}
