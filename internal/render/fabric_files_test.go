package render

import (
	"encoding/csv"
	"io"
	"strings"
	"testing"
)

func TestFabricCSVHasEveryRecord(t *testing.T) {
	m := smallFleet()
	m.nodes, m.prefix = 16, `=a,"b`
	in := m.input()
	printed := csvText(t, in)
	rows, err := csv.NewReader(strings.NewReader(printed)).ReadAll()
	must(t, err)
	if len(rows) != 1+len(in.Runs[0].Records) || printed != string(files(t, in)["fabric.csv"]) {
		t.Errorf("%d rows for %d records, or the file differs", len(rows), len(in.Runs[0].Records))
	}
	wantWords(t, strings.Join(rows[1], "|"), `unreachable||||'=a,"b14|`, "|error||ssh: connection timed out|runs/fabric")
	wantWords(t, strings.Join(rows[2], "|"), `ib_write_bw|perftest|1||'=a,"b01|mlx5_0|'=a,"b02|mlx5_0|4096|8|false|5|cuda|true|3`)
}

func BenchmarkAMillionFabricRecords(b *testing.B) {
	sweep, allPairs := largeFleet(), largeFleet()
	sweep.tests, sweep.sizes = []string{"ib_write_bw", "ib_send_bw", "ib_write_lat"}, nil
	for size := 2; size <= 65536; size *= 2 {
		sweep.sizes = append(sweep.sizes, size)
	}
	allPairs.rounds = 123
	// Both of its workbooks are nearly as large as one may be.
	workbooks := sweep
	workbooks.nodes, workbooks.rounds = 256, 6
	workbooks.tests = []string{"ib_write_bw", "ib_send_bw", "ib_read_bw", "a_bw", "b_bw", "c_bw", "d_bw", "ib_write_lat", "ib_send_lat", "ib_read_lat"}
	workbooks.bidirectional = true
	for name, m := range map[string]mockFleet{"sweep": sweep, "rounds": allPairs, "workbooks": workbooks} {
		b.Run(name, func(b *testing.B) {
			in := m.input()
			writers := Files(in)
			writers = append(writers,
				File{"Text", func(w io.Writer) error { return Text(w, Style{}, in) }},
				File{"JSON", func(w io.Writer) error { return JSON(w, in) }},
				File{"Files", func(io.Writer) error { Files(in); return nil }})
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
