package record

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"
)

// fleetJournal writes the records of 1,024 hosts with 8 ports each, and numbers them in their mpps.
func fleetJournal(t testing.TB, records int) string {
	path := filepath.Join(t.TempDir(), JournalFile)
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	out := bufio.NewWriter(file)
	defer out.Flush()
	random := rand.New(rand.NewPCG(1, 2))
	for i := range records {
		round := i / 8192
		host := i / 8 % 1024
		rail := i % 8
		peer := (host + round + 1) % 1024
		gbits := 776 + 15*random.NormFloat64()
		started := time.Unix(1.8e9, int64(i)*1234567).UTC().Format(time.RFC3339Nano)
		fmt.Fprint(out, `{"schema": 1, "suite": "fabric", "case": "ib_write_bw", "impl": "perftest", `)
		fmt.Fprintf(out, `"params": {"bytes": %d, "qps": 8, "bidirectional": true}, `, 2<<(round%16))
		fmt.Fprintf(out, `"at": {"host": "gpu%04d", "device": "mlx5_%d"}, `, host, rail)
		fmt.Fprintf(out, `"peer": {"host": "gpu%04d", "device": "mlx5_%d"}, `, peer, rail)
		fmt.Fprintf(out, `"metrics": {"gbit_s": %v, "mpps": %d, "ceiling_gbit_s": 800, "expected_gbit_s": 700}, `, gbits, i)
		fmt.Fprintf(out, `"status": "ok", "started": %q, "round": %d, "labels": ["simulated"]}`+"\n", started, round+1)
	}
	return path
}

func TestALongJournalKeepsItsOrderAndLineNumbers(t *testing.T) {
	const count = 10_000
	path := fleetJournal(t, count)
	run, err := Open(path)
	if err != nil || len(run.Records) != count {
		t.Fatal(len(run.Records), err)
	}
	for i, r := range run.Records {
		if r.Metrics["mpps"] != float64(i) || r.At.Host != fmt.Sprintf("gpu%04d", i/8%1024) {
			t.Fatalf("record %d is %+v", i, r)
		}
	}
	text, _ := os.ReadFile(path)
	piped, warnings, err := ReadJournal(strings.NewReader(string(text) + line[:40]))
	if err != nil || len(warnings) != 1 || !reflect.DeepEqual(piped, run.Records) {
		t.Error("from a stream:", len(piped), warnings, err)
	}
	_, _, err = ReadJournal(strings.NewReader(string(text) + line[:40] + "\nx\n" + string(text)))
	if err == nil || !strings.HasPrefix(err.Error(), "line 10001 ends") {
		t.Error(err)
	}
}

// A million records must fit in 2 GiB, of which the garbage collector takes half.
func TestAJournalsRecordsTakeLittleMemory(t *testing.T) {
	const count, maxBytesEach = 50_000, 750
	path := fleetJournal(t, count)
	before := liveHeapBytes()
	run, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	bytesEach := (liveHeapBytes() - before) / count
	t.Logf("%d bytes for each of %d records", bytesEach, len(run.Records))
	if bytesEach > maxBytesEach {
		t.Errorf("want at most %d bytes", maxBytesEach)
	}
	runtime.KeepAlive(run)
}

func liveHeapBytes() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAppendingToSharedLabelsChangesOneRecord(t *testing.T) {
	labelled := strings.Replace(line, `"later": 1`, `"labels": ["a", "b", "c"]`, 1) + "\n"
	records, _, err := ReadJournal(strings.NewReader(labelled + labelled))
	if err != nil {
		t.Fatal(err)
	}
	first := append(records[0].Labels, "first")
	second := append(records[1].Labels, "second")
	if first[3] != "first" || second[3] != "second" {
		t.Errorf("got %q and %q", first, second)
	}
}

func TestParamsReadTheSameWhateverTheirType(t *testing.T) {
	p := Params{
		"int": 4096, "int64": int64(4096), "uint8": uint8(7), "float": 4096.0,
		"string": "4096", "half": 0.5, "huge": 1e19, "bool": true,
	}
	for name, want := range map[string]string{
		"int": "4096 4096", "int64": "4096 4096", "uint8": "7 7", "float": "4096 4096", "string": "4096 4096",
		"half": "0.5", "huge": "10000000000000000000", "bool": "true", "absent": "",
	} {
		got := p.Text(name)
		if n, whole := p.Int(name); whole {
			got += fmt.Sprint(" ", n)
		}
		if got != want {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func BenchmarkOpenAMillionRecords(b *testing.B) {
	path := fleetJournal(b, 1_000_000)
	b.ReportAllocs()
	for b.Loop() {
		if run, err := Open(path); err != nil || len(run.Records) != 1_000_000 {
			b.Fatal(err)
		}
	}
}
