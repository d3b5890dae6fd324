package simd

import (
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func eachISA(t *testing.T, test func(t *testing.T, isa *ISA)) {
	for _, name := range Names {
		t.Run(name, func(t *testing.T) {
			isa, err := Lookup(name)
			if err != nil {
				t.Skip(err)
			}
			test(t, isa)
		})
	}
}

func eachRoutines(t *testing.T, f32 func(*testing.T, *Routines[float32]), f64 func(*testing.T, *Routines[float64])) {
	eachISA(t, func(t *testing.T, isa *ISA) {
		t.Run("f32", func(t *testing.T) { f32(t, For[float32](isa)) })
		t.Run("f64", func(t *testing.T) { f64(t, For[float64](isa)) })
	})
}

// guarded returns n elements with all bits set, which is NaN in a float. They end at a guard page, so that any access past
// the end faults. The test also fails if the bytes before them change.
func guarded[T any](t *testing.T, n int) []T {
	const sentinels = 256
	page := os.Getpagesize()
	size := n * int(unsafe.Sizeof(*new(T)))
	end := (sentinels + size + page - 1) / page * page
	memory, err := unix.Mmap(-1, 0, end+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err == nil {
		err = unix.Mprotect(memory[end:], unix.PROT_NONE)
	}
	if err != nil {
		t.Fatal(err)
	}
	for i := end - size - sentinels; i < end; i++ {
		memory[i] = 0xff
	}
	t.Cleanup(func() {
		if slices.Min(memory[end-size-sentinels:end-size]) != 0xff {
			t.Errorf("memory before %d elements was written", n)
		}
		unix.Munmap(memory)
	})
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[end-size])), n)
}

// integers returns random integers, so small that every sum of their products is exact, in any order and in f32 or f64.
func integers[T Float](t *testing.T, stream uint64, n int) []T {
	values := guarded[T](t, n)
	random := rand.New(rand.NewPCG(stream, uint64(n)))
	for i := range values {
		values[i] = T(random.IntN(201) - 100)
	}
	return values
}

func expect[T Float](t *testing.T, got []T, want func(i int) float64, format string, args ...any) {
	t.Helper()
	for i, x := range got {
		if float64(x) != want(i) {
			t.Fatalf(format+": element %d is %v, want %v", append(args, i, x, want(i))...)
		}
	}
}

// sum adds term(i) for i from lo to hi.
func sum(lo, hi int, term func(i int) float64) (total float64) {
	for i := lo; i < hi; i++ {
		total += term(i)
	}
	return total
}
