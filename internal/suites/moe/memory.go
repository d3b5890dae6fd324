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
	// baselineShare is the most of a host's free memory that is taken for a baseline's sake. Running out there kills a rank.
	baselineShare = 0.8
)

// sparseBytes is what a rank needs for dispatch and combine. A CPU commits only what is touched.
// Before the census has been taken it is a lower bound.
func (c *Case) sparseBytes(rank int) float64 {
	w := c.workload
	var received, touched float64
	for local := 0; c.census.reach != nil && local < w.LocalExperts(); local++ {
		reach := min(c.census.reach[rank*w.LocalExperts()+local], w.Capacity)
		received += float64(reach)
		touched += float64(w.watchedRows(reach))*float64(w.wholeRowBytes()) + float64(reach)*float64(w.OutputBytes()) + 3*pageBytes
	}
	tensors := w.Tensors()
	bytes := float64(tensors.Bytes)
	if c.job.Kind == device.CPU {
		bytes = float64(tensors.Counts.Offset) + touched
	}
	if c.job.hasFarRanks() {
		// Staging holds at most every row that comes and goes, and an expert's output goes to each sibling.
		bytes += (float64(w.slots())+received)*float64(w.wholeRowBytes()) + (float64(w.slots())+received*float64(w.Siblings()))*float64(w.OutputBytes())
	}
	return bytes
}

// shortage is with so many dense baselines open. What nobody asked for leaves half of the memory to whatever else is running.
func (c *Case) shortage(baselines int) *placement.Shortage {
	return c.job.Shortage(func(r *placement.Rank) float64 {
		bytes := c.sparseBytes(r.ID) + float64(2*baselines)*float64(c.workload.denseBytes())
		if c.job.request.Optional {
			return 2 * bytes
		} else if baselines > 0 && c.job.Kind == device.CPU {
			return bytes / baselineShare
		}
		return bytes
	})
}

func (c *Case) fits() error {
	short := c.shortage(0)
	if short == nil {
		return nil
	}
	remedy := "lower --tokens or the number of ranks"
	if c.job.Kind == device.CUDA {
		remedy = "--capacity 2 gives each expert twice its mean rows in place of every token; or lower --tokens"
		if c.job.request.Capacity > 0 {
			remedy = "lower --capacity or --tokens"
		}
	}
	return suite.BadInputf("%s would need at least %v; %s", c.Title(), short, remedy)
}

func (c *Case) fitsDense(baselines int) error {
	if short := c.shortage(baselines); short != nil {
		return fmt.Errorf("its buffers do not fit: the ranks would need %v", short)
	}
	return nil
}
