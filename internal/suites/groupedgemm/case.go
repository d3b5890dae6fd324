package groupedgemm

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/groupedgemm/results"
	roofline "ridgeline/internal/suites/roofline/results"
	"ridgeline/internal/verify"
)

// A Case is one shape on one device, with the entries that are timed in turns on it.
// Its exported fields are sent to the worker.
type Case struct {
	Place   record.Place
	Threads int
	Layer
	Passes []string
	// Entries is ordered by recipe, with bf16 first.
	Entries []Entry
	Rule    lowp.ScaleRule
	Split   string
	// Given are the offsets from --offsets.
	Given  []int32
	Seed   uint64
	Effort measure.Effort
	Roofs  roofline.Ceilings

	omitted []omission
}

// An Entry is a precision recipe and the implementation that runs it: ours (tuned) or the vendor's.
type Entry struct {
	Recipe device.Recipe
	Impl   device.Impl
}

func (e Entry) quantises() bool { return e.Recipe != device.RecipeBF16 }

// An omission is an entry that will not run. It gets records with the status and the reason.
type omission struct {
	Entry
	status record.Status
	why    error
}

func (c Case) runs() bool { return len(c.Entries) > 0 }

// bf16Bytes is the size of an element of the operands and the outputs.
const bf16Bytes = 2

// checkFits returns an error if the case needs more memory than the device has free.
// It counts the operands and results, which all entries share, and the scratch of one recipe.
func (c Case) checkFits(dev device.Info) error {
	m := float64(c.M)
	n := float64(c.N)
	k := float64(c.K)
	g := float64(c.G)
	inputs := bf16Bytes * (m*k + g*n*k)
	outputs := bf16Bytes * m * n
	backward := slices.Contains(c.Passes, results.FwdBwd)
	if backward {
		// The backward pass reads the gradient of Y, and writes a gradient of the same size for each input.
		inputs += outputs
		outputs = inputs
	}
	needed := inputs + outputs
	// The check's scales take up to an eighth more, and a transposing cast pads each group to whole blocks.
	scratch := inputs * 9 / 8
	if backward {
		scratch += g * lowp.FP8Block * (n + 2*k)
	}
	needed += scratch * float64(c.mostQuantisingAtOnce())
	if device.ClassOf(dev.Kind) == device.ClassCPU {
		needed += c.referenceBytes(backward)
	}
	// Leave room for the libraries' workspaces, the checks, and the buffer that flushes the caches.
	const workspaceBytes, maxFlushedCacheBytes = 64 << 20, 64 << 20
	flushBytes := 4 * float64(min(dev.LastCacheBytes(), maxFlushedCacheBytes))
	needed += needed/64 + workspaceBytes + flushBytes
	if needed > float64(dev.FreeBytes) {
		return fmt.Errorf("shape %v needs %.3g GB, and %s has %.3g GB free", c.Shape, needed/1e9, dev.Name, float64(dev.FreeBytes)/1e9)
	}
	return nil
}

// byRecipe groups the entries by recipe. The kernels of one group are set up, and hold their scratch memory, at the same time.
func (c Case) byRecipe() [][]Entry {
	return partition.By(c.Entries, func(e Entry) device.Recipe { return e.Recipe })
}

// mostQuantisingAtOnce returns the largest number of FP8 kernels that hold scratch memory at the same time.
func (c Case) mostQuantisingAtOnce() (most int) {
	for _, entries := range c.byRecipe() {
		if entries[0].quantises() {
			most = max(most, len(entries))
		}
	}
	return most
}

// referenceBytes is the memory that the reference computation takes on a CPU. For long, thin matrices it exceeds the matrices' own.
func (c Case) referenceBytes(backward bool) float64 {
	rows := int64(slices.Max(groupRows(c.Offsets())))
	bytes := verify.HostBytes(rows, c.N, c.K, c.Threads)
	if backward {
		bytes = max(bytes, verify.HostBytes(rows, c.K, c.N, c.Threads), verify.HostBytes(c.N, c.K, rows, c.Threads))
	}
	return bytes
}

// At is the device that the case runs on.
func (c Case) At() record.Place { return c.Place }

// Title names the case in a few words.
func (c Case) Title() string { return fmt.Sprint(results.Name, " ", c.Shape) }

// WithCeilings implements suite.NeedsCeilings.
func (c Case) WithCeilings(measured []record.Record) suite.Case {
	c.Roofs = roofline.CeilingsOf(measured, c.Place, c.Threads)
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
	c.Passes = []string{r.Case}
	c.Entries = []Entry{{Recipe: device.Recipe(record.ParamsAs[results.Params](&r).Recipe), Impl: device.Impl(r.Impl)}}
	return c
}

// Unfinished gives each entry an error record for each pass.
func (c Case) Unfinished(reason string) []record.Record {
	return c.withOmitted(c.unmeasured(c.Passes, reason))
}

// unmeasured returns an error record for each entry in each of the passes.
func (c Case) unmeasured(passes []string, reason string) (records []record.Record) {
	for _, pass := range passes {
		for _, e := range c.Entries {
			records = append(records, c.record(pass, e, record.Error, reason))
		}
	}
	return records
}

// withOmitted appends a record for each omitted entry in each pass.
func (c Case) withOmitted(records []record.Record) []record.Record {
	for _, o := range c.omitted {
		for _, pass := range c.Passes {
			records = append(records, c.record(pass, o.Entry, o.status, o.why.Error()))
		}
	}
	return records
}

// record returns a record that identifies an entry in a pass, with no metrics.
func (c Case) record(pass string, e Entry, status record.Status, reason string) record.Record {
	r := record.Record{
		Schema:  record.Schema,
		Suite:   results.Name,
		Case:    pass,
		Impl:    string(e.Impl),
		Params:  record.ParamsOf(c.params(e.Recipe)),
		At:      c.Place,
		Metrics: map[string]float64{},
		Details: map[string]string{},
		Status:  status,
		Reason:  reason,
	}
	if c.Full != (Shape{}) {
		r.Labels = []string{results.LabelScaledDown}
		r.Details[results.DetailFullShape] = c.Full.String()
	}
	return r
}

func (c Case) params(recipe device.Recipe) results.Params {
	params := results.Params{
		M:          c.M,
		N:          c.N,
		K:          c.K,
		Groups:     c.G,
		Recipe:     string(recipe),
		Split:      c.Split,
		Model:      c.Model,
		EP:         c.EP,
		Tokens:     c.Tokens,
		Projection: c.Projection,
	}
	if c.Split == results.SplitGiven {
		params.Offsets = formatOffsets(c.Given)
	} else if c.Split == Random && c.G > 1 {
		params.Seed = fmt.Sprint(c.Seed)
	}
	if hasRule(recipe) {
		params.Scale = string(c.Rule)
	}
	return params
}

// formatOffsets lists the groups' ends as --offsets takes them.
func formatOffsets(ends []int32) string {
	items := make([]string, len(ends))
	for i, end := range ends {
		items[i] = fmt.Sprint(end)
	}
	return strings.Join(items, ",")
}
