// Package moe dispatches tokens to their experts and combines the outputs, over a mesh.
//
// Intra-node ranks, those that share memory, map each other's tensors. Dispatch stores a row straight into its final place, and
// combine reads it from there. An inter-node rank gets one message for each call, which TCP gathers from the tensors and scatters
// into them.
//
// Each receive half waits for every intra-node rank's send half, and that alone keeps the rounds apart: no rank stores a row
// before its owner has begun to combine the last round's, and no expert runs before all have read its last outputs.
package moe

import (
	"cmp"
	"fmt"
	"math"
	"sync/atomic"

	"ridgeline/internal/backend/cpu/mesh"
	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
)

// A Rank is one rank's part of a layer. A failure that stops it is the mesh's Err.
type Rank struct {
	shape
	mesh *mesh.Mesh
	rank int
	// memories is indexed by rank, and nil for the inter-node ones.
	memories       []*rankMemory
	own            *rankMemory
	interNodePeers []*peer
	// peers is interNodePeers indexed by rank, and nil for the intra-node ones.
	peers           []*peer
	window, staging *mesh.Window
	peerWindows     []*mesh.Window

	// calls counts the dispatches and combines that have begun, so it is odd during a dispatch.
	calls uint64
	// sendPending means that a send half awaits its receive half.
	sendPending bool
	batch       batchView
	// deferredErr is the first error that does not keep the ranks from finishing their schedule.
	deferredErr error

	dispatchState
	combineState
	expertKernel
	// Dispatched and Combined are what the last call of each kind sent to inter-node ranks.
	Dispatched, Combined device.WireCounts
}

// Prepare allocates the rank's tensors.
func Prepare(m *mesh.Mesh, isa *simd.ISA, l device.DispatchShape) (r *Rank, err error) {
	slots := int64(l.Tokens) * int64(l.TopK)
	rows := int64(l.LocalExperts()) * int64(l.Capacity)
	if slots > math.MaxInt32 || rows > device.MaxExpertRows {
		return nil, fmt.Errorf("%d tokens and %d rows an expert are too many to number", l.Tokens, l.Capacity)
	}
	r = &Rank{shape: newShape(l), mesh: m, rank: m.LocalRanks[0].ID, peers: make([]*peer, l.Ranks)}
	r.dispatchState = newDispatchState(r.shape)
	r.combineState = newCombineState(isa, r.shape)
	r.expertKernel = newExpertKernel(isa, l)
	// Starting from the next rank spreads the first messages over all of them.
	for step := 1; step < l.Ranks; step++ {
		if rank := (r.rank + step) % l.Ranks; !m.SharesMemory(rank) {
			r.peers[rank] = &peer{rank: rank}
			r.interNodePeers = append(r.interNodePeers, r.peers[rank])
		}
	}
	if r.window, err = m.NewWindow(int(r.bytes)); err != nil {
		return nil, err
	}
	if r.staging, err = mesh.PrivateWindow(max(r.slots*r.outputBytes, 1)); err != nil {
		r.Close()
		return nil, err
	}
	r.own = r.memoryView(r.window.Bytes)
	return r, nil
}

// Tensors is the memory that device.DispatchShape.Tensors lays out.
func (r *Rank) Tensors() []byte { return r.window.Bytes[:r.tensors.Bytes] }

// Join maps the intra-node ranks' tensors. Every rank calls it.
func (r *Rank) Join() (err error) {
	r.Leave()
	if r.peerWindows, err = r.mesh.ExchangeWindows(r.window); err != nil {
		return err
	}
	r.memories = make([]*rankMemory, r.Ranks)
	for rank, w := range r.peerWindows {
		if w != nil {
			r.memories[rank] = r.memoryView(w.Bytes)
		}
	}
	r.memories[r.rank] = r.own
	return nil
}

// Joined reports whether the rank is between Join and Leave.
func (r *Rank) Joined() bool { return r.memories != nil }

// Leave undoes Join.
func (r *Rank) Leave() {
	for _, w := range r.peerWindows {
		w.Close()
	}
	r.peerWindows = nil
	r.memories = nil
}

// Close frees everything.
func (r *Rank) Close() {
	r.Leave()
	r.window.Close()
	r.staging.Close()
}

// Do executes one step of dispatch, the experts or combine. It returns an error for a step that is out of order.
func (r *Rank) Do(step device.OpKind, batch int) error {
	dispatching := r.calls%2 == 1
	switch {
	case step == device.Dispatch:
		return r.sendAndReceive(device.DispatchSend, device.DispatchReceive, batch)
	case step == device.Combine:
		return r.sendAndReceive(device.CombineSend, device.CombineReceive, batch)
	case batch < 0 || batch >= r.Batches:
		return fmt.Errorf("there is no batch %d", batch)
	case step == device.DispatchSend && !dispatching && !r.sendPending:
		r.begin(batch)
		r.sendTokens()
	case step == device.DispatchReceive && dispatching && r.sendPending:
		r.finishCall()
		r.publishCounts()
	case step == device.Experts && dispatching && !r.sendPending:
		r.runExperts()
	case step == device.CombineSend && dispatching && !r.sendPending:
		r.begin(batch)
		r.sendOutputs()
	case step == device.CombineReceive && !dispatching && r.sendPending:
		r.finishCall()
		r.sumOutputs()
	default:
		return fmt.Errorf("the step %q is out of turn", step)
	}
	return r.mesh.Err
}

func (r *Rank) sendAndReceive(send, receive device.OpKind, batch int) error {
	if err := r.Do(send, batch); err != nil {
		return err
	}
	return r.Do(receive, batch)
}

// begin starts a call's send half on a batch.
func (r *Rank) begin(batch int) {
	r.calls++
	r.sendPending = true
	r.batch = r.own.batches[batch]
	r.batch.live = int(*r.batch.liveCount)
	if r.batch.live > r.Tokens {
		r.deferError(fmt.Errorf("a batch has %d tokens, and room for %d", r.batch.live, r.Tokens))
		r.batch.live = r.Tokens
	}
}

// signalSent publishes all that this rank has stored for the call to the intra-node ranks.
func (r *Rank) signalSent() { atomic.StoreUint64(r.own.sent, r.calls) }

// finishCall waits for the inter-node ranks' messages and for the intra-node ranks' send halves.
func (r *Rank) finishCall() {
	r.Drain()
	wait := r.mesh.Waiter()
	for rank, memory := range r.memories {
		if memory == nil {
			continue
		}
		for atomic.LoadUint64(memory.sent) < r.calls && r.mesh.Err == nil {
			wait.Pause(rank)
		}
		wait.Reset()
	}
	r.sendPending = false
}

func (r *Rank) deferError(err error) { r.deferredErr = cmp.Or(r.deferredErr, err) }

// TakeError returns and clears the first overflow or bad input that the steps so far have worked around.
func (r *Rank) TakeError() (err error) {
	err, r.deferredErr = r.deferredErr, nil
	return err
}

// StagingBytes returns the memory that the rank holds for messages to and from inter-node ranks.
func (r *Rank) StagingBytes() int64 {
	bytes := r.maxStaged * r.outputBytes
	for _, p := range r.interNodePeers {
		bytes += p.overhead()
	}
	return int64(bytes)
}
