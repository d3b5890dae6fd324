package cuda

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"ridgeline/internal/device"
)

// A library is one of NVIDIA's, whose functions take integers and pointers and return a status that is 0 for success.
type library struct {
	title string
	// files are tried in turn, on the loader's path.
	files  []string
	remedy string
	// explain, if set, turns a status into words.
	explain func(l *library, status uintptr) string

	once    sync.Once
	handle  uintptr
	err     error
	symbols sync.Map
}

// load returns an *device.Absent where the library is missing or broken.
func (l *library) load() error {
	l.once.Do(func() {
		// The loader keeps its reason for failing with the thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		what := fmt.Sprintf("%s is not installed (no %s)", l.title, strings.Join(l.files, " or "))
		for _, file := range l.files {
			var err error
			if l.handle, err = purego.Dlopen(file, purego.RTLD_NOW|purego.RTLD_LOCAL); err == nil {
				return
			}
			if said := err.Error(); !strings.Contains(said, file+": cannot open") && !strings.Contains(said, "(no such file") {
				what = fmt.Sprintf("%s does not load (%s)", l.title, said)
			}
		}
		l.err = &device.UnavailableError{What: what, Remedy: l.remedy}
	})
	return l.err
}

// value returns whatever the function does.
//
//go:uintptrescapes
func (l *library) value(function string, args ...uintptr) (uintptr, error) {
	address, known := l.symbols.Load(function)
	if !known {
		if err := l.load(); err != nil {
			return 0, err
		}
		found, err := purego.Dlsym(l.handle, function)
		if err != nil {
			return 0, &device.UnavailableError{What: fmt.Sprintf("%s is too old to have %s", l.title, function), Remedy: "upgrade it"}
		}
		address = found
		l.symbols.Store(function, found)
	}
	returned, _, _ := purego.SyscallN(address.(uintptr), args...)
	return returned, nil
}

// A statusError is a call that failed.
type statusError struct {
	function, meaning string
	status            int32
}

func (e *statusError) Error() string {
	return fmt.Sprintf("%s failed with status %d%s", e.function, e.status, e.meaning)
}

//go:uintptrescapes
func (l *library) call(function string, args ...uintptr) error {
	status, err := l.value(function, args...)
	if err != nil {
		return err
	}
	return l.failure(function, int32(status))
}

// failure is nil for a status of 0.
func (l *library) failure(function string, status int32) error {
	if status == 0 {
		return nil
	}
	failure := &statusError{function: function, status: status}
	if l.explain != nil {
		failure.meaning = " (" + l.explain(l, uintptr(status)) + ")"
	}
	return failure
}

// explainWith is for a library with a function from a status to a C string.
func explainWith(function string) func(*library, uintptr) string {
	return func(l *library, status uintptr) string {
		text, _ := l.value(function, status) // a nil string reads as ""
		return unix.BytePtrToString(*(**byte)(unsafe.Pointer(&text)))
	}
}

// version asks one of the math libraries, which all number their properties alike.
func (l *library) version(getProperty string) string {
	var parts [3]int32
	for i := range parts {
		if l.call(getProperty, uintptr(i), uintptr(unsafe.Pointer(&parts[i]))) != nil {
			return l.title
		}
	}
	return fmt.Sprintf("%s %d.%d.%d", l.title, parts[0], parts[1], parts[2])
}

func cString(s string) *byte { return &append([]byte(s), 0)[0] }
