package export

import (
	"archive/zip"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"ridgeline/internal/intake"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/render"
)

const ncclLog = `# Collective test starting: all_reduce_perf
#  Rank  0 Group  0 Pid 1 on n1 device  0 [0000:1b:00] GPU
#  Rank  1 Group  0 Pid 2 on n2 device  0 [0000:1b:00] GPU
#       size         count      type   redop    root     time   algbw   busbw  #wrong     time   algbw   busbw  #wrong
     1000000        250000     float     sum      -1   100.00   10.00   10.00       0   100.00   10.00   10.00       0
# Out of bounds values : 0 OK
# Avg bus bandwidth    : 10
`

func writeFile(t *testing.T, name, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(name), 0o777))
	must(t, os.WriteFile(name, []byte(text), 0o666))
}

func writeRecord(t *testing.T, name string, r record.Record) {
	t.Helper()
	line, err := json.Marshal(r)
	must(t, err)
	writeFile(t, name, string(line)+"\n")
}

// bundled writes a zip of the paths and returns its files by name. It fails the test if any of them contains "PRIVATE".
func bundled(t *testing.T, to string, paths ...string) (files map[string]string, leftOut []string) {
	t.Helper()
	runs, err := intake.Open(registry.Importers(), paths...)
	must(t, err)
	var inputs []render.Input
	for _, run := range runs {
		inputs = append(inputs, judged(run))
	}
	out, err := os.Create(to)
	must(t, err)
	leftOut, err = Bundle(out, inputs[0], inputs, paths, registry.Importers())
	must(t, err)
	must(t, out.Close())
	archive, err := zip.OpenReader(to)
	must(t, err)
	defer archive.Close()
	files = map[string]string{}
	for _, file := range archive.File {
		text, err := fs.ReadFile(archive, file.Name)
		must(t, err)
		files[file.Name] = string(text)
		if strings.Contains(string(text), "PRIVATE") {
			t.Errorf("%s is private", file.Name)
		}
	}
	return files, leftOut
}

func wantFiles(t *testing.T, files, want map[string]string) {
	t.Helper()
	for name, text := range want {
		if got, present := files[name]; !present || !strings.Contains(got, text) {
			t.Errorf("%s lacks %q: %.300q", name, text, got)
		}
	}
}

func TestBundleHasTheRunsOwnFilesAndNothingElse(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "notes", "PRIVATE")
	writeRecord(t, "run/records.jsonl", gemm("n7", record.Wrong))
	writeFile(t, "run/run.json", `{"schema": 1, "command": ["ridgeline", "roofline", "--env", "TOKEN=PRIVATE"]}`)
	writeFile(t, "run/report.html", "stale")
	writeFile(t, "run/logs/fabric/a,b/c,d.log", "raw")
	writeFile(t, "run/logs/workers.log", "started")
	for _, name := range []string{
		"password", ".ssh/id_rsa", "logs/id_rsa", "logs/app.log", "logs/fabric/key.log", "logs/fabric/a,b/key", "keys/c,d.log",
	} {
		writeFile(t, "run/"+name, "PRIVATE")
	}
	must(t, os.Symlink("../../../../notes", "run/logs/fabric/a,b/out,side.log"))
	must(t, os.Symlink("../../../password", "run/logs/fabric/a,b/in,side.log"))
	must(t, os.Symlink("../../keys", "run/logs/fabric/linked,folder"))
	must(t, syscall.Mkfifo("run/logs/fabric/a,b/a,pipe.log", 0o666))

	files, leftOut := bundled(t, "run/own.zip", "run")
	wantFiles(t, files, map[string]string{
		"run/report.html": "n7", "run/findings.json": "wrong-result", "run/logs/fabric/a,b/c,d.log": "raw",
		"run/logs/workers.log": "started", "run/run.json": "roofline",
		"run/summary.txt": "Nodes at fault: n7\n\n1. fail (wrong-result): n7 cuda:0: 1 wrong result in ",
	})
	wantFiles(t, files, map[string]string{"run/summary.txt": "reproduce: ridgeline roofline"})
	if _, hasItself := files["run/own.zip"]; hasItself || len(leftOut) != 4 || !strings.Contains(files["run/summary.txt"], leftOut[1]) {
		t.Errorf("left out %q; holds itself: %v", leftOut, hasItself)
	}
	runs, err := intake.Open(registry.Importers(), "run/own.zip")
	must(t, err)
	run := runs[0]
	if run.Records[0].At.Host != "n7" || run.Manifest == nil || !strings.HasPrefix(run.Warnings[0], "run/own.zip did not finish") {
		t.Errorf("the zip opens as %+v", run)
	}
}

func TestBundleHasTheLogsThatWereRead(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "jobs/a/out.log", ncclLog)
	writeFile(t, "jobs/b/out.log", ncclLog)
	writeFile(t, "jobs/c/out.log", strings.Replace(ncclLog, "10.00       0", "10.00       5", 1))
	writeFile(t, "jobs/notes", "PRIVATE")
	writeFile(t, "jobs/d/out.log", "PRIVATE")
	writeFile(t, "jobs/out.json", `{"args": ["all_reduce_perf"], "env": ["TOKEN=PRIVATE"], "nccl_version": 22807}`)
	writeFile(t, "elsewhere", ncclLog+"PRIVATE")
	must(t, os.Symlink("../elsewhere", "jobs/link.log"))
	files, _ := bundled(t, "folder.zip", "jobs")
	wantFiles(t, files, map[string]string{
		"jobs/jobs/a/out.log": ncclLog,
		"jobs/jobs/b/out.log": ncclLog,
		"jobs/report.html":    `href="./jobs/c/out.log"`,
	})
	runs, err := intake.Open(registry.Importers(), "folder.zip", "jobs")
	must(t, err)
	got := written(t, render.JSON, judged(runs[0])).String()
	want := written(t, render.JSON, judged(runs[1])).String()
	if got != want {
		t.Errorf("the zip has\n%s\nand the logs\n%s", got, want)
	}

	files, _ = bundled(t, "loose.zip", "jobs/a/out.log", "jobs/b/out.log", "jobs/d/out.log")
	wantFiles(t, files, map[string]string{"out/jobs/a/out.log": ncclLog, "out/jobs/b/out.log": ncclLog})

	// A journal cannot have a file taken along by naming it.
	r := gemm("n1", record.OK)
	r.Details = map[string]string{record.DetailImportedFrom: "jobs/notes"}
	writeRecord(t, "old.jsonl", r)
	files, _ = bundled(t, "two.zip", "old.jsonl", "jobs/a/out.log")
	wantFiles(t, files, map[string]string{"1-old/records.jsonl": "gemm", "2-out/a/out.log": ncclLog, "2-out/summary.txt": "Verdict: passed"})
	if _, err := intake.Open(registry.Importers(), "two.zip"); err == nil || !strings.Contains(err.Error(), "a zip of 2 runs") {
		t.Error("got", err)
	}
}

func TestBundleOfACutJournalIsIncomplete(t *testing.T) {
	t.Chdir(t.TempDir())
	line, err := json.Marshal(gemm("n1", record.OK))
	must(t, err)
	writeFile(t, "cut.jsonl", string(line)+"\n"+string(line[:20]))
	bundled(t, "cut.zip", "cut.jsonl")
	runs, err := intake.Open(registry.Importers(), "cut.zip")
	must(t, err)
	if verdict := judge.Verdict(runs, registry.Judge().Findings(runs[0])); verdict != record.Incomplete {
		t.Errorf("the zip is %v", verdict)
	}
}
