// Package nccl is the part of NCCL that Ridgeline uses. Names follow nccl.h.
// NCCL keeps state with the calling thread, so callers lock their goroutine to one.
package nccl

import (
	"cmp"
	"strings"
	"unsafe"

	"ridgeline/internal/backend/cuda/dynlib"
)

// PathVariable is the environment variable that names a library to load in place of the loader's choice.
const PathVariable = "RIDGELINE_NCCL"

var library = &dynlib.Library{
	Title:        "NCCL",
	Files:        []string{"libnccl.so.2"},
	PathVariable: PathVariable,
	InPython:     true,
	Remedy:       "install libnccl2, activate a Python environment that has PyTorch, or set " + PathVariable + " to a copy",
	StatusText:   statusText,
}

// statusText adds the library's last warning, which names the cause where the status only gives its kind.
func statusText(l *dynlib.Library, status int32) string {
	kind, _, _ := strings.Cut(l.CallString("ncclGetErrorString", status), " (run with")
	if warning := l.CallString("ncclGetLastError", 0); warning != "" {
		return kind + ": " + warning
	}
	return kind
}

// Load returns a *device.UnavailableError if NCCL is missing or broken.
func Load() error { return library.Load() }

// GetVersion returns 10000 × major + 100 × minor + patch.
func GetVersion() (int, error) {
	var code int32
	err := library.Call("ncclGetVersion", uintptr(unsafe.Pointer(&code)))
	if code < 10000 { // up to 2.8, the major version counted thousands
		code = code/1000*10000 + code%1000
	}
	return int(code), err
}

// Path loads the library, and returns its file.
func Path() (string, error) { return library.Path("ncclGetVersion") }

// Group runs calls between ncclGroupStart and ncclGroupEnd, and returns the first error.
func Group(calls func() error) error {
	if err := library.Call("ncclGroupStart"); err != nil {
		return err
	}
	err := calls()
	return cmp.Or(err, library.Call("ncclGroupEnd"))
}
