package vendorlib

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// FFTW is the loaded single-precision library.
type FFTW struct {
	version      string
	planning     sync.Mutex // only execution is thread-safe
	setTimeLimit func(seconds float64)
	setThreads   func(int32) // nil without the threads library
	plan         func(rank int32, dims *dimension, batchRank int32, batch *dimension, in, out *complex64, sign int32, flags uint32) uintptr
	execute      func(plan uintptr, in, out *complex64)
	destroy      func(plan uintptr)
}

// dimension is fftw_iodim64.
type dimension struct{ n, inStride, outStride int }

const (
	forward         = -1     // FFTW_FORWARD
	measure         = 0      // FFTW_MEASURE
	preserveInput   = 1 << 4 // FFTW_PRESERVE_INPUT
	planningSeconds = 0.3
)

var fftwSource = source{name: "FFTW", variable: "RIDGELINE_FFTW", files: fftwFiles, packages: fftwPackage}

// LoadFFTW loads the library, once. It fails with a *device.UnavailableError.
var LoadFFTW = sync.OnceValues(loadFFTW)

func loadFFTW() (*FFTW, error) {
	l := fftwSource.open()
	f := &FFTW{version: "FFTW"}
	l.bind(&f.setTimeLimit, "fftwf_set_timelimit")
	l.bind(&f.plan, "fftwf_plan_guru64_dft")
	l.bind(&f.execute, "fftwf_execute_dft")
	l.bind(&f.destroy, "fftwf_destroy_plan")
	if l.err != nil {
		return nil, l.err
	}
	if address, err := purego.Dlsym(l.handle, "fftwf_version"); err == nil {
		f.version = unix.BytePtrToString(*(**byte)(unsafe.Pointer(&address)))
	}

	// Threads are in a library beside it, or built in.
	dir, name := filepath.Split(l.file)
	if handle, err := dlopen(dir + strings.Replace(name, "fftw3f", "fftw3f_threads", 1)); err == nil {
		l.handle = handle
	}
	var start func() int32
	l.bind(&start, "fftwf_init_threads")
	if l.err == nil && start() != 0 {
		l.bind(&f.setThreads, "fftwf_plan_with_nthreads")
	}
	return f, nil
}

// An FFTPlan transforms a batch of one size.
type FFTPlan struct {
	// Variant names the library's version and the vector extensions that it was built for.
	Variant string
	library *FFTW
	handle  uintptr
}

// PlanFFT has FFTW find the fastest way to transform each n points of in. Planning overwrites both arrays.
func PlanFFT(threads, n int, out, in []complex64) (*FFTPlan, error) {
	f, err := LoadFFTW()
	if err != nil {
		return nil, err
	}
	f.planning.Lock()
	defer f.planning.Unlock()
	p := &FFTPlan{Variant: f.version, library: f}
	if f.setThreads != nil {
		f.setThreads(int32(threads))
	} else if threads > 1 {
		p.Variant += fmt.Sprintf(" on 1 of %d threads", threads)
	}
	f.setTimeLimit(planningSeconds)
	transform := &dimension{n: n, inStride: 1, outStride: 1}
	batch := &dimension{n: len(in) / n, inStride: n, outStride: n}
	p.handle = f.plan(1, transform, 1, batch, &in[0], &out[0], forward, measure|preserveInput)
	if p.handle == 0 {
		return nil, fmt.Errorf("FFTW has no plan for %d transforms of %d points", len(in)/n, n)
	}
	return p, nil
}

// Execute runs the plan on arrays that are aligned as the planned ones were. It is safe for concurrent use.
func (p *FFTPlan) Execute(out, in []complex64) { p.library.execute(p.handle, &in[0], &out[0]) }

// Destroy frees the plan. It may be repeated.
func (p *FFTPlan) Destroy() {
	p.library.planning.Lock()
	defer p.library.planning.Unlock()
	if p.handle != 0 {
		p.library.destroy(p.handle)
		p.handle = 0
	}
}
