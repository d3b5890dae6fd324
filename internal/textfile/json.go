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

// MaxJSON is ReadJSON's size limit, in bytes. It is far more than the largest cluster's file takes.
const MaxJSON = 16 << 20

// ReadJSON reads a hand-written JSON file and checks its syntax. Its errors leave out the path, for the caller to add.
func ReadJSON(path string) (document json.RawMessage, err error) {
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
	if syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &document)); bad {
		return nil, explainSyntax(string(text), syntax)
	}
	return document, nil
}

var quotedCharacter = regexp.MustCompile(` '(\\.+?|.)'`)

// explainSyntax turns a syntax error into a line, a column and a likely cause. It never quotes the character, which may be a
// password's.
func explainSyntax(text string, syntax *json.SyntaxError) error {
	before := text[:syntax.Offset-1]
	rest := text[syntax.Offset-1:]
	cause := quotedCharacter.ReplaceAllString(syntax.Error(), "")
	next, _ := utf8.DecodeRuneInString(rest)
	wantsToken := strings.Contains(cause, "looking for beginning")
	afterValue := strings.Contains(cause, "after") && !strings.HasSuffix(cause, "key") && !strings.Contains(cause, "top-level")
	switch {
	case strings.HasPrefix(cause, "unexpected end"):
		before = strings.TrimRight(text, " \t\r\n")
		cause = "the file ends before its last bracket or quote is closed"
	case wantsToken && strings.ContainsRune("}]", next) && strings.HasSuffix(strings.TrimSpace(before), ","):
		before = before[:strings.LastIndex(before, ",")]
		cause = "no comma may follow the last item"
	case strings.ContainsRune("/#", next) && !strings.Contains(cause, " in "):
		cause = "a comment must be a key that starts with an underscore"
	case wantsToken && !strings.ContainsRune("}],", next):
		cause = "text must be in straight double quotes, and true and false in lower case"
	case next == '"' && afterValue:
		cause = "a comma is missing before it"
	}
	line := 1 + max(strings.Count(before, "\n"), strings.Count(before, "\r"))
	column := 1 + utf8.RuneCountInString(before[strings.LastIndexAny(before, "\r\n")+1:])
	return fmt.Errorf("line %d, column %d is not JSON: %s", line, column, cause)
}
