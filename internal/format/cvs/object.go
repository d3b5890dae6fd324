// Package cvs reads the files of AMD's Cluster Validation Suite, as they are.
package cvs

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"ridgeline/internal/textfile"
)

// maxFile is far more than the largest cluster takes.
const maxFile = 16 << 20

// An object is a JSON object that keeps its order, and drops its comments: the keys that start with an underscore.
// Of a repeated key, the first gives the place and the last the value, as in Python.
type object struct {
	keys   []string
	values map[string]json.RawMessage
}

func readObject(path string) (object, error) {
	file, err := os.Open(path)
	if err != nil {
		return object{}, errors.Unwrap(err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(textfile.Decode(file), maxFile+1))
	switch {
	case err != nil:
		return object{}, cmp.Or(errors.Unwrap(err), err)
	case len(text) > maxFile:
		return object{}, fmt.Errorf("it is larger than the limit of %d MiB", maxFile>>20)
	case len(bytes.TrimSpace(text)) == 0:
		return object{}, errors.New("it is empty")
	}
	var whole json.RawMessage
	if syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &whole)); bad {
		before := string(text[:syntax.Offset])
		return object{}, fmt.Errorf("line %d is not JSON: %w", 1+max(strings.Count(before, "\n"), strings.Count(before, "\r")), syntax)
	}
	return parseObject("the file", whole)
}

// parseObject takes valid JSON. What is absent or null is empty.
func parseObject(name string, raw json.RawMessage) (object, error) {
	o := object{values: map[string]json.RawMessage{}}
	tokens := json.NewDecoder(bytes.NewReader(raw))
	if opening, _ := tokens.Token(); opening == nil {
		return o, nil
	} else if opening != json.Delim('{') {
		return o, fmt.Errorf("%s must be an object, in braces", name)
	}
	for tokens.More() {
		token, _ := tokens.Token()
		var value json.RawMessage
		if err := tokens.Decode(&value); err != nil {
			return o, err
		}
		if key := strings.TrimSpace(token.(string)); !strings.HasPrefix(key, "_") {
			if o.values[key] == nil {
				o.keys = append(o.keys, key)
			}
			o.values[key] = value
		}
	}
	return o, nil
}

func (o object) object(key string) (object, error) { return parseObject(key, o.values[key]) }

// text takes a number or a boolean as it is written, and fills in {user-id}. What is absent or null is "".
func (o object) text(key string) (text string, err error) {
	raw := o.values[key]
	if len(raw) > 0 && (raw[0] == '{' || raw[0] == '[') {
		return "", fmt.Errorf("%s must be a string", key)
	} else if json.Unmarshal(raw, &text) != nil {
		text = string(raw)
	}
	return strings.ReplaceAll(text, "{user-id}", userID()), nil
}

func userID() string {
	return cmp.Or(os.Getenv("USER"), os.Getenv("LOGNAME"), os.Getenv("USERNAME"), "root")
}
