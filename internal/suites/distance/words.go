package distance

import (
	"math"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"ridgeline/internal/device"
	"ridgeline/internal/verify"
)

// This file makes the 32-bit words that the suite's buffers hold, and checks what a read or a copy did with them.

const wordBytes = 4

// inChunks calls work on all cores, for each chunk of [0, n). Each core has verify.Chunk words of scratch, zeroed at first.
func inChunks(n, chunk int64, work func(first, count int64, scratch []uint32) error) error {
	var group errgroup.Group
	var next atomic.Int64
	for range min(int64(runtime.GOMAXPROCS(0)), 32, (n+chunk-1)/chunk) {
		group.Go(func() error {
			scratch := make([]uint32, verify.Chunk)
			for first := next.Add(chunk) - chunk; first < n; first = next.Add(chunk) - chunk {
				if err := work(first, min(chunk, n-first), scratch); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// source returns the generator of the values in the case's buffer with that number.
func (c Case) source(number uint64) device.Normal {
	return device.NewNormal(c.Seed, number, device.F32)
}

func wordAt(source device.Normal, i int64) uint32 { return math.Float32bits(float32(source.At(i))) }

// sumOfEvery adds up, modulo 2^32, the words 0, every, 2·every and so on, among the source's first n.
func sumOfEvery(source device.Normal, n, every int64) uint32 {
	var total atomic.Uint32
	_ = inChunks(n/every, verify.Chunk, func(first, count int64, _ []uint32) error {
		var sum uint32
		for i := range count {
			sum += wordAt(source, (first+i)*every)
		}
		total.Add(sum)
		return nil
	})
	return total.Load()
}

func readWords(b device.Buffer) ([]uint32, error) {
	words := make([]uint32, b.Len())
	return words, b.Read(0, device.Bytes(words))
}

// checkArrived compares the first n elements with the source, exactly.
func checkArrived(b device.Buffer, source device.Normal, n int64) error {
	outcomes, err := verify.Elements([]verify.Output{verify.Values(b)}, n, verify.Chunk, func() verify.Reference {
		return func(want, exactly []float64, offset int64) error {
			clear(exactly)
			source.Values(want, offset)
			return nil
		}
	})
	if err == nil && outcomes[0].Bad != nil {
		bad := outcomes[0].Bad
		err = wrongf("word %d of %d arrived as %#08x, and was sent as %#08x",
			bad.Index, n, math.Float32bits(float32(bad.Got)), wordAt(source, bad.Index))
	}
	return err
}
