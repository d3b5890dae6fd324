package record

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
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
	out, random := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 2))
	defer out.Flush()
	for i := range records {
		round, host, rail := i/8192, i/8%1024, i%8
		fmt.Fprintf(out, `{"schema": 1, "suite": "fabric", "case": "ib_write_bw", "impl": "perftest", "params": {"bytes": %d, "qps": 8, "bidirectional": true}, `+
			`"at": {"host": "gpu%04d", "device": "mlx5_%d"}, "peer": {"host": "gpu%04d", "device": "mlx5_%[3]d"}, `+
			`"metrics": {"gbit_s": %[5]v, "mpps": %d, "ceiling_gbit_s": 800, "expected_gbit_s": 700}, "status": "ok", "started": %q, "round": %d, "labels": ["simulated"]}`+"\n",
			2<<(round%16), host, rail, (host+round+1)%1024, 776+15*random.NormFloat64(), i, time.Unix(1.8e9, int64(i)*1234567).UTC().Format(time.RFC3339Nano), round+1)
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
		if r.Metrics[MPackets] != float64(i) || r.At.Host != fmt.Sprintf("gpu%04d", i/8%1024) {
			t.Fatalf("record %d is %+v", i, r)
		}
	}
	text, _ := os.ReadFile(path)
	if piped, warnings, err := ReadJournal(strings.NewReader(string(text) + line[:40])); err != nil || len(warnings) != 1 || !reflect.DeepEqual(piped, run.Records) {
		t.Error("from a stream:", len(piped), warnings, err)
	}
	if _, _, err := ReadJournal(strings.NewReader(string(text) + line[:40] + "\nx\n" + string(text))); err == nil || !strings.HasPrefix(err.Error(), "line 10001 ends") {
		t.Error(err)
	}
}

const fullLine = `{"schema":1,"suite":"s","case":"c\"}","impl":"i","params":{"a":[1,{}]},"at":{"host":"h"},"peer":{"host":"p"},"metrics":{"m":-1.5e3,"n":0},` +
	`"status":"error","reason":"r","started":"2026-01-02T03:04:05.6Z","round":1,"attempt":2,"variant":"v","labels":["l"],"details":{"d":"e"},"warnings":["w"]}`

func TestARepeatedLineCostsOnlyItsMetrics(t *testing.T) {
	var d decoder
	var r Record
	text := []byte(fullLine)
	if allocations := testing.AllocsPerRun(100, func() { d.decode(text, &r) }); allocations > 4 || r.Attempt != 2 {
		t.Errorf("%v allocations for %+v", allocations, r)
	}
}

func FuzzTheShortCutReadsAsTheParserDoes(f *testing.F) {
	f.Add(line)
	f.Add(fullLine)
	for _, change := range [][2]string{
		{"-1.5e3", "NaN"}, {"-1.5e3", "01"}, {"-1.5e3", "null"}, {"-1.5e3", "1."}, {"-1.5e3", ".5"}, {"-1.5e3", "+1"}, {"-1.5e3", "0.5"},
		{`"n":0`, `"n":0,`}, {`"n":0`, `null:0`}, {`"round":1`, `"round":1.5`}, {`"round"`, `"ROUND"`},
		{`"round":1`, `"at":{"device":"d"}`}, {`"schema":1`, `"schema":2`}, {`["w"]}`, `["w"]}}`}, {`["w"]}`, `["w"],}`}, {`{"m":-1.5e3,"n":0}`, "null"},
	} {
		f.Add(strings.Replace(fullLine, change[0], change[1], 1))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if text = strings.TrimSpace(text); text == "" {
			return
		}
		want, wantErr := parseRecord([]byte(text))
		var d decoder
		for range 2 {
			var got Record
			if err := d.decode([]byte(text), &got); fmt.Sprint(err) != fmt.Sprint(wantErr) || err == nil && !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, %v\nwant %+v, %v", got, err, want, wantErr)
			}
		}
	})
}

func TestParamsReadAlikeWhateverTheirType(t *testing.T) {
	p := Params{"int": 4096, "int64": int64(4096), "uint8": uint8(7), "float": 4096.0, "string": "4096", "half": 0.5, "huge": 1e19, "bool": true}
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
