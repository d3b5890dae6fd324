// Package cudatest is how a test finds out whether it has a GPU.
package cudatest

import (
	"os"
	"testing"
)

// RequireVariable, when set, turns a missing GPU or library from a skip into a failure.
const RequireVariable = "RIDGELINE_REQUIRE_GPU"

// SkipWithout ends the test if err says that something it needs is missing.
func SkipWithout(t testing.TB, err error) {
	t.Helper()
	if err != nil && os.Getenv(RequireVariable) != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
}
