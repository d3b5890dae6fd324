package intake

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	groupedgemmresults "ridgeline/internal/suites/groupedgemm/results"
)

func verdictOf(run record.Run) record.Verdict {
	return judge.Verdict([]record.Run{run}, registry.Judge().Findings(run))
}

func mustRead(t *testing.T, text string) record.Run {
	t.Helper()
	run, err := readText(text, "log")
	if err != nil {
		t.Fatalf("%v:\n%s", err, text)
	}
	return run
}

// numberedLines puts the format before each line, with "%d" replaced by the line's number.
func numberedLines(format, text string) string {
	var all strings.Builder
	for i, line := range slices.Collect(strings.Lines(text)) {
		all.WriteString(strings.ReplaceAll(format, "%d", fmt.Sprintf("%02d", i+1)) + line)
	}
	return all.String()
}

var textSamples = []string{samples[0], perftestSide(false, 1, 2, 90), perftestSide(true, 1, 2, 90), pplxTable, torchaoTable}

func TestLinePrefixesAreStripped(t *testing.T) {
	for _, format := range []string{
		"> ", ">> > ", "    ", "  [1,0]<stdout>:", "    %d\t", "%d:", "job.out:%d:", "[%ds] ", "[  12.0%d] ", "17000000%d.5 ", "| ", "// ",
		"Jan 02 03:04:%d na bash[123]: ", "2026-01-02 03:04:%d,123 - INFO - ", "INFO:root:", "03:04:%d INFO: ", "(Worker pid=7, ip=10.0.0.1) ",
		"Fri Jan  2 03:04:%d 2026[1,0]<stdout>:", "I0102 03:04:%d.000001 77 run.go:12] ", "2026-01-02T03:04:%dZ stdout F ", "#%d 1.%d ", "│ ",
	} {
		for _, text := range textSamples {
			want := mustRead(t, text)
			if got := mustRead(t, numberedLines(format, text)); !reflect.DeepEqual(got.Records, want.Records) {
				t.Errorf("under %q, got %s; want %s", format, summarize(got.Records), summarize(want.Records))
			}
		}
	}
}

func TestInterleavedRunsAreSeparatedByPrefix(t *testing.T) {
	fast := allReduce(40, "a", "b").String()
	slow := allReduce(9, "c", "d").String()
	for name, text := range map[string]string{
		"syslog":         alternate(numberedLines("Jan 02 03:04:%d a job[1]: ", fast), numberedLines("Jan 02 03:04:%d c job[2]: ", slow)),
		"pdsh":           alternate(tagged("alpha: ", fast), tagged("gamma: ", slow)),
		"one with none":  numberedLines("%d ", fast) + slow,
		"a prompt first": "$ " + fast + slow,
	} {
		run := mustRead(t, text)
		if got := summarize(run.Records); got != "6 all_reduce 2 a ok; 6 all_reduce 2 c ok" {
			t.Errorf("%s: got %s", name, got)
		}
		wantBusBW := map[string]float64{"a": 40, "c": 9}
		for _, r := range run.Records {
			if r.Metrics[record.BusBW] != wantBusBW[r.At.Host] {
				t.Errorf("%s: %s has %v GB/s", name, r.At.Host, r.Metrics[record.BusBW])
			}
		}
	}
}

func TestLauncherTagInsideARowIsStripped(t *testing.T) {
	want := mustRead(t, samples[0])
	for _, tag := range []string{"[1,0]<stdout>:", "[job@1,0]<stdout>: ", "[0] "} {
		text := strings.NewReplacer("sum -1", "sum -1"+tag, "40.00  0  ", "40.00  0"+tag+"  ").Replace(tagged(tag, samples[0]))
		if got := mustRead(t, text); !reflect.DeepEqual(got.Records, want.Records) {
			t.Errorf("%q gave %s", tag, summarize(got.Records))
		}
	}
}

// A damaged row anywhere in a log makes the run incomplete, and is no evidence against a host.
func TestDamagedRowsAreIncomplete(t *testing.T) {
	isRow := regexp.MustCompile(`^\s*\(?\d+[\s,]`)
	for _, text := range textSamples {
		lines := slices.Collect(strings.Lines(text + text))
		for i, line := range lines {
			if !isRow.MatchString(line) {
				continue
			}
			for _, damaged := range []string{"stray words " + line, "x" + strings.TrimSpace(line) + "\n", strings.Replace(line, "4", "4?", 1)} {
				if damaged == line {
					continue
				}
				run := mustRead(t, strings.Join(slices.Concat(lines[:i], []string{damaged}, lines[i+1:]), ""))
				if got := verdictOf(run); got != record.Incomplete {
					t.Errorf("%q at line %d is %v: %s", damaged, i+1, got, summarize(run.Records))
				}
			}
			if run := mustRead(t, line+text); verdictOf(run) != record.Incomplete {
				t.Errorf("%q before the header gave %s", line, summarize(run.Records))
			}
		}
	}
}

func TestALogCutAtALineDoesNotPass(t *testing.T) {
	for text, end := range map[string]string{samples[0]: "# Out of", samples[2]: rule, pplxTable: "64\t", torchaoTable: "(1000"} {
		lines := slices.Collect(strings.Lines(text[:strings.LastIndex(text, end)]))
		for n := range lines {
			cut := strings.Join(lines[:n+1], "")
			if run, err := readText(cut, "log"); err == nil && verdictOf(run) == record.Passed {
				t.Errorf("this passed:\n%s", cut)
			}
		}
	}
}

// firstVersion is a log in the format of the first release of nccl-tests.
const firstVersion = `nThread 1 nGpus 1 minBytes 8 maxBytes 16 step: 2(factor) warmup iters: 5 iters: 20 validation: 1
# Using devices
#   Rank  0 on a device  0 [0x04] Made-up GPU
#      bytes   N    type      op     time  algbw  busbw      res     time  algbw  busbw      res
#   Rank  1 on b device  1 [0x05] Made-up GPU
    33554432  8388608   float     sum    3.355  10.00  10.00    0e+00    3.355  10.00  10.00    0e+00
 Out of bounds values : 0 OK
`

func TestPartialAndUnjoinedRuns(t *testing.T) {
	pair := allReduce(40, "a", "b")
	sixteen := allReduce(180, slices.Concat(slices.Repeat([]string{"a"}, 8), slices.Repeat([]string{"b"}, 8))...).String()
	without := func(ranks string) string {
		return regexp.MustCompile(`#  Rank +(?:`+ranks+`) .*\n`).ReplaceAllString(sixteen, "")
	}
	alone := func(host string) string {
		oneRank := allReduce(900, host)
		oneRank.factor = 1
		return strings.ReplaceAll(oneRank.String(), "900.00  0", "0.00  0")
	}
	const crash = "srun: error: e: task 1: Segmentation fault\n"
	for _, c := range []struct{ name, text, want, nodes string }{
		{"ranks left out", without("[1-6]|9|1[0-4]"), "6 all_reduce 16 a ok", "2"},
		{"the last ranks left out", without("[2-9]|1[0-5]"), "6 all_reduce 16 a ok", ""},
		{"room for other hosts", without("[1-9]|1[0-4]"), "6 all_reduce 16 a ok", ""},
		{"a late rank", firstVersion, "2 unknown 2 a ok", "2"},
		{"no header", pair.rows() + ending, "6 all_reduce 2 unknown ok", ""},
		{"no header, and an old layout", firstVersion[strings.Index(firstVersion, "    3355"):], "1 device unknown error", ""},
		{"only rows", pair.rows(), "1 all_reduce 2 unknown error; 6 all_reduce 2 unknown ok", ""},
		{"only rows, with tags", tagged("[1,0]<stdout>:", pair.rows()), "1 device unknown error", ""},
		{"one rank", alone("a"), "6 all_reduce 1 a ok one-rank", "1"},
		{"one rank of two", "$ mpirun -np 2 all_reduce_perf\n" + alone("a"),
			"1 all_reduce 1 a error one-rank; 6 all_reduce 1 a ok one-rank", "1"},
		{"two ranks of two", "$ mpirun -np 2 all_reduce_perf\n" + pair.String(), "6 all_reduce 2 a ok", "2"},
		{"each alone", alternate(alone("a"), alone("b")), "12 all_reduce 1 unknown ok one-rank; 2 all_reduce 1 unknown error one-rank", ""},
		{"each alone, with tags", alternate(tagged("0: ", alone("a")), tagged("1: ", alone("a"))),
			"12 all_reduce 1 a ok one-rank; 2 all_reduce 1 a error one-rank", "1"},
		{"a crash between runs", pair.String() + crash + pair.String(), "1 device unknown error; 12 all_reduce 2 a ok", "2"},
	} {
		run := mustRead(t, c.text)
		got := summarize(run.Records)
		nodes := run.Records[0].Params.Text("nodes")
		if got != c.want || nodes != c.nodes {
			t.Errorf("%s: got %q on %q nodes; want %q on %q", c.name, got, nodes, c.want, c.nodes)
		}
	}
}

func TestOlderPerftestAndTorchaoTablesAreRead(t *testing.T) {
	for text, want := range map[string][]float64{
		" #bytes #iterations t_min[usec] t_max[usec] t_typical[usec]\n 2 1000 1.10 3.00 1.20\n" + rule:                  {1.2},
		" #bytes #iterations t_min[usec] t_max[usec] t_typical[usec] t_avg[usec]\n 2 1000 1.10 3.00 1.20 1.30\n" + rule: {1.3},
		"| M,N,K,G | bf16_fwd_bwd_us | scaled_fwd_bwd_us | scaled_fwd_bwd_speedup |\n| --- | --: | --: | --: |\n" +
			"| (8192, 2048, 4096, 2) | 1500.00 | 1000.00 | 1.500x |\n": {1500, 1000},
		"A_shape B_shape bf16_time_us scaled_time_us fp8_speedup\n" +
			"(8192, 4096) (2, 2048, 4096) 1000.5 1250.6 0.8x\n": {1000.5, 1250.6},
		"A_shape B_shape recipe bf16_time_us scaled_time_us scaled_speedup\n" +
			"(8192, 4096) (2, 2048, 4096) MoEScalingType.MXFP8 9 6 1.5x\n": {9, 6},
	} {
		var times []float64
		for _, r := range mustRead(t, text).Records {
			times = append(times, r.Metrics[record.TimeUS]+r.Metrics[record.LatencyAvg])
			shape := fmt.Sprint(r.Params[groupedgemmresults.ParamM], r.Params[groupedgemmresults.ParamN],
				r.Params[groupedgemmresults.ParamK], r.Params[groupedgemmresults.ParamGroups])
			if r.Suite == groupedgemmresults.Name && shape != "8192 2048 4096 2" {
				t.Errorf("%.30q has the shape %s", text, shape)
			}
		}
		if !slices.Equal(times, want) {
			t.Errorf("%.30q gave %v, want %v", text, times, want)
		}
	}
}

func TestALogWithNoResultKeepsTheRunFromPassing(t *testing.T) {
	const crash = "srun: error: n5: task 1: Segmentation fault\n"
	for _, c := range []struct {
		good, other, text string
		want              record.Verdict
	}{
		{"n1_n2.log", "n1_n5.log", crash, record.Incomplete},
		{"n1_n2.log", "n1_n5.log", "", record.Incomplete},
		{"n1_n2.log", "n1_n5.log.gz", zipped("ssh: connect to host n5: No route to host\n"), record.Incomplete},
		{"n1_n2.log", "gpu7_n5.log", "\x00\x00\x00", record.Incomplete},
		{"n1_n2.log", "login.log", "", record.Incomplete},
		{"n1_n2.out", "n1_n5.err", crash, record.Incomplete},
		{"alpha.log", "gamma.log", "no such file\n", record.Incomplete},
		{"job.o11", "job.o12", "", record.Incomplete},
		{"n1_n2.log", "README.md", crash, record.Passed},
		{"n1_n2.log", "build.log", "make: done\n", record.Passed},
		{"allreduce.txt", "README.txt", "Run on Tuesday.\n", record.Passed},
		{"allreduce.txt", "hosts.txt", "n1\nn2\n", record.Passed},
		{"n1_n2.out", "n1_n2.err", "", record.Passed},
		{"n1.stdout.log", "n1.stderr.log", "", record.Passed},
	} {
		folder := t.TempDir()
		good := write(t, folder, c.good, samples[0])
		other := write(t, folder, c.other, c.text)
		if got := verdictOf(open(t, folder)); got != c.want {
			t.Errorf("%s beside %s is %v", c.other, c.good, got)
		}
		// An unrelated file is refused when it is named.
		runs, err := Open(registered, good, other)
		if (err == nil) != (c.want == record.Incomplete) || err == nil && verdictOf(runs[0]) != c.want {
			t.Errorf("%s named with %s gave %v", c.other, c.good, err)
		}
	}
}

func TestReadmeThatQuotesALogIsSkipped(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, "pair.log", samples[0])
	write(t, folder, "README.md", "Expect rows like these:\n"+columns+allReduce(40, "a", "b").rows())
	if run := open(t, folder); verdictOf(run) != record.Passed || len(run.Warnings) != 1 {
		t.Errorf("got %s, with the warnings %q", summarize(run.Records), run.Warnings)
	}
}
