package distance

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/distance/results"
)

// This file measures copies between every two GPUs of a node.

// An endpoint is one GPU, ready to send and to receive.
type endpoint struct {
	name      string
	gpu       device.GPU
	workspace suite.Workspace
	// source makes the values that this GPU sends. Each GPU has its own, so that a copy from the wrong one is detected.
	source   device.Normal
	src, dst device.Buffer
	// err is set if the GPU could not be prepared. Only the pairs that it is in fail.
	err error
}

// prepare opens an endpoint's GPU, unless it is the one that the worker has open, and fills its buffers.
func (p *probe) prepare(e *endpoint, own device.GPU) (err error) {
	e.gpu = own
	if e.name != p.Place.Device {
		e.gpu, err = own.OpenPeer(e.name)
		if err != nil {
			return err
		}
	}
	if err := withInfo(e.gpu).checkFits(2 * p.Bytes); err != nil {
		return err
	}
	w := &e.workspace
	w.Device = e.gpu
	e.src = w.Filled(device.F32, p.Bytes/wordBytes, e.source)
	e.dst = w.Alloc(device.F32, p.Bytes/wordBytes)
	if w.Err != nil {
		return fmt.Errorf("%s: %w", e.name, w.Err)
	}
	return e.gpu.Wait()
}

// pairs measures copies between every two GPUs. It opens them all at once, as making a context takes far longer than measuring a pair.
func (p *probe) pairs() error {
	own, err := p.openGPU()
	if err != nil {
		return err
	}
	endpoints := make([]*endpoint, len(p.GPUs))
	for i, name := range p.GPUs {
		endpoints[i] = &endpoint{name: name, source: p.source(uint64(i))}
	}
	inParallel(endpoints, func(e *endpoint) { e.err = p.prepare(e, own) })
	defer inParallel(endpoints, func(e *endpoint) {
		e.workspace.Free()
		if e.gpu != nil && e.name != p.Place.Device {
			e.gpu.Close()
		}
	})
	for i, a := range endpoints {
		for _, b := range endpoints[i+1:] {
			p.bothWays(a, b)
		}
	}
	for _, e := range endpoints {
		if e.err == nil {
			p.markPairsOf(e)
		}
	}
	slices.SortStableFunc(p.records, func(a, b record.Record) int {
		return slices.Index(p.GPUs, a.At.Device) - slices.Index(p.GPUs, b.At.Device)
	})
	return nil
}

// markPairsOf looks for other work on a GPU, and notes it in the records of that GPU's pairs.
func (p *probe) markPairsOf(e *endpoint) {
	seen := p.findContention(e.gpu)
	for i, r := range p.records {
		if r.At.Device == e.name || r.Peer.Device == e.name {
			seen.mark(&p.records[i])
		}
	}
}

// inParallel calls do for every endpoint at once, and waits for all.
func inParallel(endpoints []*endpoint, do func(*endpoint)) {
	var all sync.WaitGroup
	for _, e := range endpoints {
		all.Go(func() { do(e) })
	}
	all.Wait()
}

// bothWays adds a record for each direction between two GPUs.
func (p *probe) bothWays(a, b *endpoint) {
	var route device.Route
	joinErr := cmp.Or(a.err, b.err)
	if joinErr == nil {
		route, joinErr = a.gpu.EnablePeerAccess(b.gpu)
		if joinErr == nil {
			defer route.Disable()
		}
	}
	for _, way := range [][2]*endpoint{{a, b}, {b, a}} {
		from := way[0]
		to := way[1]
		r := p.newRecord(results.Params{})
		err := joinErr
		r.At.Device = from.name
		r.Peer = &record.Place{Host: p.Place.Host, Device: to.name}
		r.Details[results.DetailRoute] = results.RouteStaged
		if route.Direct {
			r.Details[results.DetailRoute] = results.RoutePeer
		}
		if route.Link != "" {
			r.Details[results.DetailPairLink] = route.Link
		}
		if err == nil {
			// The copy is timed by the host's clock, since the driver may wait on the host within a copy that is staged through it.
			t := transfer{by: from.gpu, dst: to.dst, src: from.src, source: from.source, receiver: to.gpu}
			err = p.timeTransfer(&r, t, p.hostHarness(from.gpu))
		}
		p.add(r, err)
	}
}
