package cuda

import (
	"fmt"
	"slices"
	"unsafe"

	"ridgeline/internal/device"
)

// A wire carries one rank's tokens and rows to the far ranks, over NCCL: a tally and at most one message each for a dispatch,
// and at most one for a combine. It has a stream of its own, so the near ranks' stores, and any work between the halves, overlap it.
type wire struct {
	*shuttle
	own *seat
	// side waits for the seat's stream at a send half, and the seat's for it at a receive half.
	side, handover uintptr
	// ledger is the tallies told, the tallies heard, and the next token and the next row for each rank. host is its pinned twin.
	ledger *buffer
	host   []uint32
	cargo
	outbox, inbox        *buffer
	dispatched, combined device.WireCounts
}

// The ledger's parts, in words for each rank.
const (
	ledgerTold      = 0
	ledgerHeard     = 2
	ledgerNextToken = 4
	ledgerNextRow   = 5
	ledgerEnd       = 6
)

func (s *shuttle) openWire() (w *wire, err error) {
	const untimed = 2 // CU_EVENT_DISABLE_TIMING
	w = &wire{shuttle: s, own: s.seats[0], outbox: new(buffer), inbox: new(buffer)}
	if w.side, err = s.newStream(); err != nil {
		return nil, err
	}
	if w.handover, err = s.newEvent(untimed); err != nil {
		return nil, err
	}
	if w.ledger, err = s.alloc(device.U32, ledgerEnd*int64(s.Ranks)); err != nil {
		return nil, err
	}
	s.onClose(w.ledger.Free)
	var pinned *uint32
	if err := s.call(driver, "cuMemHostAlloc", uintptr(unsafe.Pointer(&pinned)), uintptr(w.ledger.bytes()), 0); err != nil {
		return nil, err
	}
	s.onClose(func() { _ = s.call(driver, "cuMemFreeHost", uintptr(unsafe.Pointer(pinned))) })
	w.host = unsafe.Slice(pinned, w.ledger.length)
	return w, nil
}

func (w *wire) onDevice(part int) uintptr { return w.ledger.address + w.span(part) }
func (w *wire) onHost(part int) uintptr   { return uintptr(unsafe.Pointer(&w.host[0])) + w.span(part) }
func (w *wire) span(words int) uintptr    { return uintptr(4 * words * w.Ranks) }

func (w *wire) step(m device.Op) error {
	b := &binding{Device: w.Device}
	layer, batch := unsafe.Pointer(w.own.layer), unsafe.Pointer(w.plan.batch(m.Batch, w.own.memory.address))
	launch := func(stream uintptr, file, name string, blocks int64, args ...any) {
		if b.err == nil {
			b.fail(w.once(stream, file, name, w.grid(blocks), append([]any{layer}, args...)...))
		}
	}
	switch main := w.own.stream; m.Kind {
	case device.DispatchSend:
		b.fail(w.follow(w.side, main))
		b.fail(w.call(driver, "cuMemsetD8Async", w.onDevice(ledgerTold), 0, w.span(ledgerNextToken), w.side))
		launch(w.side, "moe_dispatch", "dispatch_tally", ceilDiv(int64(w.plan.Tokens)*int64(w.plan.TopK), blockThreads), batch, w.onDevice(ledgerTold))
		b.fail(w.swapTallies())
		b.fail(w.nearStep(w.own, m))
		if b.err == nil {
			b.fail(w.load())
		}
		launch(w.side, "moe_dispatch", "dispatch_pack", w.plan.sentTokens(), batch, w.tokensOut.in(w.outbox), w.onDevice(ledgerNextToken))
		if b.err == nil {
			b.fail(w.trade(w.side, w.tokensOut.parcels(w.outbox.address), w.tokensIn.parcels(w.inbox.address), &w.dispatched))
		}
	case device.DispatchReceive:
		b.fail(w.follow(main, w.side))
		launch(main, "moe_dispatch", "dispatch_receive", w.tokensIn.records, w.tokensIn.in(w.inbox))
	case device.CombineSend:
		launch(main, "moe_combine", "combine_pack", w.rowsOut.records, w.plan.OutputBytes(), w.rowsOut.in(w.outbox), w.onDevice(ledgerNextRow))
		b.fail(w.follow(w.side, main))
		w.combined = device.WireCounts{}
		b.fail(w.trade(w.side, w.rowsOut.parcels(w.outbox.address), w.rowsIn.parcels(w.inbox.address), &w.combined))
		launch(w.side, "moe_combine", "combine_index", ceilDiv(w.rowsIn.records, blockThreads), w.plan.OutputBytes(), w.rowsIn.in(w.inbox))
	case device.CombineReceive:
		b.fail(w.follow(main, w.side))
		launch(main, "moe_combine", w.combineKernel(), w.plan.combineBlocks(), batch, w.rowsIn.in(w.inbox), 0)
	case barrierArrive:
		word := w.team.ranks[0].greatest.address
		b.fail(w.call(nccl, "ncclAllReduce", word, word, 1, uintptr(slices.Index(device.DTypes, device.U32)), 0, w.team.ranks[0].world, main))
		fallthrough
	default:
		b.fail(w.nearStep(w.own, m))
	}
	return b.err
}

// in is the kernels' view of a box that holds the manifest's records.
func (m manifest) in(box *buffer) unsafe.Pointer {
	return unsafe.Pointer(&boxArgument{box.address, m.recordBytes, m.records})
}

// follow makes a stream wait for all that another has been given so far.
func (w *wire) follow(stream, leader uintptr) error {
	if err := w.call(driver, "cuEventRecord", w.handover, leader); err != nil {
		return err
	}
	return w.call(driver, "cuStreamWaitEvent", stream, w.handover, 0)
}

func (w *wire) swapTallies() error {
	const bytes = unsafe.Sizeof(farTally{})
	var told, heard []parcel
	for rank, near := range w.near {
		if !near {
			told = append(told, parcel{rank, w.onDevice(ledgerTold) + uintptr(rank)*bytes, int64(bytes)})
			heard = append(heard, parcel{rank, w.onDevice(ledgerHeard) + uintptr(rank)*bytes, int64(bytes)})
		}
	}
	w.dispatched = device.WireCounts{}
	if err := w.trade(w.side, told, heard, &w.dispatched); err != nil {
		return err
	}
	return w.call(driver, "cuMemcpyDtoHAsync_v2", w.onHost(ledgerTold), w.onDevice(ledgerTold), w.span(ledgerNextToken), w.side)
}

// load is the round trip through the host: it learns the messages' sizes, and makes room for them.
func (w *wire) load() error {
	if err := w.await(w.side); err != nil {
		return err
	}
	tallies := unsafe.Slice((*farTally)(unsafe.Pointer(&w.host[0])), 2*w.Ranks)
	told, heard := tallies[:w.Ranks], tallies[w.Ranks:]
	for rank, t := range heard {
		if int(t.tokens) > w.plan.Tokens || int(t.rows) > w.plan.Tokens*w.plan.TopK {
			return fmt.Errorf("rank %d announced %d tokens for %d rows, more than it can have", rank, t.tokens, t.rows)
		}
	}
	w.cargo = w.plan.planCargo(told, heard)
	if err := w.grow(&w.outbox, max(w.tokensOut.bytes(), w.rowsOut.bytes())); err != nil {
		return err
	}
	if err := w.grow(&w.inbox, max(w.tokensIn.bytes(), w.rowsIn.bytes())); err != nil {
		return err
	}
	copy(w.host[ledgerNextToken*w.Ranks:], w.tokensOut.firsts)
	copy(w.host[ledgerNextRow*w.Ranks:], w.rowsOut.firsts)
	return w.call(driver, "cuMemcpyHtoDAsync_v2", w.onDevice(ledgerNextToken), w.onHost(ledgerNextToken), w.span(ledgerEnd-ledgerNextToken), w.side)
}

// grow takes an eighth more than is needed, so that the next routing seldom has to.
func (w *wire) grow(box **buffer, bytes int64) (err error) {
	if bytes > (*box).length {
		(*box).Free()
		if *box, err = w.alloc(device.U8, bytes+bytes/8); err != nil {
			*box = new(buffer)
		}
	}
	return err
}

func (w *wire) freeBoxes() {
	w.outbox.Free()
	w.inbox.Free()
	w.outbox, w.inbox, w.cargo = new(buffer), new(buffer), cargo{}
}

func (w *wire) describe(o *device.RankResult) {
	o.Dispatched, o.Combined, o.StagingBytes, o.Variant = w.dispatched, w.combined, w.outbox.length+w.inbox.length, "packed"
}
