// Package cudatest helps tests that need a GPU, or a fake of one of NVIDIA's libraries.
package cudatest

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// RequireVariable is the environment variable that, when set, turns a missing GPU or library from a skip into a failure.
const RequireVariable = "RIDGELINE_REQUIRE_GPU"

// SkipWithout ends the test if err says that something it needs is missing.
func SkipWithout(t testing.TB, err error) {
	t.Helper()
	if err == nil {
		return
	}
	if os.Getenv(RequireVariable) != "" {
		t.Fatal(err)
	}
	t.Skip(err)
}

// CompileLibrary builds C source into a shared library at path, with any more of the compiler's flags.
// It skips the test if there is no C compiler.
func CompileLibrary(t testing.TB, path, source string, flags ...string) {
	t.Helper()
	if _, err := exec.LookPath("cc"); err != nil {
		t.Skip("needs a C compiler")
	}
	compile := exec.Command("cc", append([]string{"-shared", "-fPIC", "-x", "c", "-", "-o", path}, flags...)...)
	compile.Stdin = strings.NewReader(source)
	compile.Stderr = os.Stderr
	if err := compile.Run(); err != nil {
		t.Fatal(err)
	}
}
