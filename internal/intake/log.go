package intake

import (
	"slices"
	"strings"

	"ridgeline/internal/format/logtext"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// An importerList has the readers of other tools' logs.
type importerList []*logtext.Importer

// tools lists the programs whose logs can be read, for an error message.
func (importers importerList) tools() string {
	var names []string
	for _, importer := range importers {
		names = append(names, importer.Tools...)
	}
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	slices.Sort(names)
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " or " + names[last]
}

// A log is the content of one file that other tools wrote.
type log struct {
	path string
	// parts has an entry for each tool with a result in the file, since a job's log may hold the output of several.
	parts []*part
}

// A part is what one importer found in a log.
type part struct {
	importer *logtext.Importer
	logtext.Log
}

// add keeps what an importer found, if it found anything.
func (l *log) add(importer *logtext.Importer, found logtext.Log) {
	if len(found.Records) > 0 || found.Pending != nil {
		l.parts = append(l.parts, &part{importer, found})
	}
}

// readLog parses a text of the given kind. The error is an unreadable if it holds no result.
func (importers importerList) readLog(text string, k kind, path string) (*log, error) {
	l := &log{path: path}
	if k.jsonOf != nil {
		found, err := k.jsonOf.JSON.Read(text, path)
		l.parts = []*part{{k.jsonOf, found}}
		return l, err
	}
	text = logtext.Clean(text)
	err := l.readText(text, importers)
	if err == nil && l.parts == nil {
		err = importers.whyNotALog(text)
	}
	return l, err
}

// readText runs each importer whose tool's output is in the text.
func (l *log) readText(text string, importers importerList) error {
	present := partition.Filter(importers, func(importer *logtext.Importer) bool { return importer.Marker.In(text) })
	if present == nil {
		l.readWithoutTable(text, importers)
		return nil
	}
	anyMarker := func(line string) int {
		for _, importer := range present {
			if at := importer.Marker(line); at >= 0 {
				return at
			}
		}
		return -1
	}
	if hasTooManyMarkers(text, anyMarker) {
		return errTooManyResults
	}
	streams := logtext.Split(text, anyMarker)
	if hasTooManyRows(streams) {
		return errTooManyResults
	}
	for _, importer := range present {
		marked := partition.Filter(streams, func(stream logtext.Stream) bool { return importer.Marker.In(stream.Text) })
		l.add(importer, importer.ReadText(marked, l.path))
	}
	return nil
}

// readWithoutTable looks for a tool's own message about why there is no table. Such a log is short.
func (l *log) readWithoutTable(text string, importers importerList) {
	const maxBytes = 1 << 20
	if len(text) > maxBytes {
		return
	}
	// Try the importers from last to first. A later suite's tool is built on an earlier one's libraries, and may quote their errors.
	for _, importer := range slices.Backward(importers) {
		if importer.ReadsErrors && l.parts == nil {
			l.add(importer, importer.ReadText([]logtext.Stream{{Text: text}}, l.path))
		}
	}
}

// whyNotALog returns the error for a text in which no result was found.
func (importers importerList) whyNotALog(text string) error {
	if _, bare := logtext.ParseMeasurement(strings.TrimSpace(text)); bare && strings.Contains(text, ".") {
		return unreadable("one number, with no size or unit; if it is perftest's, run that without --output")
	}
	for line := range strings.Lines(text) {
		if logtext.IsLauncherError(line) {
			return unreadable(launcherErrorOnly + logtext.Quote(line))
		}
	}
	return unreadable("not a record of Ridgeline's, nor a log with results of " + importers.tools())
}

// records returns the log's records, each with its suite and the log's path. To save memory, those without details share one map.
func (l *log) records() []record.Record {
	plain := map[string]string{record.DetailImportedFrom: l.path}
	var records []record.Record
	for _, p := range l.parts {
		for i := range p.Records {
			r := &p.Records[i]
			r.Suite = p.importer.Suite
			if r.Details == nil {
				r.Details = plain
			} else {
				r.Details[record.DetailImportedFrom] = l.path
			}
		}
		if records == nil {
			records = p.Records // most logs have one part, which needs no copy
		} else {
			records = append(records, p.Records...)
		}
	}
	return records
}
