package distance

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"ridgeline/internal/human"
	"ridgeline/internal/measure"
	"ridgeline/internal/op"
	"ridgeline/internal/result"
	"ridgeline/internal/suite"
)

const (
	// A device is busy if others take this share of its time.
	busyGPU, busyCore = 0.1, 0.3
	// A CPU shows others' work only by the time that our own threads lose, so they are kept going for this long.
	cpuLook = 15 * time.Millisecond
)

// A crowd is what was seen of someone else's work on a device.
type crowd struct {
	// busy says how it showed, and is "" for a device that we had to ourselves.
	busy       string
	neighbours int
}

// lookForCrowd takes two looks to call a device busy, since one may fall on a passing interruption.
func lookForCrowd(device op.Device) (c crowd) {
	burner, ok := device.(op.Burner)
	if !ok {
		return c
	}
	info, limit := device.Info(), busyGPU
	occupy := func() {}
	if info.Kind == op.CPU {
		w := suite.Workspace{Device: device}
		defer w.Free()
		peak, err := device.Bind(op.Peak{Unit: op.FMA, DType: op.F32, Tally: w.Alloc(op.F64, int64(info.Threads))}, op.Tuned)
		if err != nil {
			return c
		}
		defer peak.Close()
		limit, occupy = busyCore, func() { _, _ = measure.Harness{Time: device.Time}.Side(peak.Launch)(cpuLook) }
	}
	monitor, taken := burner.Monitor(), 1.0
	defer monitor.Close()
	for look := 0; look < 2 && taken >= limit; look++ {
		occupy()
		v := monitor.Vitals()
		taken, c.neighbours = min(taken, v.Taken), max(c.neighbours, v.Neighbours)
	}
	if taken >= limit {
		c.busy = fmt.Sprintf("%s was busy: someone else's work took %s of its time", info.Name, human.Percent(taken))
	}
	return c
}

// refusal is nil unless the device is busy.
func (c crowd) refusal() error {
	if c.busy == "" {
		return nil
	}
	return errors.New(c.busy)
}

// mark notes the crowd in a record that has figures. A busy GPU gives whole turns to others, so its figures are void.
// A CPU's medians mostly survive, and are labelled.
func (c crowd) mark(r *result.Record) {
	if r.Status != result.OK {
		return
	}
	if c.neighbours > 0 {
		r.Details[result.DetailNeighbours] = strconv.Itoa(c.neighbours)
	}
	switch {
	case c.busy == "":
	case r.At.Device == op.CPU:
		r.Labels, r.Details[result.DetailBusy] = append(r.Labels, result.LabelBusy), c.busy
	default:
		void(r, c.refusal())
	}
}
