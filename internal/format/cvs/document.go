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
	"regexp"
	"strings"
	"unicode/utf8"

	"ridgeline/internal/textfile"
)

const (
	// maxFile is far more than the largest cluster takes.
	maxFile     = 16 << 20
	maxWarnings = 20
)

// A document is a file being read. It keeps the first error, so that its readers need not check each value.
type document struct {
	title        string
	placeholders *strings.Replacer
	err          error
	warnings     []string
}

func (d *document) fail(format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf("%s: %w", d.title, fmt.Errorf(format, args...))
	}
}

func (d *document) warn(format string, args ...any) {
	if len(d.warnings) < maxWarnings {
		d.warnings = append(d.warnings, d.title+": "+fmt.Sprintf(format, args...))
	} else if len(d.warnings) == maxWarnings {
		d.warnings = append(d.warnings, d.title+": there are more warnings than these")
	}
}

// open returns the file's outermost object, which is empty if the file cannot be read. Placeholders alternate with their values.
func open(kind, path string, placeholders ...string) object {
	d := &document{title: kind + " " + path, placeholders: strings.NewReplacer(placeholders...)}
	whole, err := readJSON(path)
	if err != nil {
		d.fail("%w", err)
	}
	return value{document: d, raw: whole}.object()
}

func readJSON(path string) (whole json.RawMessage, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(textfile.Decode(file), maxFile+1))
	switch {
	case err != nil:
		return nil, cmp.Or(errors.Unwrap(err), err)
	case len(text) > maxFile:
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxFile>>20)
	case len(bytes.TrimSpace(text)) == 0:
		return nil, errors.New("it is empty")
	}
	if syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &whole)); bad {
		return nil, explainSyntax(string(text), syntax)
	}
	return whole, nil
}

var quotedCharacter = regexp.MustCompile(` '(\\.+?|.)'`)

// explainSyntax gives the place and never the character, which may be a password's.
func explainSyntax(text string, syntax *json.SyntaxError) error {
	before, rest := text[:syntax.Offset-1], text[syntax.Offset-1:]
	cause := quotedCharacter.ReplaceAllString(syntax.Error(), "")
	next, _ := utf8.DecodeRuneInString(rest)
	switch wantsToken := strings.Contains(cause, "looking for beginning"); {
	case strings.HasPrefix(cause, "unexpected end"):
		before, cause = strings.TrimRight(text, " \t\r\n"), "the file ends before its last bracket or quote is closed"
	case wantsToken && strings.ContainsRune("}]", next) && strings.HasSuffix(strings.TrimSpace(before), ","):
		before, cause = before[:strings.LastIndex(before, ",")], "no comma may follow the last item"
	case strings.ContainsRune("/#", next) && !strings.Contains(cause, " in "):
		cause = "a comment must be a key that starts with an underscore"
	case wantsToken && !strings.ContainsRune("}],", next):
		cause = "text must be in straight double quotes, and true and false in lower case"
	case next == '"' && strings.Contains(cause, "after") && !strings.HasSuffix(cause, "key") && !strings.Contains(cause, "top-level"):
		cause = "a comma is missing before it"
	}
	line := 1 + max(strings.Count(before, "\n"), strings.Count(before, "\r"))
	column := 1 + utf8.RuneCountInString(before[strings.LastIndexAny(before, "\r\n")+1:])
	return fmt.Errorf("line %d, column %d is not JSON: %s", line, column, cause)
}

func userID() string {
	return cmp.Or(os.Getenv("USER"), os.Getenv("LOGNAME"), os.Getenv("USERNAME"), "root")
}
