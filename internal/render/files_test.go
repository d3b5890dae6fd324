package render

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"image/png"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/record"
)

func files(t testing.TB, in Input) map[string][]byte {
	t.Helper()
	byName := map[string][]byte{}
	for _, file := range Files(in) {
		var data bytes.Buffer
		if err := file.Write(&data); err != nil {
			t.Fatal(file.Name, err)
		}
		byName[file.Name] = data.Bytes()
	}
	return byName
}

// svgTexts also checks that the file is well-formed XML.
func svgTexts(t *testing.T, svg []byte) []string {
	t.Helper()
	var texts []string
	for decoder := xml.NewDecoder(bytes.NewReader(svg)); decoder.InputOffset() < int64(len(svg)); {
		token, err := decoder.Token()
		if err != nil {
			t.Fatal(err)
		}
		if data, ok := token.(xml.CharData); ok && len(bytes.TrimSpace(data)) > 0 {
			texts = append(texts, string(data))
		}
	}
	return texts
}

func wantTexts(t *testing.T, svg []byte, wanted ...string) {
	t.Helper()
	texts := svgTexts(t, svg)
	for _, want := range wanted {
		if !slices.Contains(texts, want) {
			t.Errorf("the chart lacks %q; it has %q", want, texts)
		}
	}
}

func TestChartLabelsRoofsRidgesAndKernels(t *testing.T) {
	got := files(t, fullInput())
	if _, err := png.Decode(bytes.NewReader(got["roofline_chart.png"])); err != nil {
		t.Error(err)
	}
	svg := got["roofline_chart.svg"]
	wantTexts(t, svg, "f32 FMA 448 GFLOP/s", "DRAM read 51.0, copy 48.4, write 40.8 GB/s", "L3 read 190 GB/s", "f32 FMA ridge 8.78",
		"bf16 tensor sustained 636 TFLOP/s", "bf16 tensor ridge 262", "spmv f32 powerlaw", "gemm bf16", "baseline", "vendor")
	for _, unwanted := range []string{"f32 FMA 224 GFLOP/s", "No room"} {
		if bytes.Contains(svg, []byte(unwanted)) {
			t.Errorf("the chart says %q", unwanted)
		}
	}
	for _, sweep := range []string{"fft f32, 2 threads against size", "gemm f32 4096 against threads", "DRAM ceilings against threads"} {
		if !bytes.Contains(got["report.html"], []byte(sweep)) {
			t.Errorf("the page lacks the sweep %q", sweep)
		}
	}
}

func TestOverlayAndOwnPoint(t *testing.T) {
	in := Input{Runs: []record.Run{runOf("old", "n01", cpuBench("n01", 1)), runOf("new", "n01", cpuBench("n01", 2)), {Records: []record.Record{userPoint("mine")}}}}
	svg := files(t, in)["roofline_chart.svg"]
	wantTexts(t, svg, "A: f32 FMA 224 GFLOP/s", "B: f32 FMA 448 GFLOP/s", "Roofline of n01 cpu (old)", "Roofline of n01 cpu (new)")
	if n := bytes.Count(svg, []byte("mine [unverified]")); n != 3 {
		t.Errorf("the point is on %d of 3 panels", n)
	}
}

func TestNamesStayTextInTheChart(t *testing.T) {
	wantTexts(t, files(t, troubledInput("<a>&\x01"))["roofline_chart.svg"],
		`Roofline of <a>&\x01 cpu`, `<a>&\x01 [unverified]`, "f64 FMA 224 GFLOP/s [lower-bound]")
}

func TestNothingToChart(t *testing.T) {
	empty := record.Record{Suite: record.Roofline, Case: "spmv", Status: record.OK, Metrics: metrics{record.FLOPs: 0, record.Bytes: 44, record.GFLOPs: 0}}
	got := files(t, Input{Runs: []record.Run{{Records: []record.Record{empty}}}})
	if names := slices.Sorted(maps.Keys(got)); !slices.Equal(names, []string{"report.html", "roofline.csv"}) {
		t.Errorf("got %v", names)
	}
	if page := files(t, Input{})["report.html"]; !bytes.Contains(page, []byte("0 cases measured")) {
		t.Errorf("got %s", page)
	}
}

// damage removes records, params and metrics, and makes others absurd, as in a journal written by hand.
func damage(random *rand.Rand, run *record.Run) {
	odd := []float64{0, -1, 1e-300, 1e-25, 1e18, 1e200, math.Inf(1), math.NaN()}
	share := random.IntN(8)
	run.Records = filter(run.Records, func(record.Record) bool { return random.IntN(8) <= share })
	for _, r := range run.Records {
		for _, name := range slices.Sorted(maps.Keys(r.Params)) {
			if random.IntN(5) == 0 {
				delete(r.Params, name)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(r.Metrics)) {
			if roll := random.IntN(30); roll < len(odd) {
				r.Metrics[name] = odd[roll]
			} else if roll < 12 {
				delete(r.Metrics, name)
			}
		}
	}
}

func wantNoJunk(t *testing.T, in Input) {
	t.Helper()
	var page strings.Builder
	must(t, Files(in)[0].Write(&page))
	all := page.String() + text(t, Style{Width: 80}, in) + csvText(t, in)
	for _, junk := range []string{"NaN", "%!", "ZgotmplZ", "Inf,", "Inf ", "Inf×"} {
		if i := strings.Index(all, junk); i >= 0 {
			t.Fatalf("the output holds %q", all[max(0, i-80):i+20])
		}
	}
}

func TestDamagedRecordsStillRender(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 25 {
		in := troubledInput("n01")
		run := &in.Runs[0]
		run.Manifest = nil
		damage(random, run)
		in.Runs = append(in.Runs, *run)[:1+i%2]
		wantNoJunk(t, in)
	}
}

func csvText(t *testing.T, in Input) string {
	t.Helper()
	var out strings.Builder
	if err := CSV(&out, in); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestCSVGolden(t *testing.T) {
	golden(t, "troubled.csv", csvText(t, Input{Runs: troubledInput("n01").Only(record.Roofline)}))
}

func TestCSVHoldsNoFormula(t *testing.T) {
	for _, name := range []string{"=1+1", "+1", "-1,\"2\"", "@SUM(A1)", " =1"} {
		rows, err := csv.NewReader(strings.NewReader(csvText(t, troubledInput(name)))).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		if rows[1][0] != "'"+name || slices.ContainsFunc(slices.Concat(rows...), func(c string) bool { return strings.HasPrefix(c, name) }) {
			t.Errorf("%s: got %q", name, rows)
		}
	}
}

func TestJSONHasNoNulls(t *testing.T) {
	sparse := Input{Findings: []record.Finding{{}}, Runs: []record.Run{{Records: []record.Record{{}, {Metrics: metrics{record.Checksum: math.NaN()}}}}}}
	for _, in := range []Input{{}, sparse, troubledInput("n01")} {
		var out bytes.Buffer
		if err := JSON(&out, in); err != nil {
			t.Fatal(err)
		}
		var got struct {
			Schema            int
			Records, Findings []any
		}
		records := 0
		for _, run := range in.Runs {
			records += len(run.Records)
		}
		if err := json.Unmarshal(out.Bytes(), &got); err != nil || got.Schema != 1 || len(got.Records) != records ||
			len(got.Findings) != len(in.Findings) || strings.Contains(out.String(), "null") {
			t.Errorf("got %s, %v", &out, err)
		}
	}
}

func BenchmarkFiles(b *testing.B) {
	in := fullInput()
	for b.Loop() {
		files(b, in)
	}
}
