// Package vendorlib calls OpenBLAS and FFTW, the libraries that the CPU's kernels are measured against.
//
// Each loads on first use and stays loaded. Arrays must lie outside the Go heap.
package vendorlib

import (
	"fmt"
	"os"
	"runtime"

	"github.com/ebitengine/purego"

	"ridgeline/internal/device"
)

// A source describes where a library may be found, and how to install it.
type source struct {
	name     string
	variable string // names its file, overriding the search
	files    []string
	packages string
}

// A library is an opened shared object. It keeps the first error from loading it or looking up its functions.
type library struct {
	source
	file   string
	handle uintptr
	err    error
}

func (s source) open() *library {
	if file := os.Getenv(s.variable); file != "" {
		handle, err := dlopen(file)
		if err != nil {
			err = &device.UnavailableError{
				What:   fmt.Sprintf("%s does not load (%v)", s.name, err),
				Remedy: "correct or unset " + s.variable,
			}
		}
		return &library{source: s, file: file, handle: handle, err: err}
	}
	for _, file := range s.files {
		if handle, err := dlopen(file); err == nil {
			return &library{source: s, file: file, handle: handle, err: nil}
		}
	}
	what := fmt.Sprintf("%s is not installed (no %s)", s.name, s.files[0])
	return &library{source: s, err: &device.UnavailableError{What: what, Remedy: s.remedy()}}
}

func (s source) remedy() string {
	return fmt.Sprintf("install %s, or set %s to its path", s.packages, s.variable)
}

func dlopen(file string) (uintptr, error) {
	// The loader keeps its reason for failing with the thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return purego.Dlopen(file, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

// bind points a Go function variable at a symbol.
func (l *library) bind(function any, symbol string) {
	if l.err != nil {
		return
	}
	address, err := purego.Dlsym(l.handle, symbol)
	if err != nil {
		l.err = &device.UnavailableError{What: fmt.Sprintf("%s is not a usable %s (no %s)", l.file, l.name, symbol), Remedy: l.remedy()}
		return
	}
	purego.RegisterFunc(function, address)
}
