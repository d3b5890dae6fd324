package distance

import (
	"errors"
	"strconv"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// This file detects other processes' work on a device, which would distort a latency or a bandwidth.

const (
	// A device is busy if others take this share of its time.
	busyGPUShare  = suite.BusyGPUShare
	busyCoreShare = 0.3
	// Other work on a CPU shows only as time that our own threads lose, so each check keeps them busy for this long.
	// The second check is long enough that a few ticks of the scheduler, or of a hypervisor's steal time, do not decide it.
	firstCheckLength  = 15 * time.Millisecond
	secondCheckLength = 200 * time.Millisecond
)

// A contention is the evidence of other processes' work on a device.
type contention struct {
	// busy describes that work, and is "" if we had the device to ourselves.
	busy string
	// neighbours counts the other processes that have the device open.
	neighbours int
}

// detectContention looks for other work on the device.
func detectContention(dev device.Device) contention {
	info := dev.Info()
	if gpu, ok := dev.(device.GPU); ok {
		return checkTwice(info.Name, busyGPUShare, gpu.OtherLoad)
	}
	cpu, ok := dev.(device.BurnInDevice)
	w := suite.Workspace{Device: dev}
	defer w.Free()
	// Errors are ignored here: whatever causes one has also failed the case, whose records report it.
	counts := w.Alloc(device.F64, int64(info.Threads))
	peak, err := dev.Bind(device.Peak{Unit: device.FMA, DType: device.F32, Counts: counts}, device.Tuned)
	if err != nil || !ok {
		return contention{}
	}
	defer peak.Close()
	monitor := cpu.Monitor()
	defer monitor.Close()
	length := firstCheckLength
	return checkTwice(info.Name, busyCoreShare, func() (float64, int) {
		_, _ = measure.Harness{Time: dev.Time}.Sampler(peak.Launch)(length)
		length = secondCheckLength
		return monitor.HealthCounters().BusyShare, 0
	})
}

// checkTwice reports a device as busy only if two checks in a row reach the limit, since one may catch a brief interruption.
func checkTwice(name string, limit float64, check func() (taken float64, neighbours int)) contention {
	taken, neighbours := check()
	c := contention{neighbours: neighbours}
	if taken < limit {
		return c
	}
	if again, _ := check(); again >= limit {
		c.busy = suite.DescribeBusy(name, min(taken, again))
	}
	return c
}

// invalidates reports whether the contention makes the results useless. It does on a GPU, which gives whole time slices to
// other processes. On a CPU, the medians are mostly unaffected.
func (c contention) invalidates(at record.Place) bool { return c.busy != "" && at.Device != device.CPU }

// mark notes the contention in a record that is ok: as an error on a busy GPU, and as a label on a busy CPU.
func (c contention) mark(r *record.Record) {
	if r.Status != record.OK {
		return
	}
	if c.neighbours > 0 {
		r.Details[record.DetailNeighbours] = strconv.Itoa(c.neighbours)
	}
	if c.invalidates(r.At) {
		fail(r, errors.New(c.busy))
	} else if c.busy != "" {
		r.Labels = append(r.Labels, record.LabelBusy)
		r.Details[record.DetailBusy] = c.busy
	}
}
