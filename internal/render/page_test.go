//go:build long

package render_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"ridgeline/internal/record"
	"ridgeline/internal/render"
	"ridgeline/internal/render/rendertest"
	"ridgeline/internal/view"
)

func TestTablesSortInChromium(t *testing.T) {
	table := view.NewTable([]view.Column{{Name: "Where"}, {Name: "Time", Right: true}, {Name: "Rate", Right: true}}, [][]view.Cell{
		{{Text: "n10"}, {Text: "1.2 ms", Under: "±9%"}, {Text: "980 / 990 GB/s"}},
		{{Text: "n2"}, {}, {Text: "~1.1 TB/s"}},
		{{Text: "n9"}, {Text: "≈950 µs"}, {Text: "N/A"}},
		{{}, {Text: "3 s"}, {Text: "5 MB/s"}},
		{{Text: "remark", Span: 3}},
	})
	table.Rows[3].Continues = true
	table.Rows[4].Continues = true
	sections := []view.Section{{Blocks: []view.Block{{Table: table}}}}
	suite := view.Suite{Suite: record.Suite{Name: "test"}, Page: func(view.Input) view.Page { return view.Page{Sections: sections} }}
	// A supplied point gives the suite a chapter, and the page no table of coverage.
	run := record.Run{Records: []record.Record{{Suite: "test", Impl: record.ImplUser, Status: record.OK}}}
	page := rendertest.Page(t, render.Input{Runs: []record.Run{run}, Suites: view.Suites{suite}})
	path := filepath.Join(t.TempDir(), "report.html")
	ctx := rendertest.StartBrowser(t)
	rendertest.Must(t, os.WriteFile(path, []byte(page), 0o600))
	rendertest.Must(t, chromedp.Do(ctx, chromedp.Navigate("file://"+path)))
	for _, press := range []struct{ column, want string }{
		{"2", "n9 n10 n9 remark n2"}, {"2", "n9 remark n10 n9 n2"}, {"2", "n10 n2 n9 3 remark"},
		{"3", "n9 remark n10 n2 n9"}, {"1", "n2 n9 n9 remark n10"},
	} {
		_, err := chromedp.Run(ctx, chromedp.Evaluate[bool](`document.querySelector("th:nth-child(`+press.column+`) button").focus(), true`))
		rendertest.Must(t, err)
		rendertest.Must(t, chromedp.Do(ctx, chromedp.KeyEvent("\r")))
		const firstWords = `[...document.querySelector("tbody").rows].map(row => row.innerText.trim().split(/\s/)[0]).join(" ")`
		got, err := chromedp.Run(ctx, chromedp.Evaluate[string](firstWords))
		rendertest.Must(t, err)
		if got != press.want {
			t.Errorf("by column %s: got %q, want %q", press.column, got, press.want)
		}
	}
}

func TestClusterPageInChromium(t *testing.T) {
	const charts = 2 // the memory hierarchy, and the roofline of a typical GPU
	rendertest.InspectPage(t, rendertest.StartBrowser(t), "cluster", judged(smallCluster(t, 3, true)), charts,
		"Failed: 1 part is bad", "n0002 cuda:1", "--retest")
}

func TestPageInChromium(t *testing.T) {
	in := rendertest.TroubledInput(rendertest.HostileName)
	in.Runs = append(rendertest.FullInput().Runs, in.Runs...)
	const charts = 5 // the overlay, and two devices in each run
	rendertest.InspectPage(t, rendertest.StartBrowser(t), "roofline", in, charts,
		"Failed", rendertest.HostileName+" cpu", "at the dram roof", "lower-bound", "unverified", "no NVIDIA driver",
		"gbit_s=771.2", "20.0 µs latency and 100 GB/s", "modelled: imbalance 1.02", "--out 'my runs'")
}
