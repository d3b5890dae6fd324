// Package render draws views: on a terminal, as one offline page, and as CSV and JSON. It never measures and never judges.
//
// It knows no suite. Each suite's part of a report comes from its view.Suite.
package render

import (
	"io"
	"slices"

	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/render/encode"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

// Input is everything that a report says.
type Input struct {
	Runs     []record.Run
	Findings []record.Finding
	Verdict  record.Verdict
	// Acceptance is nil unless the runs are one run and its retests.
	Acceptance *judge.Acceptance
	// Judge drew the findings, and Suites say how each suite's records are shown.
	Judge  judge.Judge
	Suites view.Suites
	// Folder is where the page goes, for its links to logs. "" is the run's own.
	Folder string
	// OmitsLinks is for a page that goes where the logs will not be.
	OmitsLinks bool
	// VerboseArgs are the arguments of the `report` that prints the same judgement in full. If nil, naming the runs is enough.
	VerboseArgs []string
}

// View returns the part of the input that suites make their views from.
func (in Input) View() view.Input {
	return view.Input{Runs: in.Runs, Findings: in.Findings, Suites: in.Suites}
}

// JSON writes every record and finding as one document. No list or map in it is null.
func JSON(w io.Writer, in Input) error { return encode.JSON(w, in.Runs, in.Findings, in.Repairs()...) }

// Files returns report.html, and then each suite's CSV file, images and own files. They may be written concurrently.
func Files(in Input) []view.File {
	in = in.inDeviceOrder()
	var chapters []chapter
	var files []view.File
	for _, name := range in.View().SuiteNames() {
		suite := in.Suites.Find(name)
		page := pageOf(suite, in.View())
		chapters = append(chapters, chapter{Name: suite.Title, Sections: page.Sections})
		// Any other name comes from a journal, and is not safe as a file's.
		if in.Suites.Index(name) >= 0 {
			files = append(files, csvFile(sheetOf(suite, in.Runs), in.Runs))
		}
		files = slices.Concat(files, imageFiles(name, page.Images), page.Files)
	}
	report := view.File{Name: "report.html", Write: func(w io.Writer) error { return writePage(w, in, chapters) }}
	return slices.Insert(files, 0, report)
}

func pageOf(suite *view.Suite, in view.Input) view.Page {
	if suite.Page == nil {
		return view.DefaultPage(in, suite.Name)
	}
	return suite.Page(in)
}

func imageFiles(suite string, panels []chart.Chart) []view.File {
	if len(panels) == 0 {
		return nil
	}
	writePNG := func(w io.Writer) error { return chart.PNG(w, panels...) }
	writeSVG := func(w io.Writer) error {
		_, err := w.Write(chart.SVG(panels...))
		return err
	}
	return []view.File{{Name: suite + "_chart.png", Write: writePNG}, {Name: suite + "_chart.svg", Write: writeSVG}}
}
