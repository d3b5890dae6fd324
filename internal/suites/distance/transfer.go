package distance

import (
	"cmp"
	"strconv"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// A transfer is a copy that one GPU makes of a buffer filled from a source.
type transfer struct {
	by       device.GPU
	dst, src device.Buffer
	source   device.Normal
	// receiver is the GPU that dst belongs to.
	receiver device.GPU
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
func (p *probe) timeTransfer(r *record.Record, t transfer, h measure.Harness) error {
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
	device.GPU
	pinned bool
}

func (h onHost) Alloc(dtype device.DType, n int64) (device.Buffer, error) {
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
	pinned := p.Memory == record.Pinned
	dev, host := suite.Workspace{Device: gpu}, suite.Workspace{Device: onHost{gpu, pinned}}
	defer dev.Free()
	defer host.Free()
	from, to := &host, &dev
	if p.Name == record.DeviceToHost {
		from, to = to, from
	}
	t := transfer{by: gpu, receiver: gpu, source: p.source(0)}
	t.src, t.dst = from.Filled(device.F32, p.Bytes/4, t.source), to.Alloc(device.F32, p.Bytes/4)
	if err := cmp.Or(from.Err, to.Err); err != nil {
		return err
	}
	r := p.blank(nil)
	if placed, ok := host.Buffers[0].(device.NUMABuffer); ok {
		if node, near := placed.NearNode(); near {
			r.Details[record.DetailHostNode] = strconv.Itoa(node)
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
func setLink(r *record.Record, t transfer) error {
	const copies = 16
	for range copies {
		if err := t.by.Copy(t.dst, t.src, t.src.Len()); err != nil {
			return err
		}
	}
	path := t.by.HostPath()
	suite.SetKnown(*r, record.RatedLinkGBytes, path.Rated.GBytes)
	if path.DegradedUplink != "" {
		r.Details[record.DetailDegradedUplink] = path.DegradedUplink
	}
	for _, l := range []struct {
		device.Link
		detail, metric string
	}{
		{path.Now, record.DetailLink, record.LinkGBytes},
		{path.Best, record.DetailBestLink, record.BestLinkGBytes},
		{path.Narrowest, record.DetailPathLink, record.PathGBytes},
	} {
		if suite.SetKnown(*r, l.metric, l.GBytes); l.Name != "" {
			r.Details[l.detail] = l.Name
		}
	}
	return t.by.Wait()
}
