package report

import (
	"io"

	"ridgeline/internal/result"
)

// A row is a record's entry in the terminal table.
type row struct {
	// byDevice puts the row under a heading for its device.
	byDevice bool
	heading  string
	columns  []column
	// names say which case this is. Figures follow them only if the record is ok.
	names, figures []cell
	notes          []string
}

// A Table prints each record as it arrives, so its columns have fixed widths.
type Table struct {
	terminal
	devices map[result.Place]result.Device
	at      *result.Place
	section string
	// skips are the reasons already given under this heading.
	skips map[string]bool
}

// NewTable writes nothing until a record is added.
func NewTable(w io.Writer, style Style) *Table {
	return &Table{terminal: terminal{w: w, style: style}, devices: map[result.Place]result.Device{}}
}

// Device supplies the inventory for a device's heading. Call it before that device's rows.
func (t *Table) Device(at result.Place, device result.Device) { t.devices[at] = device }

// Add prints a record at once, under new headings if it needs them.
func (t *Table) Add(r result.Record) error {
	entry := sectionOf(r.Suite).row(r)
	t.headings(r.At, entry)
	const indent = "      "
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
	return t.err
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
	t.heading(entry.heading)
	var names []cell
	for _, c := range entry.columns {
		names = append(names, cell{Text: c.Name, Tone: quiet})
	}
	t.cells(entry.columns, names)
}

// Text prints stored runs as they were printed when they ran.
func Text(w io.Writer, style Style, in Input) error {
	for _, run := range in.Runs {
		table := NewTable(w, style)
		if severalRuns(in.Runs) && measured(run) {
			table.heading("Run " + run.Name)
		}
		if run.Manifest != nil {
			for _, node := range run.Manifest.Inventory {
				for _, device := range node.Devices {
					table.Device(result.Place{Host: node.Host, Device: device.Name}, device)
				}
			}
		}
		for _, r := range run.Records {
			if err := table.Add(r); err != nil {
				return err
			}
		}
	}
	return Summary(w, style, in)
}
