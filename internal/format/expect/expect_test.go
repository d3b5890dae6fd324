package expect

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ridgeline/internal/record"
)

func readText(t testing.TB, text string) ([]record.Baseline, error) {
	path := filepath.Join(t.TempDir(), "expect.json")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	expected, err := Read(path, []string{"roofline", "out-of-tree"})
	if err != nil {
		return nil, err
	}
	return expected.Baselines, nil
}

var triad = record.Baseline{
	Suite: "roofline", Case: "triad", Impl: "tuned", Params: record.Params{"size": 1 << 28},
	Model: "<H100>", Metric: "gbyte_s", Median: 3100, Limit: 2790,
}

func TestWhatIsWrittenIsReadAsEditorsSaveIt(t *testing.T) {
	text := string(Text([]record.Baseline{triad}, record.ExpectedInventory{}))
	commented := strings.NewReplacer(`"schema"`, `"_inventory": {"gpus": 4}, "schema"`, `"suite"`, `"_why": "rack 4", "suite"`).Replace(text)
	for _, saved := range []string{text, commented, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		baselines, err := readText(t, saved)
		if err != nil || len(baselines) != 1 || baselines[0].Subject() != triad.Subject() || baselines[0].Limit != triad.Limit {
			t.Errorf("%+v, %v", baselines, err)
		}
	}
}

func TestAnyGivenSuiteIsAccepted(t *testing.T) {
	baseline := triad
	baseline.Suite = "out-of-tree"
	if _, err := readText(t, string(Text([]record.Baseline{baseline}, record.ExpectedInventory{}))); err != nil {
		t.Error(err)
	}
}

func TestAFileThatCouldGateNothingIsRefused(t *testing.T) {
	good := string(Text([]record.Baseline{triad}, record.ExpectedInventory{}))
	for text, want := range map[string]string{
		"":                             "it is empty",
		`{"figures": []}`:              "it has no baselines",
		`{"inventory": {}}`:            "no inventory",
		`{"inventory": {"gpu": 8}}`:    `inventory: unknown field "gpu"`,
		`{"inventory": {"gpus": "8"}}`: "inventory: its gpus cannot be a string",
		`{"inventory": {"gpus": -8}}`:  "negative",
		`{"inventory": {"gpus": 8}, "rdma_ports": 8}`:                             `"rdma_ports" would be ignored`,
		`{"inventroy": {"gpus": 8}, "figures": [1]}`:                              `"inventroy" would be ignored`,
		`{"note": "rack 4", "figures": [1]}`:                                      "entry 1",
		`{"figures": [1]}`:                                                        "entry 1: it is not an object",
		strings.Replace(good, "}\n", "},\n", 1):                                   "line 2",
		strings.Replace(good, "roofline", "roofine", 1):                           `"roofine", is none of`,
		strings.Replace(good, `"schema": 1`, `"schema": "1"`, 1):                  "must be written as 1",
		strings.Replace(good, "limit", "limt", 1):                                 `unknown field "limt"`,
		strings.Replace(good, "2790", `"2790"`, 1):                                "its limit cannot be a string",
		strings.Replace(good, "2790", "0", 1):                                     "a limit above 0",
		strings.Replace(good, `"schema": 1`, `"schema": 2`, 1):                    "schema 2",
		string(Text([]record.Baseline{triad, triad}, record.ExpectedInventory{})): "same case as entry 1",
	} {
		if _, err := readText(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(string(Text([]record.Baseline{triad}, record.ExpectedInventory{})))
	f.Fuzz(func(t *testing.T, text string) {
		if baselines, err := readText(t, text); err == nil && baselines != nil {
			if again, err := readText(t, string(Text(baselines, record.ExpectedInventory{}))); err != nil || len(again) != len(baselines) {
				t.Errorf("%d baselines came back as %d: %v", len(baselines), len(again), err)
			}
		}
	})
}
