package render

import (
	"io"
	"slices"
	"strings"

	"ridgeline/internal/record"
	"ridgeline/internal/render/encode"
	"ridgeline/internal/view/chart"
)

// JSON writes every record and finding as one document. No list or map in it is null.
func JSON(w io.Writer, in Input) error { return encode.JSON(w, in.Runs, in.Findings) }

// CSV writes a suite's own CSV file or, where there are several suites, one table with the columns of them all.
func CSV(w io.Writer, in Input) error {
	all := Sheets(in)
	switch filled := filter(all, func(s encode.Sheet) bool { return s.Rows(in.Runs) > 0 }); len(filled) {
	case 0:
		return append(all, rooflineSheet)[0].Write(w, in.Runs)
	case 1:
		return filled[0].Write(w, in.Runs)
	default:
		return encode.Merge(filled).Write(w, in.Runs)
	}
}

// Sheets has one for each suite that has records.
func Sheets(in Input) []encode.Sheet {
	suites := in.suites()
	sheets := filter([]encode.Sheet{rooflineSheet, collectiveSheet, fabricSheet, groupedSheet, moeSheet, distanceSheet, burnInSheet},
		func(s encode.Sheet) bool { return slices.Contains(suites, s.Suite) })
	for _, suite := range suites {
		if !slices.ContainsFunc(sheets, func(s encode.Sheet) bool { return s.Suite == suite }) {
			sheets = append(sheets, genericSheet(suite, in.Runs))
		}
	}
	return sheets
}

func csvFile(sheet encode.Sheet, in Input) File {
	return File{sheet.Suite + ".csv", func(w io.Writer) error { return sheet.Write(w, in.Runs) }}
}

func chartFiles(suite string, panels []chart.Chart) []File {
	if len(panels) == 0 {
		return nil
	}
	return []File{
		{suite + "_chart.png", func(w io.Writer) error { return chart.PNG(w, panels...) }},
		{suite + "_chart.svg", func(w io.Writer) error { _, err := w.Write(chart.SVG(panels...)); return err }},
	}
}

// Columns that every suite has.
var (
	csvMachine    = encode.Text("machine", func(r *record.Record) string { return r.At.Host })
	csvDevice     = encode.Text("device", func(r *record.Record) string { return r.At.Device })
	csvCase       = encode.Text("case", func(r *record.Record) string { return r.Case })
	csvPeerHost   = encode.Text("peer_host", func(r *record.Record) string { return peerOf(r).Host })
	csvPeerDevice = encode.Text("peer_device", func(r *record.Record) string { return peerOf(r).Device })
	csvImpl       = encode.Text("impl", func(r *record.Record) string { return r.Impl })
	csvStatus     = encode.Text("status", func(r *record.Record) string { return string(r.Status) })
	csvVariant    = encode.Text("variant", func(r *record.Record) string { return r.Variant })
	csvLabels     = encode.Text("labels", func(r *record.Record) string { return strings.Join(r.Labels, ";") })
	csvReason     = encode.Text("reason", func(r *record.Record) string { return r.Reason })
)

func peerOf(r *record.Record) record.Place {
	if r.Peer == nil {
		return record.Place{}
	}
	return *r.Peer
}
