package cpu

import (
	"fmt"
	"sync"

	"ridgeline/internal/device"
)

type inspector struct {
	*cpuDevice
	mu    sync.Mutex
	flaws device.Mismatches
}

func (d *cpuDevice) NewChecker() (device.Checker, error) { return &inspector{cpuDevice: d}, nil }

func (*cpuDevice) HasOwnMemory() bool { return false }

func (*inspector) Close() {}

func inspectedWords(b device.Buffer) ([]uint64, error) {
	own, ok := b.(*buffer)
	if !ok || len(own.bytes)%device.CheckAlignment != 0 {
		return nil, fmt.Errorf("cannot inspect a %T of %d elements", b, b.Len())
	}
	return view[uint64](own.bytes), nil
}

// check gives each thread its share of n words.
func (in *inspector) check(n int, share func(lo, hi int) device.Mismatches) error {
	return in.pool.Launch(in.split(n, cacheLine/8, func(lo, hi int) {
		if flaws := share(lo, hi); flaws.Words > 0 {
			in.mu.Lock()
			defer in.mu.Unlock()
			in.flaws.Add(flaws)
		}
	}))
}

func (in *inspector) Compare(iteration int64, got, want device.Buffer) error {
	found, err := inspectedWords(got)
	if err != nil {
		return err
	}
	right, err := inspectedWords(want)
	if err != nil {
		return err
	} else if len(right) != len(found) {
		return fmt.Errorf("cannot compare %d words with %d", len(found), len(right))
	}
	return in.check(len(found), func(lo, hi int) device.Mismatches {
		return compareWords(iteration, found[lo:hi], right[lo:hi], int64(lo))
	})
}

func (in *inspector) Overwrite(iteration int64, memory device.Buffer, held, next device.MemoryPattern) error {
	words, err := inspectedWords(memory)
	if err != nil {
		return err
	}
	return in.check(len(words), func(lo, hi int) device.Mismatches {
		return overwriteWords(iteration, words[lo:hi], int64(lo), held, next)
	})
}

func (in *inspector) Mismatches() (device.Mismatches, error) {
	flaws := in.flaws
	in.flaws = device.Mismatches{}
	return flaws, nil
}

func compareWords(iteration int64, found, right []uint64, first int64) (flaws device.Mismatches) {
	for i, want := range right[:len(found)] {
		if got := found[i]; got != want {
			flaws.Add(device.Mismatches{Words: 1, Iteration: iteration, Word: first + int64(i), Got: got, Want: want})
		}
		found[i] = ^want
	}
	return flaws
}

func overwriteWords(iteration int64, words []uint64, first int64, held, next device.MemoryPattern) (flaws device.Mismatches) {
	for i, got := range words {
		word := first + int64(i)
		if want := held.At(word); got != want {
			flaws.Add(device.Mismatches{Words: 1, Iteration: iteration, Word: word, Got: got, Want: want})
		}
		words[i] = next.At(word)
	}
	return flaws
}
