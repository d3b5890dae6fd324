package peer

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"ridgeline/internal/device"
)

func expectAbsent(t *testing.T, err error, mentions ...string) {
	t.Helper()
	var absent *device.UnavailableError
	if !errors.As(err, &absent) {
		t.Fatalf("got %v, want an *op.Absent", err)
	}
	for _, mention := range mentions {
		if !strings.Contains(err.Error(), mention) {
			t.Errorf("%q does not mention %q", err, mention)
		}
	}
}

func TestMissingLibrary(t *testing.T) {
	missing := source{"Nothing", "RIDGELINE_NOTHING", []string{"libridgeline-nothing.so.0"}, "libnothing0"}
	expectAbsent(t, missing.open().err, "Nothing is not installed (no libridgeline-nothing.so.0)", "install libnothing0")
}

func TestBadPathDoesNotFallBack(t *testing.T) {
	path := filepath.Join(t.TempDir(), "missing.so")
	t.Setenv("RIDGELINE_OPENBLAS", path)
	t.Setenv("RIDGELINE_FFTW", path)
	_, err := loadOpenBLAS()
	expectAbsent(t, err, path, "RIDGELINE_OPENBLAS")
	_, err = loadFFTW()
	expectAbsent(t, err, path, "RIDGELINE_FFTW")
}

func TestWrongLibrary(t *testing.T) {
	fftw := fftwSource.open()
	if fftw.err != nil {
		t.Skip(fftw.err)
	}
	t.Setenv("RIDGELINE_OPENBLAS", fftw.file)
	_, err := loadOpenBLAS()
	expectAbsent(t, err, "not a usable OpenBLAS")
}
