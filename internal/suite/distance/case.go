package distance

import (
	"context"
	"strings"

	"ridgeline/internal/cluster"
	"ridgeline/internal/human"
	"ridgeline/internal/op"
	"ridgeline/internal/result"
	"ridgeline/internal/suite"
)

// A Case is a rung, a sweep, or all of a node's pairs. Its exported fields travel to the worker.
type Case struct {
	Request
	Place   result.Place
	Threads int
	// Name is the case of its records.
	Name  string
	Bytes int64
	// Memory is a transfer's: pinned or pageable.
	Memory string
	// Kernel and Sizes are for unified against discrete memory.
	Kernel string
	Sizes  []int64
	// GPUs are paired in every order.
	GPUs []string
	// Curved says that a cache's size is to be looked for among the Steps of the latency curve.
	Curved bool
	Steps  []int64

	// skip says why the case does not run.
	skip string
	// skippedPairs, if there are any, each get a record that says so.
	skippedPairs [][2]result.Place
}

func (c Case) skipped(why string) Case {
	c.skip, c.Bytes = why, 0
	return c
}

// At is the device whose worker runs the case.
func (c Case) At() result.Place { return c.Place }

// Title names the case in a few words.
func (c Case) Title() string {
	return human.Join(" ", result.Distance, strings.ReplaceAll(c.Name, "_", " "), c.Memory, c.Kernel)
}

// Run measures the case in its device's worker.
func (c Case) Run(ctx context.Context, workers *cluster.Pool) ([]result.Record, error) {
	if c.skip != "" {
		return c.unmeasured(result.Skipped, c.skip), nil
	}
	return suite.MeasureAt(ctx, workers, measureCase, c)
}

// Unfinished gives the whole case one error record.
func (c Case) Unfinished(reason string) []result.Record {
	return c.unmeasured(result.Error, reason)
}

func (c Case) unmeasured(status result.Status, reason string) (records []result.Record) {
	if len(c.skippedPairs) == 0 {
		return []result.Record{c.record(status, reason)}
	}
	for _, pair := range c.skippedPairs {
		r := c.record(status, reason)
		r.At, r.Peer = pair[0], &pair[1]
		records = append(records, r)
	}
	return records
}

// record has what the case's records have in common, and no figures.
func (c Case) record(status result.Status, reason string) result.Record {
	params := result.Params{}
	if c.Bytes > 0 {
		params[result.ParamBytes] = c.Bytes
	}
	switch {
	case c.Memory != "":
		params[result.ParamMemory] = c.Memory
	case c.Kernel != "":
		params[result.ParamKernel] = c.Kernel
	case c.Bytes > 0 && c.GPUs == nil:
		params[result.ParamThreads] = c.Threads
	}
	return result.Record{
		Schema: result.Schema, Suite: result.Distance, Case: c.Name, Impl: string(op.Tuned), Params: params, At: c.Place,
		Metrics: map[string]float64{}, Status: status, Reason: reason,
	}
}
