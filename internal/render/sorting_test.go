package render

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestTablesSortInChromium(t *testing.T) {
	table := newGrid([]column{{Name: "Where"}, {Name: "Time", Right: true}, {Name: "Rate", Right: true}}, [][]cell{
		{{Text: "n10"}, {Text: "1.2 ms", Under: "±9%"}, {Text: "980 / 990 GB/s"}},
		{{Text: "n2"}, {}, {Text: "~1.1 TB/s"}},
		{{Text: "n9"}, {Text: "≈950 µs"}, {Text: "N/A"}},
		{{}, {Text: "3 s"}, {Text: "5 MB/s"}},
		{{Text: "remark", Span: 3}},
	})
	table.Rows[3].Continues, table.Rows[4].Continues = true, true
	var page strings.Builder
	must(t, writePage(&page, Input{}, []chapter{{"Test", []article{{Blocks: []part{{Table: table}}}}}}))
	path, ctx := filepath.Join(t.TempDir(), "report.html"), startBrowser(t)
	must(t, os.WriteFile(path, []byte(page.String()), 0o600))
	must(t, chromedp.Do(ctx, chromedp.Navigate("file://"+path)))
	for _, press := range []struct{ column, want string }{
		{"2", "n9 n10 n9 remark n2"}, {"2", "n9 remark n10 n9 n2"}, {"2", "n10 n2 n9 3 remark"},
		{"3", "n9 remark n10 n2 n9"}, {"1", "n2 n9 n9 remark n10"},
	} {
		_, err := chromedp.Run(ctx, chromedp.Evaluate[bool](`document.querySelector("th:nth-child(`+press.column+`) button").focus(), true`))
		must(t, err)
		must(t, chromedp.Do(ctx, chromedp.KeyEvent("\r")))
		got, err := chromedp.Run(ctx, chromedp.Evaluate[string](`[...document.querySelector("tbody").rows].map(row => row.innerText.trim().split(/\s/)[0]).join(" ")`))
		if must(t, err); got != press.want {
			t.Errorf("by column %s: got %q, want %q", press.column, got, press.want)
		}
	}
}

func TestClusterPageInChromium(t *testing.T) {
	const charts = 3 // the ladder, and the roofline of a typical CPU and GPU
	inspectPage(t, startBrowser(t), "cluster", judged(smallCluster(t, 3, true)), charts, "Failed: 1 part is bad", "n0002 cuda:1", "--retest")
}
