package cpu

import (
	"sync/atomic"

	"ridgeline/internal/backend/cpu/pool"
	"ridgeline/internal/backend/cpu/simd"
)

// A workspace is the scratch memory of packed GEMMs that run one after another.
// A slab is packed rows of A, which all threads share. A block is packed rows of B, which one thread keeps.
type workspace[T simd.Float] struct {
	pool *pool.Pool
	// Successive slabs alternate between two buffers and two sets of queues, so one barrier for each slab is enough.
	slabs   [][]T
	queues  [2][]queue
	private [][]T // for each thread, a block of B and then a spare tile
	release func()
}

// A queue is a thread's range of strips, each one panel of A times one block of B. Other threads take from it when their own is empty,
// so that one slow core, or a thread that Go preempts, does not hold the rest at the barrier.
type queue struct {
	next atomic.Int64
	end  int
	// Padding after the two fields' 16 bytes keeps each queue off its neighbours' cache lines.
	_ [2*cacheLine - 16]byte
}

func newWorkspace[T simd.Float](threads *pool.Pool, blockings ...blocking) (*workspace[T], error) {
	var slabSize, privateSize int
	for _, b := range blockings {
		slabSize = max(slabSize, b.slabRows*b.depth)
		privateSize = max(privateSize, b.privateSize())
	}
	slabs, releaseSlabs, err := scratch[T](2, slabSize)
	if err != nil {
		return nil, err
	}
	private, releasePrivate, err := scratch[T](threads.Threads(), privateSize)
	if err != nil {
		releaseSlabs()
		return nil, err
	}
	return &workspace[T]{
		pool:    threads,
		slabs:   slabs,
		private: private,
		queues:  [2][]queue{make([]queue, threads.Threads()), make([]queue, threads.Threads())},
		release: func() {
			releaseSlabs()
			releasePrivate()
		},
	}, nil
}
