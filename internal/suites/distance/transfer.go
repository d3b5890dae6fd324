package distance

import (
	"cmp"
	"strconv"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/distance/results"
)

// This file measures copies over a link, between a GPU and the host or between two GPUs.

// A transfer is a copy from src to dst. by is the GPU that makes the copy, and source generates the values that src holds.
type transfer struct {
	by       device.GPU
	dst, src device.Buffer
	source   device.Normal
	// receiver is the GPU that dst belongs to.
	receiver device.GPU
}

// trial returns the trial of a copy of that many words. If awaited, each copy ends before the next begins.
func (t transfer) trial(words int64, awaited bool) trial {
	start := func() error { return t.by.Copy(t.dst, t.src, words) }
	launch := start
	if awaited {
		launch = func() error { return inOrder(start, t.by.Wait) }
	}
	return trial{
		launches: []measure.Launch{launch},
		// The sender does not wait for the receiver's work, so the poisoning must end before the copy starts.
		poison: func() error { return inOrder(t.dst.Poison, t.receiver.Wait) },
		check: func() error {
			return inOrder(t.by.Wait, func() error { return checkArrived(t.dst, t.source, words) })
		},
	}
}

// timeTransfer sets a link's latency, and then its bandwidth by the given harness.
func (p *probe) timeTransfer(r *record.Record, t transfer, h measure.Harness) error {
	series, err := t.trial(1, true).run(p.hostHarness(t.by))
	if err != nil {
		return err
	}
	setLatency(r, series[0], 1)
	series, err = t.trial(t.src.Len(), false).run(h)
	if err != nil {
		return err
	}
	setBandwidth(r, series[0], wordBytes*t.src.Len())
	return nil
}

// hostMemory is a GPU whose Alloc returns the host's memory.
type hostMemory struct {
	device.GPU
	pinned bool
}

func (h hostMemory) Alloc(dtype device.DType, n int64) (device.Buffer, error) {
	return h.AllocHost(dtype, n, h.pinned)
}

// hostLink measures copies in one direction between the host and a GPU.
func (p *probe) hostLink() error {
	gpu, err := p.openGPU()
	if err != nil {
		return err
	}
	if err := withInfo(gpu).checkFits(p.Bytes); err != nil {
		return err
	}
	pinned := p.Memory == results.Pinned
	dev := suite.Workspace{Device: gpu}
	host := suite.Workspace{Device: hostMemory{gpu, pinned}}
	defer dev.Free()
	defer host.Free()
	from := &host
	to := &dev
	if p.Name == results.DeviceToHost {
		from, to = to, from
	}
	t := transfer{by: gpu, receiver: gpu, source: p.source(0)}
	t.src = from.Filled(device.F32, p.Bytes/wordBytes, t.source)
	t.dst = to.Alloc(device.F32, p.Bytes/wordBytes)
	if err := cmp.Or(from.Err, to.Err); err != nil {
		return err
	}
	r := p.newRecord(results.Params{})
	if placed, ok := host.Buffers[0].(device.NUMABuffer); ok {
		if node, near := placed.NearNode(); near {
			r.Details[results.DetailHostNode] = strconv.Itoa(node)
		}
	}
	h := p.harness(gpu)
	if !pinned {
		h = p.hostHarness(gpu) // the host stages such a copy itself
	}
	err = p.timeTransfer(&r, t, h)
	if err == nil && pinned {
		err = setLink(&r, t)
	}
	p.add(r, err)
	return nil
}

// setLink records the PCIe link's speed and width. It asks while copies are in flight, as an idle link drops its speed.
func setLink(r *record.Record, t transfer) error {
	const copies = 16
	for range copies {
		if err := t.by.Copy(t.dst, t.src, t.src.Len()); err != nil {
			return err
		}
	}
	path := t.by.HostPath()
	setMetrics(r, results.Metrics{
		LinkGBytes:      path.Current.GBytes,
		BestLinkGBytes:  path.Max.GBytes,
		RatedLinkGBytes: path.Rated.GBytes,
		PathGBytes:      path.Narrowest.GBytes,
	})
	details := map[string]string{
		results.DetailLink:           path.Current.Name,
		results.DetailBestLink:       path.Max.Name,
		results.DetailPathLink:       path.Narrowest.Name,
		results.DetailDegradedUplink: path.DegradedUplink,
	}
	for key, text := range details {
		if text != "" {
			r.Details[key] = text
		}
	}
	return t.by.Wait()
}
