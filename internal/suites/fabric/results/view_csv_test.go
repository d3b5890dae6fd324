package results_test

import (
	"encoding/csv"
	"io"
	"strings"
	"testing"

	"ridgeline/internal/render"
	"ridgeline/internal/render/rendertest"
	"ridgeline/internal/view"
)

func TestFabricCSVHasEveryRecord(t *testing.T) {
	m := rendertest.SmallFleet()
	m.Nodes = 16
	m.Prefix = `=a,"b`
	in := m.Input()
	printed := rendertest.CSV(t, in)
	rows, err := csv.NewReader(strings.NewReader(printed)).ReadAll()
	rendertest.Must(t, err)
	if len(rows) != 1+len(in.Runs[0].Records) || printed != string(rendertest.Files(t, in)["fabric.csv"]) {
		t.Errorf("%d rows for %d records, or the file differs", len(rows), len(in.Runs[0].Records))
	}
	rendertest.WantWords(t, strings.Join(rows[1], "|"), `unreachable||||'=a,"b14|`, "|error||ssh: connection timed out|runs/fabric")
	rendertest.WantWords(t, strings.Join(rows[2], "|"), `ib_write_bw|perftest|1||'=a,"b01|mlx5_0|'=a,"b02|mlx5_0|4096|8|false|5|cuda|true|3`)
}

func BenchmarkAMillionFabricRecords(b *testing.B) {
	sweep := rendertest.LargeFleet()
	sweep.Tests = []string{"ib_write_bw", "ib_send_bw", "ib_write_lat"}
	sweep.Sizes = nil
	for size := 2; size <= 65536; size *= 2 {
		sweep.Sizes = append(sweep.Sizes, size)
	}
	allPairs := rendertest.LargeFleet()
	allPairs.Rounds = 123
	// Both of its workbooks are nearly as large as one may be.
	workbooks := sweep
	workbooks.Nodes = 256
	workbooks.Rounds = 6
	workbooks.Tests = []string{
		"ib_write_bw", "ib_send_bw", "ib_read_bw", "a_bw", "b_bw", "c_bw", "d_bw", "ib_write_lat", "ib_send_lat", "ib_read_lat",
	}
	workbooks.Bidirectional = true
	for name, m := range map[string]rendertest.Fleet{"sweep": sweep, "rounds": allPairs, "workbooks": workbooks} {
		b.Run(name, func(b *testing.B) {
			in := m.Input()
			writers := render.Files(in)
			writers = append(writers,
				view.File{Name: "Text", Write: func(w io.Writer) error { return render.Text(w, render.Style{}, in) }},
				view.File{Name: "JSON", Write: func(w io.Writer) error { return render.JSON(w, in) }},
				view.File{Name: "Files", Write: func(io.Writer) error { render.Files(in); return nil }})
			for _, file := range writers {
				b.Run(file.Name, func(b *testing.B) {
					b.ReportAllocs()
					for b.Loop() {
						if err := file.Write(io.Discard); err != nil {
							b.Fatal(err)
						}
					}
					b.ReportMetric(float64(len(in.Runs[0].Records)), "records")
				})
			}
		})
	}
}
