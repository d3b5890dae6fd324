package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"
)

const secret = "hunter2"

// holdsNoSecret searches every file, and every file in an archive.
func holdsNoSecret(t *testing.T, files fs.FS) {
	t.Helper()
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, path)
		if bytes.Contains(content, []byte(secret)) {
			t.Error("the secret is in", path)
		}
		if archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content))); err == nil {
			holdsNoSecret(t, archive)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// showsNoSecret searches the run's folder, and all that report makes of it.
func showsNoSecret(t *testing.T, run string) {
	t.Helper()
	for _, format := range strings.Fields("table csv junit prometheus drain xlsx zip") {
		output, _ := exec.Command("ridgeline", "report", run, "--format", format, "--out", "exports/"+format).CombinedOutput()
		if bytes.Contains(output, []byte(secret)) {
			t.Errorf("the secret is in\n%s", output)
		}
	}
	holdsNoSecret(t, os.DirFS("exports"))
}

func TestNoSecretIsStoredAndARetestAsksForItAgain(t *testing.T) {
	localFleet(t)
	t.Setenv("DOWN", "n2")
	os.WriteFile("cluster.json", []byte(`{"env_vars": {"A": "hunter2"}, "node_dict": {"n1": {}, "n2": {}}}`), 0o600)
	expectExit(t, 1, "--env HF_TOKEN --env NCCL_KEY --env NCCL_DEBUG=WARN",
		"--env HF_TOKEN=hunter2 run --env=NCCL_KEY=hunter2 --env NCCL_DEBUG=WARN "+
			"--verbose --quick --device cpu --suite grouped-gemm --cluster cluster.json --out first")
	holdsNoSecret(t, os.DirFS("first"))
	showsNoSecret(t, "first")

	t.Setenv("DOWN", "n0")
	expectExit(t, 2, "add --env HF_TOKEN=VALUE --env NCCL_KEY=VALUE", "run --resume first")
	t.Setenv("NCCL_KEY", secret)
	expectExit(t, 2, "add --env HF_TOKEN=VALUE\n", "run --retest first")
	expectExit(t, 0, "passed", "run --retest first --env HF_TOKEN=hunter2 --out second")
	holdsNoSecret(t, os.DirFS("second"))
	if manifest, _ := os.ReadFile("second/run.json"); !bytes.Contains(manifest, []byte("NCCL_DEBUG=WARN")) {
		t.Errorf("the retest lost a setting:\n%s", manifest)
	}
}

func TestAKubernetesJobKeepsUnknownVariablesInItsSecret(t *testing.T) {
	args := strings.Fields("init kubernetes --out - --env HF_TOKEN=hunter2 --env NCCL_DEBUG=WARN")
	text, err := exec.Command("ridgeline", args...).Output()
	secrets, job, _ := strings.Cut(string(text), "---")
	if err != nil || !strings.Contains(secrets, `env-HF_TOKEN: "hunter2"`) || strings.Contains(job, secret) ||
		!strings.Contains(job, "key: env-HF_TOKEN") || !strings.Contains(job, `"WARN"`) {
		t.Errorf("%v\n%s", err, text)
	}
}

func TestAnOlderRunsSecretIsNotPassedOn(t *testing.T) {
	journal, _ := os.ReadFile("../../internal/record/testdata/schema1/fabric/records.jsonl")
	manifest, _ := os.ReadFile("../../internal/record/testdata/schema1/fabric/run.json")
	edited := bytes.Replace(manifest, []byte(`"ridgeline",`), []byte(`"ridgeline", "--env", "A=hunter2", "--env=B=hunter2",`), 1)
	t.Chdir(t.TempDir())
	os.Mkdir("old", 0o777)
	os.WriteFile("old/records.jsonl", journal, 0o666)
	os.WriteFile("old/run.json", edited, 0o666)
	expectExit(t, 1, "--env A --env B", "report old --out exports/page")
	showsNoSecret(t, "old")
	expectExit(t, 2, "add --env A=VALUE --env B=VALUE", "fabric --retest old")
}
