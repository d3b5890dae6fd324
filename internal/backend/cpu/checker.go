package cpu

import (
	"fmt"
	"sync"

	"ridgeline/internal/device"
)

// A checker implements device.Checker, which verifies a burn-in's results, on the pool's threads.
type checker struct {
	*cpuDevice
	mu         sync.Mutex
	mismatches device.Mismatches
}

func (d *cpuDevice) NewChecker() (device.Checker, error) { return &checker{cpuDevice: d}, nil }

func (*cpuDevice) HasOwnMemory() bool { return false }

func (*checker) Close() {}

// checkedWords returns a buffer's memory as 64-bit words. Its size must be a multiple of device.CheckAlignment.
func checkedWords(b device.Buffer) ([]uint64, error) {
	own, ok := b.(*buffer)
	if !ok || len(own.bytes)%device.CheckAlignment != 0 {
		return nil, fmt.Errorf("cannot inspect a %T of %d elements", b, b.Len())
	}
	return view[uint64](own.bytes), nil
}

// check runs share on each thread's range of n words, and records the mismatches.
func (c *checker) check(n int, share func(lo, hi int) device.Mismatches) error {
	return c.pool.Launch(c.split(n, cacheLine/8, func(lo, hi int) {
		if mismatches := share(lo, hi); mismatches.Words > 0 {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.mismatches.Add(mismatches)
		}
	}))
}

func (c *checker) Compare(iteration int64, got, want device.Buffer) error {
	gotWords, err := checkedWords(got)
	if err != nil {
		return err
	}
	wantWords, err := checkedWords(want)
	if err != nil {
		return err
	}
	if len(wantWords) != len(gotWords) {
		return fmt.Errorf("cannot compare %d words with %d", len(gotWords), len(wantWords))
	}
	return c.check(len(gotWords), func(lo, hi int) device.Mismatches {
		return compareWords(iteration, gotWords[lo:hi], wantWords[lo:hi], int64(lo))
	})
}

func (c *checker) Overwrite(iteration int64, memory device.Buffer, current, next device.MemoryPattern) error {
	words, err := checkedWords(memory)
	if err != nil {
		return err
	}
	return c.check(len(words), func(lo, hi int) device.Mismatches {
		return overwriteWords(iteration, words[lo:hi], int64(lo), current, next)
	})
}

func (c *checker) Mismatches() (device.Mismatches, error) {
	mismatches := c.mismatches
	c.mismatches = device.Mismatches{}
	return mismatches, nil
}

// compareWords compares two ranges that start at word first. It overwrites got with want's complement, so that a stale result cannot pass.
func compareWords(iteration int64, gotWords, wantWords []uint64, first int64) (mismatches device.Mismatches) {
	for i, want := range wantWords[:len(gotWords)] {
		if got := gotWords[i]; got != want {
			mismatches.Add(device.Mismatches{Words: 1, Iteration: iteration, Word: first + int64(i), Got: got, Want: want})
		}
		gotWords[i] = ^want
	}
	return mismatches
}

// overwriteWords checks that a range which starts at word first holds the current pattern, and writes the next over it.
func overwriteWords(iteration int64, words []uint64, first int64, current, next device.MemoryPattern) (mismatches device.Mismatches) {
	for i, got := range words {
		word := first + int64(i)
		if want := current.At(word); got != want {
			mismatches.Add(device.Mismatches{Words: 1, Iteration: iteration, Word: word, Got: got, Want: want})
		}
		words[i] = next.At(word)
	}
	return mismatches
}
