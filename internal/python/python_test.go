package python

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

func makeFolders(t *testing.T, folders ...string) []string {
	for _, folder := range folders {
		if err := os.MkdirAll(folder, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return folders
}

// newVenv makes a real virtual environment with the wheels of both layouts, and returns it and their folders.
func newVenv(t *testing.T) (prefix string, wheels []string) {
	prefix = filepath.Join(t.TempDir(), "my venv")
	if output, err := exec.Command("python3", "-m", "venv", "--without-pip", prefix).CombinedOutput(); err != nil {
		t.Skipf("needs python3: %v: %s", err, output)
	}
	packages, _ := filepath.Glob(prefix + "/lib/python3*/site-packages")
	return prefix, makeFolders(t, packages[0]+"/nvidia/cu13/lib", packages[0]+"/nvidia/nccl/lib")
}

func setOnly(t *testing.T, settings map[string]string) {
	for _, name := range []string{Variable, "VIRTUAL_ENV", "CONDA_PREFIX", "PATH", "PYTHONPATH"} {
		t.Setenv(name, settings[name])
	}
}

func TestLibraryFolders(t *testing.T) {
	venv, wheels := newVenv(t)
	conda := t.TempDir()
	makeFolders(t, conda+"/conda-meta", conda+"/bin")
	os.WriteFile(conda+"/bin/python3", []byte("#!/bin/sh\nexit 1\n"), 0o755)
	module := t.TempDir()
	moduleWheels := makeFolders(t, module+"/nvidia/cublas/lib")

	for name, c := range map[string]struct {
		settings map[string]string
		want     []string
	}{
		"nothing":                {},
		"only the PATH":          {map[string]string{"PATH": "/absent:" + venv + "/bin"}, wheels},
		"only VIRTUAL_ENV":       {map[string]string{"VIRTUAL_ENV": venv}, wheels},
		"the coordinator's":      {map[string]string{Variable: venv + "/bin/python3"}, wheels},
		"one that is not shared": {map[string]string{Variable: "/absent/python3", "PATH": venv + "/bin"}, wheels},
		"PYTHONPATH":             {map[string]string{"PATH": venv + "/bin", "PYTHONPATH": module}, slices.Concat(moduleWheels, wheels)},
		"a venv inside conda": {
			map[string]string{"VIRTUAL_ENV": venv, "CONDA_PREFIX": conda, "PATH": venv + "/bin"},
			slices.Concat(wheels, []string{conda + "/lib"}),
		},
	} {
		t.Run(name, func(t *testing.T) {
			setOnly(t, c.settings)
			if got := LibraryFolders(); !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestTheCurrentFolderIsNeitherRunNorSearched(t *testing.T) {
	venv, wheels := newVenv(t)
	current := t.TempDir()
	t.Chdir(current)
	makeFolders(t, "bin", "conda-meta", "nvidia/nccl/lib")
	for _, program := range []string{"python3", "bin/python3"} {
		os.WriteFile(program, []byte("#!/bin/sh\n: >"+current+"/ran\n"), 0o755)
	}
	os.WriteFile("sitecustomize.py", []byte("open('"+current+"/ran', 'w')"), 0o644)
	setOnly(t, map[string]string{
		Variable: "./python3", "VIRTUAL_ENV": ".", "CONDA_PREFIX": ".", "PYTHONPATH": ".:", "PATH": ":.:bin:" + venv + "/bin",
	})
	if got := LibraryFolders(); !slices.Equal(got, wheels) {
		t.Errorf("got %q", got)
	}
	if _, err := os.Stat("ran"); err == nil {
		t.Error("a file of the current folder ran")
	}
}

func TestAnotherUsersPythonInAPublicFolderIsNotRun(t *testing.T) {
	public := t.TempDir()
	program := filepath.Join(public, "python3")
	os.WriteFile(program, nil, 0o755)
	if os.Chown(program, 4242, 4242) != nil {
		t.Skip("needs root")
	}
	setOnly(t, map[string]string{Variable: program})
	if len(Interpreters()) != 1 {
		t.Error("a colleague's environment is refused")
	}
	os.Chmod(public, 0o777|os.ModeSticky)
	if got := Interpreters(); len(got) != 0 {
		t.Errorf("got %q", got)
	}
}
