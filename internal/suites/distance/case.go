package distance

import (
	"context"
	"strings"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/distance/results"
)

// A Case measures one thing: a level of memory, a link, a sweep of sizes or strides, or all of a node's pairs of GPUs.
// Its exported fields are sent to the worker.
type Case struct {
	Request
	Place   record.Place
	Threads int
	// Name is the case of its records.
	Name  string
	Bytes int64
	// Memory is the kind of host memory in a transfer: pinned or pageable.
	Memory string
	// Kernel and Sizes are set for a case that compares a kernel on copied memory with the same on mapped host memory.
	Kernel string
	Sizes  []int64
	// GPUs is set for a case that copies between GPUs. Every ordered pair of them is measured.
	GPUs []string
	// HasCurve says that the latency curve was measured. Steps are the working sets at which it rises, where caches end.
	HasCurve bool
	Steps    []int64

	// skip says why the case does not run.
	skip string
	// skippedPairs, if there are any, each get a skipped record.
	skippedPairs [][2]record.Place
}

func (c Case) skipped(why string) Case {
	c.skip = why
	c.Bytes = 0
	return c
}

// At is the device whose worker runs the case.
func (c Case) At() record.Place { return c.Place }

// Title names the case in a few words.
func (c Case) Title() string {
	return human.Join(" ", results.Name, strings.ReplaceAll(c.Name, "_", " "), c.Memory, c.Kernel)
}

// Run measures the case in its device's worker.
func (c Case) Run(ctx context.Context, workers *cluster.Pool) ([]record.Record, error) {
	if c.skip != "" {
		return c.unmeasured(record.Skipped, c.skip), nil
	}
	return suite.MeasureAt(ctx, workers, measureCase, c)
}

// Unfinished gives the whole case one error record.
func (c Case) Unfinished(reason string) []record.Record {
	return c.unmeasured(record.Error, reason)
}

func (c Case) unmeasured(status record.Status, reason string) (records []record.Record) {
	if len(c.skippedPairs) == 0 {
		return []record.Record{c.record(status, reason)}
	}
	for _, pair := range c.skippedPairs {
		r := c.record(status, reason)
		r.At = pair[0]
		r.Peer = &pair[1]
		records = append(records, r)
	}
	return records
}

// record returns what the case's records have in common, with no metrics.
func (c Case) record(status record.Status, reason string) record.Record {
	params := results.Params{Bytes: c.Bytes}
	switch {
	case c.Memory != "":
		params.Memory = c.Memory
	case c.Kernel != "":
		params.Kernel = c.Kernel
	case c.Bytes > 0 && c.GPUs == nil:
		params.Threads = &c.Threads
	}
	return record.Record{
		Schema:  record.Schema,
		Suite:   results.Name,
		Case:    c.Name,
		Impl:    string(device.Tuned),
		Params:  record.ParamsOf(params),
		At:      c.Place,
		Metrics: map[string]float64{},
		Status:  status,
		Reason:  reason,
	}
}
