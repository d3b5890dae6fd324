package cpu

import (
	"fmt"
	"sync"

	"ridgeline/internal/op"
)

type inspector struct {
	*device
	mu    sync.Mutex
	flaws op.Flaws
}

func (d *device) Inspect() (op.Inspector, error) { return &inspector{device: d}, nil }

func (*device) HasOwnMemory() bool { return false }

func (*inspector) Close() {}

func inspectedWords(b op.Buffer) ([]uint64, error) {
	own, ok := b.(*buffer)
	if !ok || len(own.bytes)%op.InspectionGrain != 0 {
		return nil, fmt.Errorf("cannot inspect a %T of %d elements", b, b.Len())
	}
	return view[uint64](own.bytes), nil
}

// check gives each thread its share of n words.
func (in *inspector) check(n int, share func(lo, hi int) op.Flaws) error {
	return in.pool.Launch(in.split(n, cacheLine/8, func(lo, hi int) {
		if flaws := share(lo, hi); flaws.Words > 0 {
			in.mu.Lock()
			defer in.mu.Unlock()
			in.flaws.Add(flaws)
		}
	}))
}

func (in *inspector) Compare(iteration int64, got, want op.Buffer) error {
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
	return in.check(len(found), func(lo, hi int) op.Flaws { return compareWords(iteration, found[lo:hi], right[lo:hi], int64(lo)) })
}

func (in *inspector) Overwrite(iteration int64, memory op.Buffer, held, next op.Weave) error {
	words, err := inspectedWords(memory)
	if err != nil {
		return err
	}
	return in.check(len(words), func(lo, hi int) op.Flaws { return overwriteWords(iteration, words[lo:hi], int64(lo), held, next) })
}

func (in *inspector) Flaws() (op.Flaws, error) {
	flaws := in.flaws
	in.flaws = op.Flaws{}
	return flaws, nil
}

func compareWords(iteration int64, found, right []uint64, first int64) (flaws op.Flaws) {
	for i, want := range right[:len(found)] {
		if got := found[i]; got != want {
			flaws.Add(op.Flaws{Words: 1, Iteration: iteration, Word: first + int64(i), Got: got, Want: want})
		}
		found[i] = ^want
	}
	return flaws
}

func overwriteWords(iteration int64, words []uint64, first int64, held, next op.Weave) (flaws op.Flaws) {
	for i, got := range words {
		word := first + int64(i)
		if want := held.At(word); got != want {
			flaws.Add(op.Flaws{Words: 1, Iteration: iteration, Word: word, Got: got, Want: want})
		}
		words[i] = next.At(word)
	}
	return flaws
}
