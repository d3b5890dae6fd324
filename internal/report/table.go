package report

import (
	"io"

	"ridgeline/internal/report/links"
	"ridgeline/internal/result"
)

// indent sets a note off from its row.
const indent = "      "

// A row is a record's entry in the terminal table.
type row struct {
	// byDevice puts the row under a heading for its device.
	byDevice bool
	heading  string
	// over is a line above the columns' names.
	over    string
	columns []column
	// names say which case this is. Figures follow them only if the record is ok.
	names, figures []cell
	notes          []string
}

// A Table prints each record as it arrives, so its columns have fixed widths.
type Table struct {
	terminal
	devices   map[result.Place]result.Device
	inventory []result.Node
	at        *result.Place
	section   string
	// skips are the reasons already given under this heading.
	skips map[string]bool
	// stages are the fabric's so far. It is nil until the map of ports has been printed.
	stages       map[links.Stage]bool
	firstAttempt int
}

// NewTable writes nothing until a record is added. The inventory is for the devices' headings and the map of ports.
func NewTable(w io.Writer, style Style, inventory []result.Node) *Table {
	t := &Table{terminal: terminal{w: w, style: style}, inventory: inventory, devices: map[result.Place]result.Device{}}
	for _, node := range inventory {
		for _, device := range node.Devices {
			t.devices[result.Place{Host: node.Host, Device: device.Name}] = device
		}
	}
	return t
}

// Add prints records at once, under new headings if they need them. Those of one case, or of one step over the fabric, must come together.
func (t *Table) Add(records ...result.Record) error {
	for len(records) > 0 {
		records = records[sectionOf(records[0].Suite).tabulate(t, records):]
	}
	return t.err
}

// addRow prints a record that has a row to itself.
func (t *Table) addRow(r result.Record, entry row) (taken int) {
	t.headings(r.At, entry)
	if r.Status == result.OK {
		t.cells(entry.columns, append(entry.names, entry.figures...))
	} else {
		word, colour := outcome(r.Status)
		word += around(" ", labelTags(r), "")
		t.cells(append(entry.columns[:len(entry.names):len(entry.names)], column{}), append(entry.names, cell{Text: word, Tone: colour}))
		if r.Status != result.Skipped || !t.skips[r.Reason] {
			t.paragraph(indent, plain, r.Reason)
		}
		t.skips[r.Reason] = true
		entry.notes = nil
	}
	for _, note := range entry.notes {
		t.paragraph(indent, quiet, note)
	}
	for _, warning := range r.Warnings {
		t.paragraph(indent, caution, "warning: "+warning)
	}
	return 1
}

func (t *Table) headings(at result.Place, entry row) {
	newDevice := entry.byDevice && (t.at == nil || *t.at != at)
	if newDevice {
		t.heading("== " + deviceTitle(at, t.devices[at]))
	}
	if t.at = nil; entry.byDevice {
		t.at = &at
	}
	if !newDevice && entry.heading == t.section && t.skips != nil {
		return
	}
	t.section, t.skips = entry.heading, map[string]bool{}
	if entry.heading == "" {
		return
	}
	if t.heading(entry.heading); entry.over != "" {
		t.write(t.paint(quiet, entry.over))
	}
	t.cells(entry.columns, columnNames(entry.columns))
}

func columnNames(columns []column) (names []cell) {
	for _, c := range columns {
		names = append(names, cell{Text: c.Name, Tone: quiet})
	}
	return names
}

// Text prints stored runs as they were printed when they ran.
func Text(w io.Writer, style Style, in Input) error {
	for _, run := range in.Runs {
		var inventory []result.Node
		if run.Manifest != nil {
			inventory = run.Manifest.Inventory
		}
		table := NewTable(w, style, inventory)
		if table.firstAttempt = result.FirstAttempt(run.Records); severalRuns(in.Runs) && measured(run) {
			table.heading("Run " + run.Name)
		}
		if err := table.Add(run.Records...); err != nil {
			return err
		}
	}
	return Summary(w, style, in)
}
