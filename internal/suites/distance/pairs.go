package distance

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// An end is one GPU, ready to send and to receive.
type end struct {
	name      string
	gpu       device.GPU
	workspace suite.Workspace
	// Each sends values of its own, so that a copy from the wrong GPU shows.
	source   device.Normal
	src, dst device.Buffer
	// err costs only the pairs that this GPU is in.
	err error
}

func (p *probe) prepare(e *end, own device.GPU) (err error) {
	if e.gpu = own; e.name != p.Place.Device {
		if e.gpu, err = own.OpenPeer(e.name); err != nil {
			return err
		}
	}
	if err := stationOn(e.gpu).room(2 * p.Bytes); err != nil {
		return err
	}
	w := &e.workspace
	w.Device = e.gpu
	if e.src, e.dst = w.Filled(device.F32, p.Bytes/4, e.source), w.Alloc(device.F32, p.Bytes/4); w.Err != nil {
		return fmt.Errorf("%s: %w", e.name, w.Err)
	}
	return e.gpu.Wait()
}

// pairs opens every GPU in this one process, all at once, as making a context takes far longer than measuring a pair.
func (p *probe) pairs() error {
	own, err := p.linked()
	if err != nil {
		return err
	}
	ends := make([]*end, len(p.GPUs))
	for i, name := range p.GPUs {
		ends[i] = &end{name: name, source: p.source(uint64(i))}
	}
	atOnce(ends, func(e *end) { e.err = p.prepare(e, own) })
	defer atOnce(ends, func(e *end) {
		if e.workspace.Free(); e.gpu != nil && e.name != p.Place.Device {
			e.gpu.Close()
		}
	})
	for i, a := range ends {
		for _, b := range ends[i+1:] {
			p.bothWays(a, b)
		}
	}
	for _, e := range ends {
		if e.err == nil {
			p.markPairsOf(e)
		}
	}
	slices.SortStableFunc(p.records, func(a, b record.Record) int {
		return slices.Index(p.GPUs, a.At.Device) - slices.Index(p.GPUs, b.At.Device)
	})
	return nil
}

func (p *probe) markPairsOf(e *end) {
	seen := p.look(e.gpu)
	for i, r := range p.records {
		if r.At.Device == e.name || r.Peer.Device == e.name {
			seen.mark(&p.records[i])
		}
	}
}

func atOnce(ends []*end, do func(*end)) {
	var all sync.WaitGroup
	for _, e := range ends {
		all.Go(func() { do(e) })
	}
	all.Wait()
}

func (p *probe) bothWays(a, b *end) {
	var route device.Route
	unjoined := cmp.Or(a.err, b.err)
	if unjoined == nil {
		if route, unjoined = a.gpu.Join(b.gpu); unjoined == nil {
			defer route.Leave()
		}
	}
	for _, way := range [][2]*end{{a, b}, {b, a}} {
		from, to := way[0], way[1]
		r, err := p.blank(nil), unjoined
		r.At.Device, r.Peer = from.name, &record.Place{Host: p.Place.Host, Device: to.name}
		r.Details[record.DetailRoute] = map[bool]string{true: record.RoutePeer, false: record.RouteStaged}[route.Direct]
		if route.Link != "" {
			r.Details[record.DetailPairLink] = route.Link
		}
		if err == nil {
			// By the host's clock, since the driver may wait within a staged copy.
			err = p.timeTransfer(&r, transfer{from.gpu, to.dst, from.src, from.source, to.gpu}, p.hostHarness(from.gpu))
		}
		p.keep(r, err)
	}
}
