package moe

import (
	"fmt"

	"ridgeline/internal/device"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/placement"
)

const (
	// pageBytes is the unit in which a CPU's memory is committed.
	pageBytes = 4096
	// baselineShare is the most of a host's free memory that may be in use with a baseline open. Running out there kills a rank.
	baselineShare = 0.8
)

// sparseBytes returns the memory that a rank needs for dispatch and combine. A CPU commits only the pages that are touched, so
// until the routes have been counted the result is a lower bound.
func (c *Case) sparseBytes(rank int) float64 {
	w := c.workload
	var received, touched float64
	if c.routeStats.maxRows != nil {
		for local := range w.LocalExperts() {
			maxRows := min(c.routeStats.maxRows[rank*w.LocalExperts()+local], w.Capacity)
			received += float64(maxRows)
			touched += float64(w.poisonedRows(maxRows))*float64(w.wholeRowBytes()) + float64(maxRows)*float64(w.OutputBytes()) + 3*pageBytes
		}
	}
	tensors := w.Tensors()
	bytes := float64(tensors.Bytes)
	if c.job.Class == device.ClassCPU {
		bytes = float64(tensors.Counts.Offset) + touched
	}
	if c.job.HasInterNodeRanks() {
		// Staging holds at most every row that comes and goes, and an expert's output goes to each replica.
		dispatched := (float64(w.slots()) + received) * float64(w.wholeRowBytes())
		combined := (float64(w.slots()) + received*float64(w.Replicas())) * float64(w.OutputBytes())
		bytes += dispatched + combined
	}
	return bytes
}

// shortage returns where memory would run out with so many dense baselines open, or nil. An optional case leaves half of the
// memory to whatever else is running.
func (c *Case) shortage(baselines int) *placement.Shortage {
	return c.job.Shortage(func(r *placement.Rank) float64 {
		bytes := c.sparseBytes(r.ID) + float64(2*baselines)*float64(c.workload.denseBytes())
		if c.job.request.Optional {
			return 2 * bytes
		}
		if baselines > 0 && c.job.Class == device.ClassCPU {
			return bytes / baselineShare
		}
		return bytes
	})
}

// checkMemory returns a suite.BadInput, with a remedy, if dispatch and combine do not fit.
func (c *Case) checkMemory() error {
	short := c.shortage(0)
	if short == nil {
		return nil
	}
	remedy := "lower --tokens or the number of ranks"
	if c.job.Class == device.ClassGPU {
		remedy = "--capacity 2 gives each expert twice its mean rows in place of every token; or lower --tokens"
		if c.job.request.Capacity > 0 {
			remedy = "lower --capacity or --tokens"
		}
	}
	return suite.BadInputf("%s would need at least %v; %s", c.Title(), short, remedy)
}

// checkDenseMemory returns an error if so many baselines do not fit beside dispatch and combine.
func (c *Case) checkDenseMemory(baselines int) error {
	if short := c.shortage(baselines); short != nil {
		return fmt.Errorf("its buffers do not fit: the ranks would need %v", short)
	}
	return nil
}
