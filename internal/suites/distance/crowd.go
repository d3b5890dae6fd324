package distance

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/human"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

const (
	// A device is busy if others take this share of its time.
	busyGPU, busyCore = suite.BusyGPUShare, 0.3
	// A CPU shows others' work only by the time that our own threads lose, so they are kept going for this long.
	// The second look is long enough that a few ticks of the scheduler, or of a hypervisor's count, do not decide it.
	firstLook, secondLook = 15 * time.Millisecond, 200 * time.Millisecond
)

// A crowd is what was seen of someone else's work on a device.
type crowd struct {
	// busy says how it showed, and is "" for a device that we had to ourselves.
	busy       string
	neighbours int
}

func lookForCrowd(dev device.Device) crowd {
	info := dev.Info()
	if gpu, ok := dev.(device.GPU); ok {
		return lookTwice(info.Name, busyGPU, gpu.OtherLoad)
	}
	cpu, ok := dev.(device.BurnInDevice)
	w := suite.Workspace{Device: dev}
	defer w.Free()
	// Whatever stops this has stopped the case too, and is in its records.
	peak, err := dev.Bind(device.Peak{Unit: device.FMA, DType: device.F32, Counts: w.Alloc(device.F64, int64(info.Threads))}, device.Tuned)
	if err != nil || !ok {
		return crowd{}
	}
	defer peak.Close()
	monitor := cpu.Monitor()
	defer monitor.Close()
	length := firstLook
	return lookTwice(info.Name, busyCore, func() (float64, int) {
		_, _ = measure.Harness{Time: dev.Time}.Sampler(peak.Launch)(length)
		length = secondLook
		return monitor.HealthCounters().BusyShare, 0
	})
}

// lookTwice takes two looks to call a device busy, since one may fall on a passing interruption.
func lookTwice(device string, limit float64, look func() (taken float64, neighbours int)) (c crowd) {
	taken, neighbours := look()
	if c.neighbours = neighbours; taken < limit {
		return c
	}
	if again, _ := look(); again >= limit {
		c.busy = fmt.Sprintf("%s was busy: someone else's work took %s of its time", device, human.Percent(min(taken, again)))
	}
	return c
}

// voids is true of a busy GPU, which gives whole turns to others. A CPU's medians mostly survive, and are only labelled.
func (c crowd) voids(at record.Place) bool { return c.busy != "" && at.Device != device.CPU }

// mark notes the crowd in a record that has figures.
func (c crowd) mark(r *record.Record) {
	if r.Status != record.OK {
		return
	}
	if c.neighbours > 0 {
		r.Details[record.DetailNeighbours] = strconv.Itoa(c.neighbours)
	}
	if c.voids(r.At) {
		void(r, errors.New(c.busy))
	} else if c.busy != "" {
		r.Labels, r.Details[record.DetailBusy] = append(r.Labels, record.LabelBusy), c.busy
	}
}
