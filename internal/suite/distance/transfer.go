package distance

import (
	"cmp"
	"strconv"

	"ridgeline/internal/measure"
	"ridgeline/internal/op"
	"ridgeline/internal/result"
	"ridgeline/internal/suite"
)

// A transfer is a copy that one GPU makes of a buffer filled from a source.
type transfer struct {
	by       op.Linked
	dst, src op.Buffer
	source   op.Normal
	// receiver is the GPU that dst belongs to.
	receiver op.Linked
}

// of is the trial of a copy of so many words. If awaited, each ends before the next begins.
func (t transfer) of(words int64, awaited bool) trial {
	launch := func() error { return t.by.Copy(t.dst, t.src, words) }
	if start := launch; awaited {
		launch = func() error { return inOrder(start, t.by.Wait) }
	}
	return trial{
		launches: []measure.Launch{launch},
		// One GPU's work does not wait for another's.
		poison: func() error { return inOrder(t.dst.Poison, t.receiver.Wait) },
		check: func() error {
			return inOrder(t.by.Wait, func() error { return checkArrived(t.dst, t.source, words) })
		},
	}
}

// timeTransfer sets a link's latency, and then its bandwidth by the given harness.
func (p *probe) timeTransfer(r *result.Record, t transfer, h measure.Harness) error {
	series, err := t.of(1, true).run(p.hostHarness(t.by))
	if err != nil {
		return err
	}
	setLatency(r, series[0], 1)
	if series, err = t.of(t.src.Len(), false).run(h); err == nil {
		setBandwidth(r, series[0], 4*t.src.Len())
	}
	return err
}

// onHost is a GPU whose buffers are the host's memory.
type onHost struct {
	op.Linked
	pinned bool
}

func (h onHost) Alloc(dtype op.DType, n int64) (op.Buffer, error) {
	return h.AllocHost(dtype, n, h.pinned)
}

func (p *probe) hostLink() error {
	gpu, err := p.linked()
	if err != nil {
		return err
	}
	if err := stationOn(gpu).room(p.Bytes); err != nil {
		return err
	}
	pinned := p.Memory == result.Pinned
	device, host := suite.Workspace{Device: gpu}, suite.Workspace{Device: onHost{gpu, pinned}}
	defer device.Free()
	defer host.Free()
	from, to := &host, &device
	if p.Name == result.DeviceToHost {
		from, to = to, from
	}
	t := transfer{by: gpu, receiver: gpu, source: p.source(0)}
	t.src, t.dst = from.Filled(op.F32, p.Bytes/4, t.source), to.Alloc(op.F32, p.Bytes/4)
	if err := cmp.Or(from.Err, to.Err); err != nil {
		return err
	}
	r := p.blank(nil)
	if placed, ok := host.Buffers[0].(op.Placed); ok {
		if node, near := placed.NearNode(); near {
			r.Details[result.DetailHostNode] = strconv.Itoa(node)
		}
	}
	if !pinned {
		// The host stages such a copy itself.
		err = p.timeTransfer(&r, t, p.hostHarness(gpu))
	} else if err = p.timeTransfer(&r, t, p.harness(gpu)); err == nil {
		err = setLink(&r, t)
	}
	p.keep(r, err)
	return nil
}

// setLink asks while copies are in flight, as an idle link drops its speed.
func setLink(r *result.Record, t transfer) error {
	const copies = 16
	for range copies {
		if err := t.by.Copy(t.dst, t.src, t.src.Len()); err != nil {
			return err
		}
	}
	path := t.by.HostPath()
	suite.SetKnown(*r, result.RatedLinkGBytes, path.Rated.GBytes)
	if path.DegradedUplink != "" {
		r.Details[result.DetailDegradedUplink] = path.DegradedUplink
	}
	for _, l := range []struct {
		op.Link
		detail, metric string
	}{
		{path.Now, result.DetailLink, result.LinkGBytes},
		{path.Best, result.DetailBestLink, result.BestLinkGBytes},
		{path.Narrowest, result.DetailPathLink, result.PathGBytes},
	} {
		if suite.SetKnown(*r, l.metric, l.GBytes); l.Name != "" {
			r.Details[l.detail] = l.Name
		}
	}
	return t.by.Wait()
}
