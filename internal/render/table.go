package render

import (
	"io"

	"ridgeline/internal/record"
	"ridgeline/internal/render/links"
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
	devices   map[record.Place]record.Device
	inventory []record.Node
	at        *record.Place
	section   string
	begun     bool
	// skips are the reasons already given under this heading.
	skips map[string]bool
	// stages are the fabric's so far. It is nil until the map of ports has been printed.
	stages       map[links.Stage]bool
	firstAttempt int
	// digests is nil unless there are too many nodes for their rows. held has them in order.
	digests map[[2]string]*digest
	held    []*digest
}

// NewTable writes nothing until a record is added. The inventory is for the devices' headings and the map of ports.
func NewTable(w io.Writer, style Style, inventory []record.Node) *Table {
	t := &Table{terminal: terminal{w: w, style: style}, inventory: inventory, devices: map[record.Place]record.Device{}}
	if len(inventory) > mostNodesInFull {
		t.digests = map[[2]string]*digest{}
	}
	for _, node := range inventory {
		for _, device := range node.Devices {
			t.devices[record.Place{Host: node.Host, Device: device.Name}] = device
		}
	}
	return t
}

// Add prints records at once, under new headings if they need them. Those of one case, or of one step over the fabric, must come together.
// In a fleet, a node's line waits for the end of its suite: see Reached and Flush.
func (t *Table) Add(records ...record.Record) error {
	for ; len(records) > 0; t.begun = true {
		if r := &records[0]; t.digests != nil && (inLane(r) || r.Suite == record.BurnIn) {
			t.digest(r)
			records = records[1:]
			continue
		}
		if t.Flush(); t.section == digestHeading {
			t.section, t.skips = "", nil
		}
		if r := &records[0]; r.Details[record.DetailFoundBad] != "" {
			t.leftOut(r)
			records = records[1:]
		} else {
			records = records[sectionOf(r.Suite).tabulate(t, records):]
		}
	}
	return t.err
}

func (t *Table) leftOut(r *record.Record) {
	if heading := "== Left out of " + caseName(*r); heading != t.section {
		t.at, t.section = nil, heading
		t.heading(heading)
	}
	t.paragraph("  ", caution, r.At.Host+", because "+r.Details[record.DetailFoundBad])
}

func wholeDeviceRow(r record.Record) row {
	return row{byDevice: true, columns: kernelColumns, names: []cell{{Text: caseName(r)}}}
}

// addRow prints a record that has a row to itself.
func (t *Table) addRow(r record.Record, entry row) (taken int) {
	t.headings(r.At, entry)
	if r.Status == record.OK {
		t.cells(entry.columns, append(entry.names, entry.figures...))
	} else {
		word, colour := outcome(r.Status)
		word += around(" ", labelTags(r), "")
		t.cells(append(entry.columns[:len(entry.names):len(entry.names)], column{}), append(entry.names, cell{Text: word, Tone: colour}))
		if r.Status != record.Skipped || !t.skips[r.Reason] {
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

func (t *Table) headings(at record.Place, entry row) {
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
