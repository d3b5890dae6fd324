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
)

// A Case is one problem on one target, with the implementations that are timed side by side on it.
// Its exported fields travel to the worker.
type Case struct {
	Place   record.Place
	Threads int
	Kernel  string
	DType   device.DType
	Shape
	Ceiling Ceiling
	Impls   []device.Impl
	Seed    uint64
	Effort  measure.Effort
	// Level is where the operands are when a sample starts. Flush says that it takes a flush to put them there.
	Level string
	Flush bool
	// Paired spends the seconds that a ratio to a library in another process takes.
	Paired bool
	Roofs  suite.Ceilings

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
	return Case{Place: t.At(), Threads: t.Threads, Kernel: kernel, Seed: r.Seed, Effort: efforts[r.Breadth], Paired: r.Breadth == suite.Full}
}

func (c Case) problem() problem {
	switch {
	case c.Ceiling.Unit != "":
		return &peak{Case: c}
	case c.Ceiling.Level != "":
		return &stream{Case: c}
	}
	return findKernel(c.Kernel).pose(c)
}

// input is the values of the problem's operand of that number.
func (c Case) input(operand uint64) device.Normal { return device.NewNormal(c.Seed, operand, c.DType) }

func (c Case) runs() bool { return len(c.Impls) > 0 }

// placeInCache leaves no problem partly cached: it is well inside a cache, well beyond them all, or flushed.
func (c *Case) placeInCache(work cost, dev device.Info, cold bool) {
	last := float64(dev.LastCacheBytes())
	c.Level, c.Flush = device.DRAM, work.bytes() < 4*last
	if cold || work.bytes() > last/2 {
		return
	}
	for _, cache := range dev.Caches {
		if !cache.Transient && work.bytes() <= float64(cache.Bytes) {
			c.Level, c.Flush = cache.Level, false
			return
		}
	}
}

func (c Case) fits(work cost, device device.Info) error {
	needed := work.input + work.shared + float64(len(c.Impls))*(work.output+work.scratch)
	if c.needsHelper() && len(c.Impls) > 1 {
		needed += work.input
	}
	// Libraries, the flush and the checks take a little of their own.
	if needed += needed/64 + 32<<20 + 4*float64(min(device.LastCacheBytes(), 64<<20)); needed > float64(device.FreeBytes) {
		return fmt.Errorf("%s needs %.3g GB, and %s has %.3g GB free", c.Title(), needed/1e9, device.Name, float64(device.FreeBytes)/1e9)
	}
	return nil
}

// needsHelper is true where a CPU library runs: its threads spin, and would inherit our pinning.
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
	case c.Rows > 0:
		return fmt.Sprintf("%s %s %d×%d", c.Kernel, c.DType, c.Rows, c.Cols)
	}
	return fmt.Sprintf("%s %s %d", c.Kernel, c.DType, c.Size)
}

// Under is suite.Roofed's.
func (c Case) Under(sofar []record.Record) suite.Case {
	c.Roofs = suite.CeilingsOf(sofar, c.Place, c.Threads)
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

// Only is suite.Divisible's.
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

// record has the case's identity and no figures.
func (c Case) record(impl device.Impl, status record.Status, reason string) record.Record {
	params := record.Params{"dtype": string(c.DType), "size": c.Size, "threads": c.Threads}
	for name, value := range c.problem().params() {
		params[name] = value
	}
	if c.Level == device.DRAM {
		params["cache"] = "cold"
	} else if c.Level != "" {
		params["cache"] = "hot"
	}
	return record.Record{
		Schema: record.Schema, Suite: record.Roofline, Case: c.Kernel, Impl: string(impl), Params: params, At: c.Place,
		Metrics: map[string]float64{}, Status: status, Reason: reason,
	}
}
