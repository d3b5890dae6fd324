package vendorlib

import (
	"fmt"
	"math"
	"runtime"
	"strings"
	"sync"
	"unsafe"

	"ridgeline/internal/device"
)

// OpenBLAS is the loaded library.
type OpenBLAS struct {
	version, kernel string
	setThreads      func(int32)
	getThreads      func() int32
	f32             blas[float32]
	f64             blas[float64]
}

type blas[T float32 | float64] struct {
	gemv func(order, transpose, m, n int32, alpha T, a *T, lda int32, x *T, incX int32, beta T, y *T, incY int32)
	gemm func(order, transposeA, transposeB, m, n, k int32, alpha T, a *T, lda int32, b *T, ldb int32, beta T, c *T, ldc int32)
}

// CBLAS's enumerations.
const (
	rowMajor = 101
	noTrans  = 111
	trans    = 112
)

var openBLASSource = source{name: "OpenBLAS", variable: "RIDGELINE_OPENBLAS", files: openBLASFiles, packages: openBLASPackage}

// LoadOpenBLAS loads the library, once. It fails with a *device.UnavailableError.
// Loading starts the library's threads, which take the caller's affinity.
var LoadOpenBLAS = sync.OnceValues(loadOpenBLAS)

func loadOpenBLAS() (*OpenBLAS, error) {
	l := openBLASSource.open()
	b := new(OpenBLAS)
	var config, core func() string
	l.bind(&config, "openblas_get_config")
	l.bind(&core, "openblas_get_corename")
	l.bind(&b.setThreads, "openblas_set_num_threads")
	l.bind(&b.getThreads, "openblas_get_num_threads")
	l.bind(&b.f32.gemv, "cblas_sgemv")
	l.bind(&b.f32.gemm, "cblas_sgemm")
	l.bind(&b.f64.gemv, "cblas_dgemv")
	l.bind(&b.f64.gemm, "cblas_dgemm")
	if l.err != nil {
		return nil, l.err
	}
	// The configuration starts "OpenBLAS 0.3.21 ".
	words := strings.Fields(config())
	b.version = strings.Join(words[:min(2, len(words))], " ")
	b.kernel = core()
	return b, nil
}

// GEMV returns a call that sets y to a·x, and the name of what will run.
func GEMV[T float32 | float64](threads, m, n int, y, a, x []T) (call func(), variant string, err error) {
	return prepare(threads, max(m, n), func(b *blas[T]) {
		if n == 0 {
			clear(y) // BLAS returns without touching it
			return
		}
		b.gemv(rowMajor, noTrans, int32(m), int32(n), 1, unsafe.SliceData(a), int32(n), &x[0], 1, 0, unsafe.SliceData(y), 1)
	})
}

// GEMM returns a call that sets c to a·bᵀ, and the name of what will run. No dimension may be 0.
func GEMM[T float32 | float64](threads, m, n, k int, c, a, b []T) (call func(), variant string, err error) {
	return prepare(threads, max(m, n, k), func(lib *blas[T]) {
		lib.gemm(rowMajor, noTrans, trans, int32(m), int32(n), int32(k), 1, &a[0], int32(k), &b[0], int32(k), 0, &c[0], int32(n))
	})
}

func prepare[T float32 | float64](threads, longestSide int, work func(*blas[T])) (call func(), variant string, err error) {
	b, err := LoadOpenBLAS()
	if err != nil {
		return nil, "", err
	}
	if longestSide > math.MaxInt32 {
		return nil, "", device.Unsupportedf("OpenBLAS takes no side longer than %d", math.MaxInt32)
	}
	routines, ok := any(&b.f32).(*blas[T])
	if !ok {
		routines = any(&b.f64).(*blas[T])
	}
	b.setThreads(int32(threads))
	variant = b.version + " " + b.kernel
	if granted := int(b.getThreads()); granted != threads {
		variant += fmt.Sprintf(" on %d of %d threads", granted, threads)
	}
	return func() {
		// The count is the process's, or in an OpenMP build the calling thread's, so it is set for each call.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		b.setThreads(int32(threads))
		work(routines)
	}, variant, nil
}
