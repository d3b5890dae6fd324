package results_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/render"
	"ridgeline/internal/render/rendertest"
)

const (
	bandwidthBook = "ib_bw_pps_perf.xlsx"
	latencyBook   = "ib_lat_perf.xlsx"
)

func openBook(t *testing.T, in render.Input, name string, sheets ...string) *excelize.File {
	t.Helper()
	data := rendertest.Files(t, in)[name]
	if *rendertest.Screenshots != "" {
		rendertest.Must(t, os.WriteFile(filepath.Join(*rendertest.Screenshots, t.Name()+"-"+name), data, 0o644))
	}
	book, err := excelize.OpenReader(bytes.NewReader(data))
	rendertest.Must(t, err)
	t.Cleanup(func() { book.Close() })
	if got := book.GetSheetList(); !slices.Equal(got, sheets) {
		t.Fatalf("got sheets %q", got)
	}
	return book
}

// wantRows checks the first rows of the first sheet, written with | between cells.
func wantRows(t *testing.T, book *excelize.File, wanted ...string) {
	t.Helper()
	rows, err := book.GetRows(book.GetSheetName(0))
	rendertest.Must(t, err)
	for i, want := range wanted {
		if got := strings.Join(rows[i], "|"); got != want {
			t.Errorf("row %d:\n got %s\nwant %s", i+1, got, want)
		}
	}
}

func linkRecord(test, from, to string, rail, round int, m rendertest.Metrics) record.Record {
	device := fmt.Sprint("nic", rail)
	return record.Record{
		Suite:   record.Fabric,
		Case:    test,
		At:      record.Place{Host: from, Device: device},
		Peer:    &record.Place{Host: to, Device: device},
		Round:   round,
		Params:  record.Params{"bytes": 8192, "qps": 8, "bidirectional": true, "memory": "rocm", "dmabuf": true},
		Metrics: m,
		Status:  record.OK,
	}
}

func TestBandwidthWorkbookHasCVSsCellsAndThenOurs(t *testing.T) {
	link := func(from, to string, rail int, gbits float64) record.Record {
		metrics := rendertest.Metrics{record.GBits: gbits, record.MPackets: 2, record.ExpectedGBits: 180}
		return linkRecord("ib_write_bw", from, to, rail, 1, metrics)
	}
	broken := link("c", "d", 1, 0)
	broken.Status = record.Error
	retest := link("a", "b", 0, 1)
	retest.Attempt = 1
	records := []record.Record{
		link("a", "b", 0, 180), link("a", "b", 1, 200.126), link("c", "d", 0, 100), broken, retest,
		{Suite: record.Fabric, Case: record.WholeDevice, At: record.Place{Host: "e"}, Status: record.Skipped},
	}
	in := render.Input{
		Suites:   registry.Views(),
		Findings: []record.Finding{{Kind: "device", At: []record.Place{broken.At}}},
		Runs:     []record.Run{{Records: records}},
	}
	wantRows(t, openBook(t, in, bandwidthBook, "ib_write_bw_qp_8"),
		"ib_write_bw, 8 QPs, both directions summed, DMA-BUF on, rocm memory: BW in Gbit/s, PPS in Mpps",
		"Node IP|Msg Size|Total||GPU 0||GPU 1||Partner|NIC|Verdict",
		"||BW|PPS|BW|PPS|BW|PPS",
		"a|8192|380.13|4|180|2|200.13|2|b|nic0, nic1|met the threshold",
		"b|8192|380.13|4|180|2|200.13|2|a|nic0, nic1|met the threshold",
		"c|8192|100|2|100|2|||d|nic0, nic1|missed the threshold: nic0; named in a finding (device): nic1; error: nic1",
		"d|8192|100|2|100|2|||c|nic0, nic1|missed the threshold: nic0; error: nic1",
		"e|8192|||||||-|-|not tested",
		"Cluster Avg|8192|240.06|3|140|2|200.13|2")
}

func TestLatencyWorkbookTakesTheMedianRound(t *testing.T) {
	var records []record.Record
	for i, us := range []float64{9, 2, 3} {
		records = append(records, linkRecord("ib_write_lat", "a", fmt.Sprint("p", i), 0, 1+i,
			rendertest.Metrics{record.LatencyMin: 1, record.LatencyMax: 20, record.LatencyAvg: us, record.LatencyDev: 0.5, record.LatencyP99: 10}))
	}
	wantRows(t, openBook(t, render.Input{Suites: registry.Views(), Runs: []record.Run{{Records: records}}}, latencyBook, "ib_write_lat_lat"),
		"ib_write_lat, 8 QPs, DMA-BUF on, rocm memory: times in µs; each is its port's median",
		"Node IP|Msg Size|Node Avg|||||GPU 0|||||Partner|NIC|Verdict",
		"||Tmin|Tmax|TAvg|TStdev|T99pct|Tmin|Tmax|TAvg|TStdev|T99pct",
		"a|8192|1|20|3|0.5|10|1|20|3|0.5|10|p2|nic0|no threshold")
}

func TestWorkbooksKeepNamesAsText(t *testing.T) {
	m := rendertest.SmallFleet()
	m.Prefix = "=1+"
	m.Tests = []string{"tcp_bw", "tcp_lat", "'[a]/*?:" + strings.Repeat("x", 40), "'[A]/*?:" + strings.Repeat("x", 41)}
	book := openBook(t, m.Input(), bandwidthBook, "tcp_bw_qp_8", "__a_____"+strings.Repeat("x", 23), "__A_____"+strings.Repeat("x", 19)+" (2)")
	value, _ := book.GetCellValue("tcp_bw_qp_8", "A4")
	formula, _ := book.GetCellFormula("tcp_bw_qp_8", "A4")
	if value != "=1+1" || formula != "" {
		t.Errorf("got %q, with the formula %q", value, formula)
	}
	title, _ := book.GetCellValue("tcp_bw_qp_8", "A1")
	rendertest.WantWords(t, title, "one-way", "[simulated]")
	openBook(t, m.Input(), latencyBook, "tcp_lat_lat")
}

func TestAWorkbookThatIsTooLargeIsLeftOutWithANote(t *testing.T) {
	in := rendertest.LargeFleet().Input()
	for size := range 40 {
		r := in.Runs[0].Records[1]
		r.Params = record.Params{"bytes": 1 + size}
		in.Runs[0].Records = append(in.Runs[0].Records, r)
	}
	got := rendertest.Files(t, in)
	if _, written := got[bandwidthBook]; written {
		t.Error("it was written")
	}
	rendertest.WantWords(t, string(got["report.html"]), bandwidthBook+" is left out")
	rendertest.WantWords(t, rendertest.Text(t, render.Style{}, in), bandwidthBook+" is left out")
}
