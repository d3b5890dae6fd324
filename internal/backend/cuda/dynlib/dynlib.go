// Package dynlib calls NVIDIA's shared libraries without cgo. The packages beside it give each library's functions their types.
package dynlib

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"ridgeline/internal/device"
)

// ToolkitRemedy is the Remedy of every library that comes with the CUDA toolkit.
const ToolkitRemedy = "activate a Python environment that has PyTorch, or add the CUDA toolkit's libraries to LD_LIBRARY_PATH"

const openMode = purego.RTLD_NOW | purego.RTLD_LOCAL

// A Library is a shared library whose functions take integers and pointers, and return a status that is 0 for success.
// It is loaded at its first call, and each symbol is looked up at its own first call, so an old library serves what it has.
type Library struct {
	// Title names the library in errors.
	Title string
	// Files are tried in turn, on the loader's path.
	Files []string
	// InPython has Files looked for in the user's Python environment too, after the loader's path.
	InPython bool
	// PathVariable is an environment variable. If it is set, the file that it names is the only one tried.
	PathVariable string
	// Remedy says how to install the library.
	Remedy string
	// StatusText, if set, returns the message for a status.
	StatusText func(l *Library, status int32) string

	once    sync.Once
	loadErr error
	// loaded is the file that takes the calls. Start may replace it, until started is set.
	loaded   atomic.Pointer[loadedFile]
	starting sync.Mutex
	started  bool
}

// A loadedFile is one of a library's files, and the symbols that have been found in it.
type loadedFile struct {
	handle  uintptr
	symbols sync.Map
}

// Load loads the library, once. It returns a *device.UnavailableError if the library is missing or broken.
func (l *Library) Load() error {
	l.once.Do(func() { l.loadErr = l.openFirst() })
	return l.loadErr
}

func (l *Library) openFirst() error {
	wanted := cmp.Or(os.Getenv(l.PathVariable), strings.Join(l.Files, " or "))
	what := fmt.Sprintf("%s is not installed (no %s)", l.Title, wanted)
	for file, folders := range l.candidates() {
		err := l.open(file, folders)
		if err == nil {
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

// open loads a file, which then takes the calls. If there are folders, its dependencies are looked for in them first.
func (l *Library) open(file string, folders []string) error {
	// dlerror's message belongs to the thread that called dlopen.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if len(folders) > 0 {
		loadDependencies(file, folders, map[string]bool{})
	}
	handle, err := purego.Dlopen(file, openMode)
	if err == nil {
		l.loaded.Store(&loadedFile{handle: handle})
	}
	return err
}

// Start calls create, which makes a handle of the library. Until one has been made, it tries each file that loads:
// a library of CUDA 13 loads under a driver for CUDA 12, and then cannot start.
func (l *Library) Start(create func() error) error {
	if err := l.Load(); err != nil {
		return err
	}
	l.starting.Lock()
	defer l.starting.Unlock()
	if l.started {
		return create()
	}
	var failures []string
	for file, folders := range l.candidates() {
		if l.open(file, folders) != nil {
			continue
		}
		err := create()
		if err == nil {
			l.started = true
			return nil
		}
		failures = append(failures, fmt.Sprintf("%s: %v", file, err))
	}
	return fmt.Errorf("%s does not start (%s); it may be newer than the driver", l.Title, strings.Join(failures, "; "))
}

// Symbol returns a function's address. It returns a *device.UnavailableError if the library or the function is missing.
func (l *Library) Symbol(function string) (uintptr, error) {
	if err := l.Load(); err != nil {
		return 0, err
	}
	file := l.loaded.Load()
	if address, known := file.symbols.Load(function); known {
		return address.(uintptr), nil
	}
	address, err := purego.Dlsym(file.handle, function)
	if err != nil {
		return 0, &device.UnavailableError{What: fmt.Sprintf("%s is too old to have %s", l.Title, function), Remedy: "upgrade it"}
	}
	file.symbols.Store(function, address)
	return address, nil
}

// Path returns the file that holds one of the library's functions. It fails as Symbol does.
func (l *Library) Path(function string) (string, error) {
	address, err := l.Symbol(function)
	if err != nil {
		return "", err
	}
	dladdr, err := purego.Dlsym(purego.RTLD_DEFAULT, "dladdr")
	if err != nil {
		return "", err
	}
	var info struct { // Dl_info
		path *byte
		_    [3]uintptr
	}
	purego.SyscallN(dladdr, address, uintptr(unsafe.Pointer(&info)))
	return unix.BytePtrToString(info.path), nil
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
