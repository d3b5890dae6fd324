package textfile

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
)

// MaxJSON is far more than the largest cluster's file takes.
const MaxJSON = 16 << 20

// ReadJSON returns a file that people write by hand, once it is known to be JSON. Its errors leave the path to the caller.
func ReadJSON(path string) (whole json.RawMessage, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(Decode(file), MaxJSON+1))
	switch {
	case err != nil:
		return nil, cmp.Or(errors.Unwrap(err), err)
	case len(text) > MaxJSON:
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", MaxJSON>>20)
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
