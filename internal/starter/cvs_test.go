package starter

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/format/cvs"
)

// specialCharacters has the characters that mean something to a shell, to JSON, to YAML or to Kubernetes.
const specialCharacters = `a "b" 'c' \d $(touch e) ${f} $$ ` + "`touch g`" + ` #h; <i> & *j |k é’ {{l}} \`

type generator interface {
	File(path string) (File, error)
}

// write generates a file in a temporary folder. It returns the path, and the next steps that the user would be shown.
func write(t *testing.T, g generator) (path, next string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "file")
	file, err := g.File(path)
	if err == nil {
		err = os.WriteFile(path, file.Text, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range file.Next {
		next += strings.Join(step.Lines, "\n") + "\n"
	}
	return path, next
}

func TestClusterIsReadBack(t *testing.T) {
	path, _ := write(t, Cluster{
		Hosts: []string{"me@gpu09,gpu[08-10]", "fe80::1"},
		User:  "admin", KeyFile: "/" + specialCharacters, Image: "example.com/r:1",
	})
	c, err := cvs.ReadCluster(path)
	if err != nil || c.Warnings != nil || !slices.Equal(c.Hosts, []string{"me@gpu09", "gpu08", "gpu10", "fe80::1"}) ||
		c.Head != "me@gpu09" || c.User != "admin" || c.KeyFile != "/"+specialCharacters || c.Container.Image != "example.com/r:1" {
		t.Errorf("%+v, %v", c, err)
	}
	path, _ = write(t, Cluster{})
	if c, err = cvs.ReadCluster(path); err != nil || c.Warnings != nil || len(c.Hosts) != 1 || c.User+c.KeyFile != "" || c.Container != nil {
		t.Errorf("%+v, %v", c, err)
	}
}

func TestConfigIsReadBack(t *testing.T) {
	const folder = `/a "b" \c <d> é`
	for thresholds, rate := range []float64{0, 720.5} {
		path, _ := write(t, Config{InstallDir: folder, MinGbit: rate})
		c, err := cvs.ReadConfig(path, cvs.Cluster{}, "")
		if err != nil || c.Warnings != nil || c.InstallDir != folder || !c.Verify || len(c.Thresholds) != thresholds {
			t.Errorf("%+v, %v", c, err)
		}
	}
}
