package intake

import (
	"bytes"
	"encoding/json"

	"ridgeline/internal/format/logtext"
)

// A kind is a file's format, as detected from its first bytes. The zero value is a text log.
type kind struct {
	// own is set for a file that Ridgeline wrote: a run's journal, or the document that --json prints.
	own string
	// jsonOf is set for another tool's JSON.
	jsonOf *logtext.Importer
}

var (
	textLog  = kind{}
	journal  = kind{own: "journal"}
	document = kind{own: "document"}
)

func (k kind) isOwn() bool { return k.own != "" }

var (
	// archives maps the magic number of each format that is not read to its name.
	archives = map[string]string{"PK\x03\x04": "zip", "BZh9": "bzip2", "\xfd7zXZ": "xz", "\x28\xb5\x2f\xfd": "zstd"}
	// kindsByKey has the top-level JSON keys that show a file to be Ridgeline's own.
	kindsByKey = map[string]kind{
		"suite": journal, "case": journal, "impl": journal, "at": journal, "metrics": journal, "params": journal,
		"records": document, "findings": document,
	}
)

// sniff detects the kind of a file from its first bytes.
func (importers importerList) sniff(head []byte) (kind, error) {
	text := bytes.TrimSpace(head)
	if len(text) == 0 && len(head) < headBytes {
		return kind{}, emptyFile
	}
	for magic, name := range archives {
		if bytes.HasPrefix(head, []byte(magic)) {
			return kind{}, unreadable("a " + name + " file; unpack it first (only gzip is read directly)")
		}
	}
	if bytes.HasPrefix(bytes.ToLower(text[:min(len(text), 16)]), []byte("<!doctype")) {
		return kind{}, unreadable("a web page, and not a log")
	}
	if bytes.HasPrefix(text, []byte("{")) {
		if k := importers.sniffJSON(text); k != textLog {
			return k, nil
		}
	}
	const tarMagicAt = 257
	if !isBinary(head) {
		return textLog, nil
	}
	if len(head) > tarMagicAt && bytes.HasPrefix(head[tarMagicAt:], []byte("ustar")) {
		return kind{}, unreadable("a tar archive; unpack it, and name the folder")
	}
	return kind{}, unreadable("binary, and not text")
}

// isBinary reports whether a file's first bytes are not text. Text may have a few control characters,
// and the zeros that a file system leaves at its end after losing power.
func isBinary(head []byte) bool {
	const examinedBytes, maxControlPercent = 4096, 2
	start := bytes.TrimRight(head, "\x00")
	start = start[:min(len(start), examinedBytes)]
	controls := 0
	for _, b := range start {
		isCommonInText := b >= '\a' && b <= '\r' || b == '\x1b' // white space, and terminals' escapes
		if b < ' ' && !isCommonInText {
			controls++
		}
	}
	return len(start) == 0 || 100*controls > maxControlPercent*len(start)
}

// sniffJSON detects the kind from the keys of the first object, which may be cut short.
func (importers importerList) sniffJSON(text []byte) kind {
	keys, own := keysBeforeOwn(text)
	for _, importer := range importers {
		if importer.JSON != nil && importer.JSON.Matches(text, keys) {
			return kind{jsonOf: importer}
		}
	}
	// A run's manifest and the output of compare have a schema too, and are told from a journal by these keys.
	if !own.isOwn() && keys["schema"] && !keys["command"] && !keys["changes"] {
		return journal
	}
	return own
}

// keysBeforeOwn reads the keys of the first object, up to one that shows the file to be Ridgeline's own.
func keysBeforeOwn(text []byte) (keys map[string]bool, own kind) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	keys = map[string]bool{}
	for _, err := decoder.Token(); err == nil && decoder.More(); err = decoder.Decode(new(json.RawMessage)) {
		token, _ := decoder.Token() // after an error, Decode fails too
		key, _ := token.(string)
		// As the first key, these two are too common to identify a journal.
		ambiguous := len(keys) == 0 && (key == "params" || key == "metrics")
		if k, known := kindsByKey[key]; known && !ambiguous {
			return keys, k
		}
		keys[key] = true
	}
	return keys, textLog
}
