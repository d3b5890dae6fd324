// Package moe dispatches tokens to their experts and combines the outputs, over a mesh.
//
// Near ranks map each other's tensors. Dispatch stores a row straight into its final place, and combine reads it from
// there. A far rank gets one message for each call, which TCP gathers from the tensors and scatters into them.
//
// Each receive half waits for every near rank's send half, and that alone keeps the rounds apart: nobody places a row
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
	// homes is by rank, and nil for the far ones.
	homes []*home
	own   *home
	far   []*peer
	// peers is far, by rank.
	peers           []*peer
	window, staging *mesh.Window
	borrowed        []*mesh.Window

	// calls counts the dispatches and combines that have begun, so it is odd during a dispatch.
	calls uint64
	// open says that a send half awaits its receive half.
	open  bool
	batch inputs
	// trouble is the first fault that does not keep the ranks from ending their script.
	trouble error

	dispatcher
	combiner
	standIn
	// Dispatched and Combined are what the last of each sent to far ranks.
	Dispatched, Combined device.WireCounts
}

// Prepare allocates the rank's tensors.
func Prepare(m *mesh.Mesh, isa *simd.ISA, l device.Layer) (r *Rank, err error) {
	if int64(l.Tokens)*int64(l.TopK) > math.MaxInt32 || int64(l.LocalExperts())*int64(l.Capacity) > device.MaxExpertRows {
		return nil, fmt.Errorf("%d tokens and %d rows an expert are too many to number", l.Tokens, l.Capacity)
	}
	r = &Rank{shape: newShape(l), mesh: m, rank: m.LocalRanks[0].ID, peers: make([]*peer, l.Ranks)}
	r.dispatcher, r.combiner, r.standIn = newDispatcher(r.shape), newCombiner(isa, r.shape), newStandIn(isa, l)
	// Starting from the next rank spreads the first messages over all of them.
	for step := 1; step < l.Ranks; step++ {
		if rank := (r.rank + step) % l.Ranks; !m.Shares(rank) {
			r.peers[rank] = &peer{rank: rank}
			r.far = append(r.far, r.peers[rank])
		}
	}
	if r.window, err = m.NewWindow(int(r.bytes)); err != nil {
		return nil, err
	}
	if r.staging, err = mesh.PrivateWindow(max(r.slots*r.outputBytes, 1)); err != nil {
		r.Close()
		return nil, err
	}
	r.own = r.homeIn(r.window.Bytes)
	return r, nil
}

// Tensors is the memory that device.Layer.Tensors lays out.
func (r *Rank) Tensors() []byte { return r.window.Bytes[:r.tensors.Bytes] }

// Join maps the near ranks' tensors. Every rank calls it.
func (r *Rank) Join() (err error) {
	r.Leave()
	if r.borrowed, err = r.mesh.Trade(r.window); err != nil {
		return err
	}
	r.homes = make([]*home, r.Ranks)
	for rank, w := range r.borrowed {
		if w != nil {
			r.homes[rank] = r.homeIn(w.Bytes)
		}
	}
	r.homes[r.rank] = r.own
	return nil
}

// Joined says whether the rank is between Join and Leave.
func (r *Rank) Joined() bool { return r.homes != nil }

// Leave undoes Join.
func (r *Rank) Leave() {
	for _, w := range r.borrowed {
		w.Close()
	}
	r.borrowed, r.homes = nil, nil
}

// Close frees everything.
func (r *Rank) Close() {
	r.Leave()
	r.window.Close()
	r.staging.Close()
}

// Do makes one of the steps of dispatch, the experts and combine.
func (r *Rank) Do(step device.OpKind, batch int) error {
	dispatching := r.calls%2 == 1
	switch {
	case step == device.Dispatch:
		return r.both(device.DispatchSend, device.DispatchReceive, batch)
	case step == device.Combine:
		return r.both(device.CombineSend, device.CombineReceive, batch)
	case batch < 0 || batch >= r.Batches:
		return fmt.Errorf("there is no batch %d", batch)
	case step == device.DispatchSend && !dispatching && !r.open:
		r.begin(batch)
		r.sendTokens()
	case step == device.DispatchReceive && dispatching && r.open:
		r.await()
		r.publishCounts()
	case step == device.Experts && dispatching && !r.open:
		r.runExperts()
	case step == device.CombineSend && dispatching && !r.open:
		r.begin(batch)
		r.sendOutputs()
	case step == device.CombineReceive && !dispatching && r.open:
		r.await()
		r.sumOutputs()
	default:
		return fmt.Errorf("the step %q is out of turn", step)
	}
	return r.mesh.Err
}

func (r *Rank) both(send, receive device.OpKind, batch int) error {
	if err := r.Do(send, batch); err != nil {
		return err
	}
	return r.Do(receive, batch)
}

func (r *Rank) begin(batch int) {
	r.calls, r.open, r.batch = r.calls+1, true, r.own.batches[batch]
	if r.batch.live = int(*r.batch.bound); r.batch.live > r.Tokens {
		r.note(fmt.Errorf("a batch has %d tokens, and room for %d", r.batch.live, r.Tokens))
		r.batch.live = r.Tokens
	}
}

// announce releases all that this rank has stored for the call to the near ranks.
func (r *Rank) announce() { atomic.StoreUint64(r.own.sent, r.calls) }

// await ends the call's traffic.
func (r *Rank) await() {
	r.Settle()
	wait := r.mesh.Waiter()
	for rank, h := range r.homes {
		for h != nil && atomic.LoadUint64(h.sent) < r.calls && r.mesh.Err == nil {
			wait.Pause(rank)
		}
		wait.Reset()
	}
	r.open = false
}

func (r *Rank) note(err error) { r.trouble = cmp.Or(r.trouble, err) }

// Trouble returns, once, an overflow or a bad input that the steps so far have worked around.
func (r *Rank) Trouble() (err error) {
	err, r.trouble = r.trouble, nil
	return err
}

// StagingBytes is what the rank holds for the messages to and from far ranks.
func (r *Rank) StagingBytes() int64 {
	bytes := r.mostStaged * r.outputBytes
	for _, p := range r.far {
		bytes += p.overhead()
	}
	return int64(bytes)
}
