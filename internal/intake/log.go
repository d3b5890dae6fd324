package intake

import (
	"slices"
	"strings"

	"ridgeline/internal/format/logtext"
	"ridgeline/internal/format/nccltests"
	"ridgeline/internal/format/perftest"
	"ridgeline/internal/format/pplx"
	"ridgeline/internal/format/torchao"
	"ridgeline/internal/result"
)

// A log is what one file of another tool's says.
type log struct {
	path    string
	records []result.Record
	// tests become records once the whole run is read, since each side of a link has a log.
	tests []perftest.Test
	notes []string
}

func readLog(text string, k kind, path string) (l *log, err error) {
	l = &log{path: path}
	switch k {
	case ncclJSON:
		l.records, l.notes, err = nccltests.ReadJSON(text, path)
	case perftestJSON:
		l.tests = make([]perftest.Test, 1)
		l.tests[0], err = perftest.ReadJSON(text)
	default:
		if l.readText(text); len(l.records)+len(l.tests) == 0 {
			err = unknown(text)
		}
	}
	return l, err
}

// readText lets every tool have its part, as a job's log may hold several.
func (l *log) readText(text string) {
	var tools []func(string) bool
	for _, isLandmark := range []func(string) bool{nccltests.IsLandmark, perftest.IsLandmark, pplx.IsLandmark, torchao.IsLandmark} {
		// The test is as good on a whole text as on a line, to tell that no line would pass it.
		if isLandmark(text) {
			tools = append(tools, isLandmark)
		}
	}
	// A log with no table may still say why there is none. Such a log is short.
	const mostWithoutTable = 1 << 20
	if tools == nil && len(text) > mostWithoutTable {
		return
	}
	isLandmark := func(line string) bool {
		return slices.ContainsFunc(tools, func(is func(string) bool) bool { return is(line) })
	}
	for _, stream := range logtext.Split(text, isLandmark) {
		if tools == nil || nccltests.IsLandmark(stream.Text) {
			records, notes := nccltests.ReadText(stream.Text, l.path)
			l.records, l.notes = append(l.records, records...), append(l.notes, notes...)
		}
		if pplx.IsLandmark(stream.Text) {
			l.records = append(l.records, pplx.Read(stream.Text)...)
		}
		if torchao.IsLandmark(stream.Text) {
			l.records = append(l.records, torchao.Read(stream.Text)...)
		}
		if tools == nil && l.records == nil || perftest.IsLandmark(stream.Text) {
			for _, test := range perftest.ReadLog(stream.Text, l.path) {
				test.Host = stream.Host
				l.tests = append(l.tests, test)
			}
		}
	}
}

func unknown(text string) stray {
	if _, bare := logtext.Figure(strings.TrimSpace(text)); bare && strings.Contains(text, ".") {
		return "one number, with no size or unit; if it is perftest's, run that without --output"
	}
	return "not a record of Ridgeline's, nor a log with results of " + tools
}

// sign says in each record where it came from. Records may share their details.
func (l *log) sign() {
	plain := map[string]string{result.DetailImportedFrom: l.path}
	for i := range l.records {
		if r := &l.records[i]; r.Details == nil {
			r.Details = plain
		} else {
			r.Details[result.DetailImportedFrom] = l.path
		}
	}
}
