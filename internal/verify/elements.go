// Package verify compares what a device computed with float64 references, element by element and in constant memory.
package verify

import (
	"fmt"
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"ridgeline/internal/device"
)

// Chunk is a good number of elements to handle at once: enough to hide a copy's latency, and few enough to stay in cache.
const Chunk = 1 << 16

// An Outcome is the result of checking one output.
type Outcome struct {
	// RelError is ‖got − want‖ / ‖want‖. It is for information: one norm would hide one bad element.
	RelError float64
	// Bad is the first element out of tolerance, or nil.
	Bad *Mismatch
}

// A Mismatch is a wrong element.
type Mismatch struct {
	Index                int64
	Got, Want, Tolerance float64
	// SumOf, if set, means that the values are sums, and describes the elements from Index on that were summed.
	SumOf string
	// Overall, if set, describes an error of the whole output, in place of the other fields.
	Overall string
}

func (m *Mismatch) String() string {
	if m.Overall != "" {
		return m.Overall
	}
	what := "element"
	if m.SumOf != "" {
		what = "the sum of " + m.SumOf + " from element"
	}
	return fmt.Sprintf("%s %d: got %v, want %v ± %.2g", what, m.Index, m.Got, m.Want, m.Tolerance)
}

// An Output yields computed values from an offset on. It is called concurrently.
type Output func(dst []float64, offset int64) error

// A Reference yields the right values from an offset on, and how far each may be off.
type Reference func(want, tolerance []float64, offset int64) error

var rawChunks = sync.Pool{New: func() any { return new([]byte) }}

// Values reads a buffer as an Output.
func Values(b device.Buffer) Output {
	return func(dst []float64, offset int64) error {
		raw := rawChunks.Get().(*[]byte)
		defer rawChunks.Put(raw)
		size := len(dst) * int(b.DType().Size())
		if len(*raw) < size {
			*raw = device.Bytes(make([]float64, (size+7)/8))
		}
		if err := b.Read(offset, (*raw)[:size]); err != nil {
			return err
		}
		b.DType().Decode(dst, (*raw)[:size])
		return nil
	}
}

// Buffers checks whole buffers of one length, as Elements does.
func Buffers(buffers []device.Buffer, chunk int64, newReference func() Reference) ([]Outcome, error) {
	outputs := make([]Output, len(buffers))
	for i, b := range buffers {
		outputs[i] = Values(b)
	}
	return Elements(outputs, buffers[0].Len(), chunk, newReference)
}

// Totals folds each buffer's elements with add, and checks that the result is exactly want. It is for per-thread counts and checksums.
func Totals(buffers []device.Buffer, want float64, add func(sum, element float64) float64) ([]Outcome, error) {
	outcomes := make([]Outcome, len(buffers))
	for i, b := range buffers {
		elements := make([]float64, b.Len())
		if err := Values(b)(elements, 0); err != nil {
			return nil, err
		}
		var got float64
		for _, element := range elements {
			got = add(got, element)
		}
		if got != want {
			outcomes[i].Bad = &Mismatch{Got: got, Want: want, SumOf: "the threads' tallies"}
		}
	}
	return outcomes, nil
}

// Elements checks the first n elements of each output, on all cores, computing the reference once for all of them.
// Each goroutine gets a Reference of its own, and asks it for offsets that are multiples of chunk.
func Elements(outputs []Output, n, chunk int64, newReference func() Reference) ([]Outcome, error) {
	var (
		group  errgroup.Group
		next   atomic.Int64
		mu     sync.Mutex
		totals = make([]errorSum, len(outputs))
	)
	// With more goroutines, the copies from the device are the limit. Huge chunks get fewer, to bound the memory.
	const maxGoroutines, maxElementsAtOnce = 32, 1 << 23
	goroutines := min(int64(runtime.GOMAXPROCS(0)), maxGoroutines, max(1, maxElementsAtOnce/chunk), (n+chunk-1)/chunk)
	for range goroutines {
		group.Go(func() error {
			reference := newReference()
			most := min(chunk, n)
			want := make([]float64, most)
			tolerance := make([]float64, most)
			got := make([]float64, most)
			for {
				offset := next.Add(chunk) - chunk
				if offset >= n {
					return nil
				}
				count := min(chunk, n-offset)
				if err := reference(want[:count], tolerance[:count], offset); err != nil {
					return err
				}
				for i, output := range outputs {
					if err := output(got[:count], offset); err != nil {
						return err
					}
					part := compare(got[:count], want, tolerance, offset)
					mu.Lock()
					totals[i].add(part)
					mu.Unlock()
				}
			}
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	outcomes := make([]Outcome, len(outputs))
	for i, t := range totals {
		outcomes[i].Bad = t.bad
		outcomes[i].RelError = relativeError(t.errorSquares, t.wantSquares)
	}
	return outcomes, nil
}

// relativeError is an error's norm over the reference's, given their squares. It is 0 for an exact result, even of zeros.
func relativeError(errorSquares, wantSquares float64) float64 {
	if errorSquares == 0 {
		return 0
	}
	return math.Sqrt(errorSquares / wantSquares)
}

// An errorSum accumulates the comparison of one output.
type errorSum struct {
	errorSquares, wantSquares float64
	bad                       *Mismatch
}

func compare(got, want, tolerance []float64, offset int64) errorSum {
	var errorSquares, wantSquares float64
	want = want[:len(got)]
	tolerance = tolerance[:len(got)]
	for i, g := range got {
		difference := g - want[i]
		// Negated, so that a NaN fails.
		if !(math.Abs(difference) <= tolerance[i]) {
			return errorSum{bad: &Mismatch{Index: offset + int64(i), Got: g, Want: want[i], Tolerance: tolerance[i]}}
		}
		errorSquares += difference * difference
		wantSquares += want[i] * want[i]
	}
	return errorSum{errorSquares: errorSquares, wantSquares: wantSquares}
}

func (t *errorSum) add(part errorSum) {
	t.errorSquares += part.errorSquares
	t.wantSquares += part.wantSquares
	if part.bad != nil && (t.bad == nil || part.bad.Index < t.bad.Index) {
		t.bad = part.bad
	}
}
