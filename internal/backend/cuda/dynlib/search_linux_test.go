package dynlib

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ridgeline/internal/backend/cuda/cudatest"
)

// compileInto builds libNAME.so in a folder. Its function NAME returns the value of a C expression.
func compileInto(t *testing.T, folder, name, expression string, flags ...string) {
	file := "lib" + name + ".so"
	source := fmt.Sprintf("long jit(), lt(), gone(); long %s() { return %s; }", name, expression)
	cudatest.CompileLibrary(t, filepath.Join(folder, file), source, append(flags, "-Wl,-soname,"+file)...)
}

func setPythonFolders(t *testing.T, folders ...string) {
	original := pythonFolders
	pythonFolders = func() []string { return folders }
	t.Cleanup(func() { pythonFolders = original })
}

func TestAWheelGetsItsDependenciesFromWheels(t *testing.T) {
	otherWheel, ownWheel, current := t.TempDir(), t.TempDir(), t.TempDir()
	// An empty entry of a RUNPATH, as some of NVIDIA's wheels have, is the current folder.
	const runPath = "-Wl,--enable-new-dtags,-rpath,:$ORIGIN"
	compileInto(t, otherWheel, "jit", "1")
	compileInto(t, otherWheel, "lt", "-1")
	compileInto(t, ownWheel, "lt", "10 + jit()", runPath, "-L"+otherWheel, "-ljit")
	compileInto(t, ownWheel, "blas", "100 + lt()", runPath, "-L"+ownWheel, "-llt")
	compileInto(t, current, "jit", "-1")
	compileInto(t, current, "lt", "-1")
	t.Chdir(current)
	setPythonFolders(t, otherWheel, ownWheel)

	l := &Library{Files: []string{"libblas.so"}, InPython: true}
	if value, err := l.CallValue("blas"); value != 111 {
		t.Errorf("got %d: %v", value, err)
	}
	if path, err := l.Path("blas"); path != filepath.Join(ownWheel, "libblas.so") {
		t.Errorf("loaded %q: %v", path, err)
	}
}

func TestAWheelThatLacksADependencyNamesIt(t *testing.T) {
	wheel := t.TempDir()
	compileInto(t, wheel, "gone", "1")
	compileInto(t, wheel, "sparse", "gone()", "-L"+wheel, "-lgone")
	os.Remove(filepath.Join(wheel, "libgone.so"))
	setPythonFolders(t, wheel)

	err := (&Library{Title: "sparse", Files: []string{"libsparse.so"}, InPython: true}).Load()
	if err == nil || !strings.Contains(err.Error(), "sparse does not load (libgone.so") {
		t.Errorf("got %v", err)
	}
}

func TestPythonComesLast(t *testing.T) {
	wheel, system := t.TempDir(), t.TempDir()
	compileInto(t, wheel, "fft", "1")
	compileInto(t, system, "fft", "2")
	setPythonFolders(t, wheel)

	t.Setenv("FFT_PATH", "/absent/libfft.so")
	err := (&Library{Title: "fft", Files: []string{"libfft.so"}, InPython: true, PathVariable: "FFT_PATH"}).Load()
	if err == nil || !strings.Contains(err.Error(), "fft is not installed (no /absent/libfft.so)") {
		t.Errorf("with a variable: %v", err)
	}
	if (&Library{Files: []string{"libfft.so"}}).Load() == nil {
		t.Error("a library that is not InPython was found there")
	}
	l := &Library{Files: []string{"libfft.so", filepath.Join(system, "libfft.so")}, InPython: true}
	if value, err := l.CallValue("fft"); value != 2 {
		t.Errorf("got %d: %v", value, err)
	}
}
