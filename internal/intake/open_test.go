package intake

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ridgeline/internal/compare"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/render"
)

func write(t *testing.T, folder, name, text string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func open(t *testing.T, paths ...string) record.Run {
	t.Helper()
	runs, err := Open(registered, paths...)
	if err != nil || len(runs) != 1 {
		t.Fatalf("%v gave %d runs: %v", paths, len(runs), err)
	}
	return runs[0]
}

// blamed returns the level, kind and places of each of a run's findings.
func blamed(run record.Run) string {
	var words []string
	for _, f := range registry.Judge().Findings(run) {
		words = append(words, fmt.Sprint(f.Level, " ", f.Kind, " ", f.At))
	}
	return strings.Join(words, "; ")
}

func TestPairwiseLogsLocateTheSlowHostOrPath(t *testing.T) {
	for _, c := range []struct{ slow, failed, only, want string }{
		{want: ""},
		{slow: "c", want: "fail host [c]"},
		{slow: "bd", want: "fail path [b d]"},
		{failed: "e", want: "fail host [e]"},
		{slow: "a", failed: "bd", want: "fail host [a]; warn path [b d]"},
		{slow: "c", only: "ab cd ef", want: "fail unresolved [c d]"},
	} {
		folder := t.TempDir()
		var paths []string
		for _, a := range "abcdef" {
			for b := a + 1; b <= 'f'; b++ {
				name := string([]rune{a, b})
				s := allReduce(40+float64(a%3), string(a), string(b))
				if c.slow != "" && strings.Contains(name, c.slow) {
					s.busBW = 20
				}
				text := s.String()
				if c.failed != "" && strings.Contains(name, c.failed) {
					text = s.preamble() + ncclFailure
				}
				if c.only == "" || strings.Contains(c.only, name) {
					paths = append(paths, write(t, folder, name, text))
				}
			}
		}
		write(t, folder, "notes", "Run on Tuesday.\n")
		run := open(t, folder)
		if got, named := blamed(run), blamed(open(t, paths...)); got != c.want || named != c.want {
			t.Errorf("%+v: got %q, and by name %q", c, got, named)
		} else if len(run.Warnings) != 1 || !strings.Contains(run.Warnings[0], "notes: skipped") {
			t.Errorf("the warnings are %q", run.Warnings)
		}
	}
}

func TestBothSidesOfLinksAreJoined(t *testing.T) {
	folder := t.TempDir()
	for from := 1; from <= 5; from++ {
		for to := 1; to <= 5; to++ {
			gbits := 90.0
			if from == 3 {
				gbits = 30
			}
			for _, server := range []bool{false, true} {
				if from != to {
					write(t, folder, fmt.Sprint(from, to, server), perftestSide(server, from, to, gbits))
				}
			}
		}
	}
	run := open(t, folder)
	if got := blamed(run); len(run.Records) != 20 || got != "fail host [10.0.0.3]" || run.Records[0].Peer.String() != "10.0.0.2 mlx5_2" {
		t.Errorf("%d records, the first to %v, gave %q", len(run.Records), run.Records[0].Peer, got)
	}
}

func TestReportAmongItsLogsIsSkipped(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, "nccl", allReduce(1, "a", "b").preamble()+ncclFailure)
	write(t, folder, "perftest", "Couldn't connect to b:18515\n")
	run := open(t, folder)
	for _, file := range render.Files(render.Input{Suites: registry.Views(), Runs: []record.Run{run}}) {
		if err := record.Directory(folder).Write(file.Name, file.Write); err != nil {
			t.Fatal(err)
		}
	}
	if again := open(t, folder); len(run.Records) != 2 || summarize(again.Records) != summarize(run.Records) {
		t.Errorf("%s became %s", summarize(run.Records), summarize(again.Records))
	}
}

func TestImportedLogsGiveTheirSuitesFindings(t *testing.T) {
	failedLog := strings.Replace(samples[0], ": 1.5", ": 1.5 FAILED", 1)
	for text, want := range map[string]string{pplxTable: "warn sparse-slower-than-dense []", failedLog: "fail below-threshold []"} {
		if run, _ := readText(text, "log"); blamed(run) != want {
			t.Errorf("got %q, want %q", blamed(run), want)
		}
	}
}

const ownGrouped = `== n1 cpu: Made-up CPU
  M,N,K,G             recipe       bf16 µs  scaled µs  speedup  TFLOP/s  bf16 µs  scaled µs  speedup  TFLOP/s
  128,64,64,2         bf16 tuned      ~138                       0.0228
  128,64,64,2         mxfp8            138        171   0.807×   0.0184               wrong
      [emulated]
`

func TestOwnTablesReadBack(t *testing.T) {
	if run, _ := readText(ownGrouped, "log"); summarize(run.Records) != "1 fwd n1 wrong emulated; 1 fwd_bwd n1 ok; 1 fwd_bwd n1 ok emulated" {
		t.Errorf("got %s", summarize(run.Records))
	}
	for _, text := range []string{samples[0], pplxTable, torchaoTable} {
		run, _ := readText(text, "log")
		var table strings.Builder
		if err := render.Text(&table, render.Style{}, render.Input{Suites: registry.Views(), Runs: []record.Run{run}}); err != nil {
			t.Fatal(err)
		}
		again, err := readText(table.String(), "table")
		comparison, _ := registry.Judge().Compare([]record.Run{run}, []record.Run{again}, 0)
		if same := comparison.With(compare.Unchanged); err != nil || len(same) != len(run.Records) {
			t.Errorf("%v: %d of %d records came back from\n%s", err, len(same), len(run.Records), &table)
		}
	}
}

func TestUnreadableFilesAreRefusedWithTheReason(t *testing.T) {
	folder := t.TempDir()
	large := write(t, folder, "large", strings.Repeat(samples[0], 100))
	if err := os.Truncate(large, MaxLogBytes+1); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		write(t, folder, "empty", " \n"):                    "empty",
		write(t, folder, "binary", "\x7fELF\x00\x01"):       "binary",
		write(t, folder, "zip", "PK\x03\x04"):               "unpack it",
		write(t, folder, "prose", "Killed the lights.\n"):   "nor a log",
		write(t, folder, "other", `{"name": "x"}`):          "nor a log",
		write(t, folder, "gzip", zipped(samples[0])[:100]):  "cut short",
		write(t, folder, "cut", `{"records": [{"schema":1`): "cut short",
		write(t, folder, "bad", `{"records": [{"a": 1}]}`):  "record 1: not a record",
		large: "larger than the 256 MiB",
	} {
		_, err := Open(registered, path)
		if err == nil || !strings.HasPrefix(err.Error(), path+": ") || !strings.Contains(err.Error()[len(path):], want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
	if _, err := io.ReadAll(&bounded{strings.NewReader("four"), 3, 3}); !errors.Is(err, tooLarge(3)) {
		t.Errorf("a stream past its limit gave %v", err)
	}
}

func TestJournalIsReadFromAPipe(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o666); err != nil {
		t.Fatal(err)
	}
	go os.WriteFile(path, []byte(zipped(`{"schema":1,"suite":"s","case":"c","status":"ok"}`)), 0)
	if run := open(t, path); len(run.Records) != 1 {
		t.Errorf("got %v", run.Records)
	}
}

const sharedData = "../../../shared/data/"

func TestPublicLogs(t *testing.T) {
	if _, err := os.Stat(sharedData); err != nil {
		t.Skip("there is no " + sharedData)
	}
	for name, want := range map[string]string{
		"nccl-tests/legacy_allgather.log":                  "68 all_gather 8 localhost ok unverified",
		"nccl-tests/legacy_allreduce.log":                  "68 all_reduce 8 localhost ok unverified",
		"nccl-tests/legacy_alltoall.log":                   "68 alltoall 8 localhost ok unverified",
		"nccl-tests/legacy_broadcast.log":                  "68 broadcast 8 localhost ok unverified",
		"nccl-tests/legacy_reduce.log":                     "68 reduce 8 localhost ok unverified",
		"nccl-tests/legacy_reducescatter.log":              "68 reduce_scatter 8 localhost ok unverified",
		"nccl-tests/v2.13-era_mpirun_tagged_allreduce.log": "64 all_reduce 8 unknown ok",
		"nccl-tests/v2.13-era_srun_tagged.log":             "58 all_reduce 16 unknown ok",
		"nccl-tests/v2.17.6_pair_failed.log":               "1 alltoall 2 cnode2-005 error",
		"nccl-tests/v2.17.8_10ranks.log":                   "20 reduce_scatter 10 cnode3-002 ok",
		"perftest/aks_ib_read_bw_all.txt":                  "23 ib_read_bw unknown ok unverified",
		"perftest/superbench_ib_loopback_all_sizes.log":    "23 ib_write_bw lid-3334 ok unverified",
		"published/pplx-all-to-all.txt":                    "28 alltoall 64 ok unverified",
		"published/torchao-grouped-gemm.txt":               "48 fwd_bwd ok unverified",
	} {
		text, _ := os.ReadFile(sharedData + name)
		if run, err := readText(string(text), "log"); !slices.Contains(strings.Split(summarize(run.Records), "; "), want) {
			t.Errorf("%s: got %q, %v; want %q", name, summarize(run.Records), err, want)
		}
	}
	captures, _ := filepath.Glob(sharedData + "perftest-rxe/*/[fim][abi][i_s]*")
	for _, folder := range captures {
		name, want := filepath.Base(folder), record.Incomplete
		// perftest does not notice a link that goes down.
		if strings.HasPrefix(name, "ib_") || name == "fail-link-down-mid-run" {
			want = record.Passed
		}
		if name == "ib_write_bw-per-output" {
			continue
		} else if run := open(t, folder); judge.Verdict([]record.Run{run}, registry.Judge().Findings(run)) != want {
			t.Errorf("%s is not %v: %s", folder, want, summarize(run.Records))
		}
	}
}
