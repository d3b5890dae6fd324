package vendorlib

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"ridgeline/internal/device"
)

func expectUnavailable(t *testing.T, err error, mentions ...string) {
	t.Helper()
	var unavailable *device.UnavailableError
	if !errors.As(err, &unavailable) {
		t.Fatalf("got %v, want a *device.UnavailableError", err)
	}
	for _, mention := range mentions {
		if !strings.Contains(err.Error(), mention) {
			t.Errorf("%q does not mention %q", err, mention)
		}
	}
}

func TestMissingLibrary(t *testing.T) {
	missing := source{
		name:     "Nothing",
		variable: "RIDGELINE_NOTHING",
		files:    []string{"libridgeline-nothing.so.0"},
		packages: "libnothing0",
	}
	expectUnavailable(t, missing.open().err, "Nothing is not installed (no libridgeline-nothing.so.0)", "install libnothing0")
}

func TestBadPathDoesNotFallBack(t *testing.T) {
	path := filepath.Join(t.TempDir(), "missing.so")
	t.Setenv("RIDGELINE_OPENBLAS", path)
	t.Setenv("RIDGELINE_FFTW", path)
	_, err := loadOpenBLAS()
	expectUnavailable(t, err, path, "RIDGELINE_OPENBLAS")
	_, err = loadFFTW()
	expectUnavailable(t, err, path, "RIDGELINE_FFTW")
}

func TestWrongLibrary(t *testing.T) {
	fftw := fftwSource.open()
	if fftw.err != nil {
		t.Skip(fftw.err)
	}
	t.Setenv("RIDGELINE_OPENBLAS", fftw.file)
	_, err := loadOpenBLAS()
	expectUnavailable(t, err, "not a usable OpenBLAS")
}
