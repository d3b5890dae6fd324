package intake

import (
	"bytes"
	"encoding/json"
	"regexp"
)

// A kind is what a file's start shows it to be.
type kind int

const (
	textLog kind = iota
	journal
	document
	ncclJSON
	perftestJSON
)

var (
	archives = map[string]string{"PK\x03\x04": "zip", "BZh9": "bzip2", "\xfd7zXZ": "xz", "\x28\xb5\x2f\xfd": "zstd"}
	// perftest's JSON need not be valid.
	perftestStart = regexp.MustCompile(`^\{\s*"?test_info"?\s*:`)
	kindsByKey    = map[string]kind{
		"suite": journal, "case": journal, "impl": journal, "at": journal, "metrics": journal, "params": journal,
		"records": document, "findings": document, "test_info": perftestJSON,
		"nccl_version": ncclJSON, "out_of_bounds": ncclJSON, "average_bus_bandwidth": ncclJSON, "average_bus_bandwidith": ncclJSON,
	}
)

// sniff detects the kind of a file from its first bytes.
func sniff(head []byte) (kind, error) {
	text := bytes.TrimSpace(head)
	if len(text) == 0 && len(head) < headBytes {
		return 0, emptyFile
	}
	for magic, name := range archives {
		if bytes.HasPrefix(head, []byte(magic)) {
			return 0, unreadable("a " + name + " file; unpack it first (only gzip is read directly)")
		}
	}
	if bytes.HasPrefix(bytes.ToLower(text[:min(len(text), 16)]), []byte("<!doctype")) {
		return 0, unreadable("a web page, and not a log")
	}
	if perftestStart.Match(text) {
		return perftestJSON, nil
	}
	if bytes.HasPrefix(text, []byte("{")) {
		if k, known := sniffJSON(text); known {
			return k, nil
		}
	}
	const tarMagicAt = 257
	if !isBinary(head) {
		return textLog, nil
	}
	if len(head) > tarMagicAt && bytes.HasPrefix(head[tarMagicAt:], []byte("ustar")) {
		return 0, unreadable("a tar archive; unpack it, and name the folder")
	}
	return 0, unreadable("binary, and not text")
}

// isBinary reports whether a file's first bytes are not text. Text may have a few control characters,
// and the zeros that a file system leaves at its end after losing power.
func isBinary(head []byte) bool {
	start := bytes.TrimRight(head, "\x00")
	start = start[:min(len(start), 4096)]
	controls := 0
	for _, b := range start {
		if b < '\a' || b > '\r' && b < ' ' && b != '\x1b' {
			controls++
		}
	}
	return len(start) == 0 || 50*controls > len(start)
}

// sniffJSON detects the kind from the keys of the first object, which may be cut short.
func sniffJSON(text []byte) (k kind, known bool) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	seen := map[string]bool{}
	for _, err := decoder.Token(); err == nil && decoder.More(); err = decoder.Decode(new(json.RawMessage)) {
		token, _ := decoder.Token() // after an error, Decode fails too
		key, _ := token.(string)
		// As the first key, these two are too common to identify a journal.
		ambiguous := len(seen) == 0 && (key == "params" || key == "metrics")
		if k, known := kindsByKey[key]; known && !ambiguous {
			return k, true
		}
		seen[key] = true
	}
	switch {
	case seen["args"] && (seen["env"] || seen["results"] || seen["config"]), seen["results"] && seen["config"]:
		return ncclJSON, true
	case seen["schema"] && !seen["command"] && !seen["changes"]:
		return journal, true
	}
	return textLog, false
}
