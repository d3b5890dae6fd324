// Package dynlib calls NVIDIA's shared libraries without cgo. The packages beside it give each library's functions their types.
package dynlib

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"ridgeline/internal/device"
)

// ToolkitRemedy is the Remedy of every library that comes with the CUDA toolkit.
const ToolkitRemedy = "install the CUDA toolkit's libraries, or add their folder to LD_LIBRARY_PATH"

// A Library is a shared library whose functions take integers and pointers, and return a status that is 0 for success.
// It is loaded at its first call, and each symbol is looked up at its own first call, so an old library serves what it has.
type Library struct {
	// Title names the library in errors.
	Title string
	// Files are tried in turn, on the loader's path.
	Files []string
	// Remedy says how to install the library.
	Remedy string
	// StatusText, if set, returns the message for a status.
	StatusText func(l *Library, status int32) string

	once    sync.Once
	handle  uintptr
	loadErr error
	symbols sync.Map
}

// Load loads the library, once. It returns a *device.UnavailableError if the library is missing or broken.
func (l *Library) Load() error {
	l.once.Do(func() { l.loadErr = l.open() })
	return l.loadErr
}

func (l *Library) open() error {
	// dlerror's message belongs to the thread that called dlopen.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	what := fmt.Sprintf("%s is not installed (no %s)", l.Title, strings.Join(l.Files, " or "))
	for _, file := range l.Files {
		handle, err := purego.Dlopen(file, purego.RTLD_NOW|purego.RTLD_LOCAL)
		if err == nil {
			l.handle = handle
			return nil
		}
		message := err.Error()
		notFound := strings.Contains(message, file+": cannot open") || strings.Contains(message, "(no such file")
		if !notFound {
			what = fmt.Sprintf("%s does not load (%s)", l.Title, message)
		}
	}
	return &device.UnavailableError{What: what, Remedy: l.Remedy}
}

// Symbol returns a function's address. It returns a *device.UnavailableError if the library or the function is missing.
func (l *Library) Symbol(function string) (uintptr, error) {
	if address, known := l.symbols.Load(function); known {
		return address.(uintptr), nil
	}
	if err := l.Load(); err != nil {
		return 0, err
	}
	address, err := purego.Dlsym(l.handle, function)
	if err != nil {
		return 0, &device.UnavailableError{What: fmt.Sprintf("%s is too old to have %s", l.Title, function), Remedy: "upgrade it"}
	}
	l.symbols.Store(function, address)
	return address, nil
}

// Call calls a function that returns a status, and returns a *StatusError unless that is 0.
//
// A pointer to Go memory must be converted in the call's own argument list, as uintptr(unsafe.Pointer(p)).
// Only then does the compiler keep the memory alive, and in one place, until the call returns.
//
//go:uintptrescapes
func (l *Library) Call(function string, args ...uintptr) error {
	status, err := l.CallValue(function, args...)
	if err != nil {
		return err
	}
	return l.Check(function, int32(status))
}

// CallValue is Call for a function that returns something other than a status.
//
//go:uintptrescapes
func (l *Library) CallValue(function string, args ...uintptr) (uintptr, error) {
	address, err := l.Symbol(function)
	if err != nil {
		return 0, err
	}
	value, _, _ := purego.SyscallN(address, args...)
	return value, nil
}

// CallString calls a function from an integer to a C string. It returns "" if there is no such function or no string.
func (l *Library) CallString(function string, arg int32) string {
	text, _ := l.CallValue(function, uintptr(arg))
	return unix.BytePtrToString(*(**byte)(unsafe.Pointer(&text)))
}

// Check returns nil for a status of 0, and a *StatusError for any other.
func (l *Library) Check(function string, status int32) error {
	if status == 0 {
		return nil
	}
	err := &StatusError{function: function, status: status}
	if l.StatusText != nil {
		err.detail = " (" + l.StatusText(l, status) + ")"
	}
	return err
}

// ToolkitVersion returns the title and version of a library of the CUDA toolkit, such as "cuBLAS 12.9.1", or else its title alone.
// getProperty names its function that takes a libraryPropertyType.
func (l *Library) ToolkitVersion(getProperty string) string {
	var parts [3]int32 // MAJOR_VERSION, MINOR_VERSION and PATCH_LEVEL
	for property := range parts {
		if l.Call(getProperty, uintptr(property), uintptr(unsafe.Pointer(&parts[property]))) != nil {
			return l.Title
		}
	}
	return fmt.Sprintf("%s %d.%d.%d", l.Title, parts[0], parts[1], parts[2])
}

// A StatusError reports a call that returned a status other than 0.
type StatusError struct {
	function string
	status   int32
	detail   string
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%s failed with status %d%s", e.function, e.status, e.detail)
}

// HasStatus reports whether err is, or wraps, a *StatusError with that status.
func HasStatus(err error, status int32) bool {
	failure, ok := errors.AsType[*StatusError](err)
	return ok && failure.status == status
}

// CString returns a copy of s that ends in a NUL.
func CString(s string) *byte {
	text := make([]byte, len(s)+1)
	copy(text, s)
	return &text[0]
}
