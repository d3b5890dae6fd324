package roofline

import (
	"context"
	"fmt"
	"slices"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/roofline/results"
	"ridgeline/internal/workload"
)

// A Case is one problem on one target, with the implementations that are timed side by side on it.
// Its exported fields are sent to the worker.
type Case struct {
	Place   record.Place
	Threads int
	Kernel  string
	DType   device.DType
	workload.Shape
	Ceiling Ceiling
	Impls   []device.Impl
	Seed    uint64
	Effort  measure.Effort
	// Level is the level of memory that holds the operands when a sample starts. Flush says that the caches must be flushed for that.
	Level string
	Flush bool
	// Paired asks for the speedup over a CPU library, which runs in another process. Taking turns with that process takes seconds.
	Paired bool
	// SkipTransfer leaves out the time to copy the operands to a GPU, which takes longer to measure than most kernels.
	SkipTransfer bool
	Roofs        results.Ceilings

	csr     *device.CSR
	omitted []omission
}

// An omission is an implementation that will not run, and gets a record that says why.
type omission struct {
	impl   device.Impl
	status record.Status
	why    error
}

func (r Request) newCase(t suite.Target, kernel string) Case {
	return Case{
		Place:        t.At(),
		Threads:      t.Threads,
		Kernel:       kernel,
		Seed:         r.Seed,
		Effort:       efforts[r.Preset],
		Paired:       r.Preset == suite.Full,
		SkipTransfer: r.SkipTransfer,
	}
}

// Spec identifies the problem of a case that is not a ceiling.
func (c Case) Spec() workload.Spec {
	return workload.Spec{Kernel: c.Kernel, DType: c.DType, Shape: c.Shape, Seed: c.Seed, CSR: c.csr}
}

func (c Case) problem() workload.Problem {
	switch {
	case c.Ceiling.Unit != "":
		return &workload.Peak{Unit: c.Ceiling.Unit, DType: c.DType, Regime: c.Ceiling.Regime, Threads: c.Threads}
	case c.Ceiling.Level != "":
		return &workload.Stream{
			Level:   c.Ceiling.Level,
			Traffic: c.Ceiling.Traffic,
			Words:   c.Size,
			Passes:  c.Ceiling.Passes,
			Threads: c.Threads,
			Seed:    c.Seed,
		}
	}
	return workload.New(c.Spec())
}

func (c Case) runs() bool { return len(c.Impls) > 0 }

// placeInCache sets Level and Flush so that the operands are never partly cached.
// They either fit well inside a cache, or are far larger than all caches, or are flushed before each sample.
func (c *Case) placeInCache(work workload.Cost, dev device.Info, cold bool) {
	last := float64(dev.LastCacheBytes())
	c.Level = device.DRAM
	c.Flush = work.Bytes() < 4*last
	if cold || work.Bytes() > last/2 {
		return
	}
	for _, cache := range dev.Caches {
		if !cache.Transient && work.Bytes() <= float64(cache.Bytes) {
			c.Level = cache.Level
			c.Flush = false
			return
		}
	}
}

// checkFits returns an error if the case needs more memory than the device has free.
func (c Case) checkFits(work workload.Cost, info device.Info) error {
	needed := work.Footprint(len(c.Impls), info)
	if c.needsHelper() && len(c.Impls) > 1 {
		needed += work.Input // the helper process has inputs of its own
	}
	return workload.CheckFits(c.Title(), needed, info)
}

// needsHelper reports whether a CPU library runs. It gets a process of its own: its threads spin, and would inherit our pinning.
func (c Case) needsHelper() bool {
	return c.Place.Device == device.CPU && slices.Contains(c.Impls, device.Vendor)
}

// At is the device that the case runs on.
func (c Case) At() record.Place { return c.Place }

// Title names the case in a few words.
func (c Case) Title() string {
	switch {
	case c.Ceiling.Unit != "":
		return fmt.Sprintf("peak %s %s %s", c.DType, c.Ceiling.Unit, c.Ceiling.Regime)
	case c.Ceiling.Level != "":
		return fmt.Sprintf("peak %s %s", c.Ceiling.Level, c.Ceiling.Traffic)
	case c.Pattern != "":
		return fmt.Sprintf("%s %s %s %d", c.Kernel, c.DType, c.Pattern, c.Size)
	case c.M > 0:
		return fmt.Sprintf("%s %s %d×%d×%d", c.Kernel, c.DType, c.M, c.N, c.K)
	case c.Rows > 0:
		return fmt.Sprintf("%s %s %d×%d", c.Kernel, c.DType, c.Rows, c.Cols)
	}
	return fmt.Sprintf("%s %s %d", c.Kernel, c.DType, c.Size)
}

// WithCeilings implements suite.NeedsCeilings.
func (c Case) WithCeilings(measured []record.Record) suite.Case {
	c.Roofs = results.CeilingsOf(measured, c.Place, c.Threads)
	return c
}

// Run measures the case in its device's worker.
func (c Case) Run(ctx context.Context, workers *cluster.Pool) ([]record.Record, error) {
	if !c.runs() {
		return c.withOmitted(nil), nil
	}
	running := c
	running.omitted = nil
	return c.withOmitted(suite.MeasureEach(ctx, workers, measureCase, running)), nil
}

// Only implements suite.Divisible.
func (c Case) Only(r record.Record) Case {
	c.Impls = []device.Impl{device.Impl(r.Impl)}
	return c
}

// Unfinished gives each implementation an error record.
func (c Case) Unfinished(reason string) []record.Record {
	return c.withOmitted(c.unmeasured(reason))
}

func (c Case) unmeasured(reason string) []record.Record {
	var records []record.Record
	for _, impl := range c.Impls {
		records = append(records, c.record(impl, record.Error, reason))
	}
	return records
}

func (c Case) withOmitted(records []record.Record) []record.Record {
	for _, o := range c.omitted {
		records = append(records, c.record(o.impl, o.status, o.why.Error()))
	}
	return records
}

// record returns a record that identifies the case, with no metrics.
func (c Case) record(impl device.Impl, status record.Status, reason string) record.Record {
	return record.Record{
		Schema:  record.Schema,
		Suite:   results.Name,
		Case:    c.Kernel,
		Impl:    string(impl),
		Params:  record.ParamsOf(c.params()),
		At:      c.Place,
		Metrics: map[string]float64{},
		Status:  status,
		Reason:  reason,
	}
}

func (c Case) params() results.Params {
	params := results.Params{
		DType:   string(c.DType),
		Size:    c.Size,
		Threads: c.Threads,
		Unit:    string(c.Ceiling.Unit),
		Regime:  c.Ceiling.Regime,
		Level:   c.Ceiling.Level,
		Traffic: string(c.Ceiling.Traffic),
		Rows:    c.Rows,
		Cols:    c.Cols,
		M:       c.M,
		N:       c.N,
		K:       c.K,
		Pattern: c.Pattern,
		Matrix:  c.Matrix,
		Batch:   c.Batch,
	}
	if c.Kernel == "spmv" {
		params.Nonzeros = new(c.Spec().Nonzeros())
	}
	if c.Level == device.DRAM {
		params.Cache = results.CacheCold
	} else if c.Level != "" {
		params.Cache = results.CacheHot
	}
	return params
}
