package intake

import (
	"strings"
	"testing"

	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/render"
)

func TestRecordsNameTheirModelAndLibrary(t *testing.T) {
	pair := allReduce(40, "a", "b")
	plain := pair.String()
	for _, c := range []struct{ name, text, model, impl, device string }{
		{"one model", plain, "Made-up GPU", "nccl", "cuda:0"},
		{"two models", strings.Replace(plain, "Made-up GPU", "Other GPU", 1), "Made-up GPU + Other GPU", "nccl", "cuda:0"},
		{"a failure", pair.preamble() + ncclFailure, "Made-up GPU", "nccl", "cuda:0"},
		{"JSON", ncclDocument, "Made-up GPU", "nccl", "cuda:0"},
		{"no list of devices", columns + pair.rows() + ending, "", "nccl", ""},
		{"an AMD GPU", strings.ReplaceAll(plain, "Made-up GPU", "AMD Instinct MI300X"), "AMD Instinct MI300X", "rccl", "rocm:0"},
		{"RCCL's banner", strings.Replace(plain, columns, "RCCL version : 2.27.7\n"+columns, 1), "Made-up GPU", "rccl", "rocm:0"},
	} {
		run, err := readText(c.text, "log")
		if err != nil {
			t.Fatal(c.name, err)
		}
		for _, r := range run.Records {
			if r.Details[record.DetailModel] != c.model || r.Impl != c.impl || r.At.Device != c.device {
				t.Errorf("%s: got %q over %s on %s", c.name, r.Details[record.DetailModel], r.Impl, r.At)
			}
		}
	}
}

func TestEachGPUModelGetsItsOwnTable(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, "new", allReduce(180, "a", "a", "b", "b").String())
	write(t, folder, "old", strings.ReplaceAll(allReduce(90, "c", "c", "d", "d").String(), "Made-up", "Older"))
	var text strings.Builder
	if err := render.Text(&text, render.Style{}, render.Input{Suites: registry.Views(), Runs: []record.Run{open(t, folder)}}); err != nil {
		t.Fatal(err)
	}
	for _, title := range []string{"4 ranks on 2 nodes, Made-up GPU", "4 ranks on 2 nodes, Older GPU"} {
		if !strings.Contains(text.String(), title) {
			t.Errorf("no table is titled %q in\n%s", title, &text)
		}
	}
}
