package export

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/perf/benchfmt"

	"ridgeline/internal/record"
)

// benchmarks exports the records, and reads them back with benchstat's own reader, which turns values into base units.
func benchmarks(t *testing.T, records ...record.Record) (lines []string) {
	t.Helper()
	reader := benchfmt.NewReader(written(t, Bench, judged(runOf(records...))), "run")
	for reader.Scan() {
		switch r := reader.Result().(type) {
		case *benchfmt.SyntaxError:
			t.Error(r)
		case *benchfmt.Result:
			base, parts := r.Name.Parts()
			line := fmt.Sprintf("%s %s %d", base, parts, r.Iters)
			for _, v := range r.Values {
				line += fmt.Sprintf(" %.6g %s", v.Value, v.Unit)
			}
			lines = append(lines, line)
			if len(r.Config) != 1 {
				t.Errorf("the configuration is %s", r.Config[len(r.Config)-1].Key)
			}
		}
	}
	must(t, reader.Err())
	return lines
}

func TestBenchNamesMatchAcrossMachines(t *testing.T) {
	want := []string{"Roofline [/case=gemm /dtype=f32 /size=64 /device=cuda:0 /impl=tuned] 12 2.5e-06 sec/op 2e+11 FLOP/s"}
	for _, host := range []string{"a", "b\ngoos: c"} {
		if got := benchmarks(t, gemm(host, record.OK), gemm(host, record.Wrong)); !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
	}
}

func TestBenchOfLinksAndUnknownSuites(t *testing.T) {
	retest := link("a", "b", 64, 1)
	retest.Attempt = 1
	odd := gemm("a b/c=1", record.OK)
	odd.Suite = "new"
	odd.Impl = "v-2"
	odd.Params = nil
	odd.Metrics = metrics{"odd rate": 7}
	got := strings.Join(benchmarks(t, link("a", "b", 64, 80), retest, odd), "\n")
	want := "Fabric [/case=ib_write_bw /bytes=64 /qps=1 /host=a /device=mlx5_0 " +
		"/peer_host=b /peer_device=mlx5_0 /impl=perftest] 1 1e+10 B/s\n" +
		"New [/case=gemm /host=a%20b%2Fc%3D1 /device=cuda:0 /impl=v%2D2] 1 7 odd%20rate"
	if got != want {
		t.Errorf("got\n%s", got)
	}
}
