// Package deploy holds the image's recipe and the release script.
package deploy

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Each stage becomes a script, so that shellcheck also finds an argument that a stage uses and has not declared.
func TestRunLinesPassShellcheck(t *testing.T) {
	if _, err := exec.LookPath("shellcheck"); err != nil {
		t.Skip("needs shellcheck")
	}
	text, err := os.ReadFile("Dockerfile")
	if err != nil {
		t.Fatal(err)
	}
	for _, stage := range strings.Split(strings.ReplaceAll(string(text), "\\\n", ""), "\nFROM ")[1:] {
		script := "#!/bin/sh\n"
		if strings.HasPrefix(stage, "nvcr.io/nvidia/cuda:") {
			script += "export CUDA_VERSION=1\n"
		}
		for line := range strings.Lines(stage) {
			switch verb, rest, _ := strings.Cut(strings.TrimSpace(line), " "); verb {
			case "ARG":
				script += "export " + rest + "=1\n"
			case "RUN":
				script += rest + "\n"
			case "COPY":
				paths := strings.Fields(rest)
				for _, source := range paths[:len(paths)-1] {
					if _, err := os.Stat(filepath.Join("..", source)); err != nil && !strings.HasPrefix(rest, "--from=") {
						t.Error(err)
					}
				}
			}
		}
		check := exec.Command("shellcheck", "--enable", "check-unassigned-uppercase", "-")
		check.Stdin = strings.NewReader(script)
		if output, err := check.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, output)
		}
	}
}
