package encode

import (
	"io"
	"math"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
)

var csv = &Dialect{Text: appendText, Between: ",", RowEnd: "\n"}

// Write writes the sheet as CSV.
func (s Sheet) Write(w io.Writer, runs []record.Run) error {
	return s.WriteIn(csv, w, runs, math.MaxInt)
}

var plainCSV = verbatim(`",`)

// appendText stops a spreadsheet from running a cell as a formula.
func appendText(line []byte, text string) []byte {
	if text == "" {
		return line
	}
	plain := allIn(plainCSV, text)
	if !plain {
		text = human.Printable(text)
	}
	start := strings.TrimSpace(text)
	indented := !strings.HasPrefix(text, start) || start == ""
	if start != "" && strings.IndexByte("=+-@", start[0]) >= 0 {
		text, indented = "'"+text, false
	}
	if indented || !plain && strings.ContainsAny(text, `",`) {
		text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return append(line, text...)
}
