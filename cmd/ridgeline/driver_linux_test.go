package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// No test machine has an old or a broken driver, so these are a few lines of C under the driver's name.
func TestAnUnusableDriverIsASentence(t *testing.T) {
	if _, err := exec.LookPath("cc"); err != nil {
		t.Skip("needs a C compiler")
	}
	const current = "int cuDriverGetVersion(int *v) { *v = 12040; return 0; }\n"
	for source, want := range map[string]string{
		"int cuDriverGetVersion(int *v) { *v = 11040; return 0; }": "too old: it runs CUDA 11.4",
		current + "int cuInit(int flags) { return 100; }":          "sees no GPU",
		current + "int cuInit(int flags) { return 803; }":          "does not start: cuInit failed with status 803",
		current + "int cuInit(int flags) { return *(int *)8; }":    "the worker crashed: SIGSEGV",
		"int unrelated;": "too old to have cuDriverGetVersion",
	} {
		folder := t.TempDir()
		compile := exec.Command("cc", "-shared", "-fPIC", "-x", "c", "-", "-o", filepath.Join(folder, "libcuda.so.1"))
		compile.Stdin = strings.NewReader(source)
		compile.Stderr = os.Stderr
		if err := compile.Run(); err != nil {
			t.Fatal(err)
		}
		t.Setenv("LD_LIBRARY_PATH", folder)
		if o := ridgeline(t, "run", "--device", "cuda"); o.code != 3 || strings.Count(o.stderr, "\n") != 1 || !strings.Contains(o.stderr, want) {
			t.Errorf("want exit code 3 and %q; got %d and %q", want, o.code, o.stderr)
		}
	}
}
