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
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/verify"
)

// A Case is one shape on one target, with the entries that are timed side by side on it.
// Its exported fields travel to the worker.
type Case struct {
	Place   record.Place
	Threads int
	Layer
	Passes []string
	// Entries has the bf16 paths first.
	Entries []Entry
	Rule    lowp.ScaleRule
	Split   string
	// Given are the user's offsets.
	Given  []int32
	Seed   uint64
	Effort measure.Effort
	Roofs  suite.Ceilings

	omitted []omission
}

// An Entry is a recipe, and whose code runs it.
type Entry struct {
	Recipe device.Recipe
	Impl   device.Impl
}

func (e Entry) quantises() bool { return e.Recipe != device.RecipeBF16 }

// An omission is an entry that will not run, and gets records that say why.
type omission struct {
	Entry
	status record.Status
	why    error
}

func (c Case) runs() bool { return len(c.Entries) > 0 }

// fits counts the operands and results, which all entries share, and the scratch of one recipe.
func (c Case) fits(dev device.Info) error {
	m, n, k, g := float64(c.M), float64(c.N), float64(c.K), float64(c.G)
	inputs, outputs := 2*(m*k+g*n*k), 2*m*n
	backward := slices.Contains(c.Passes, record.FwdBwd)
	if backward {
		inputs, outputs = inputs+outputs, inputs+outputs
	}
	needed := inputs + outputs
	if slices.ContainsFunc(c.Entries, Entry.quantises) {
		// The check's scales take up to an eighth more, and a transposing cast pads each group to whole blocks.
		if needed += inputs * 9 / 8; backward {
			needed += g * lowp.FP8Block * (n + 2*k)
		}
	}
	if dev.Kind == device.CPU {
		needed += c.referenceBytes(backward)
	}
	// Libraries, the flush and the checks take a little of their own.
	if needed += needed/64 + 64<<20 + 4*float64(min(dev.LastCacheBytes(), 64<<20)); needed > float64(dev.FreeBytes) {
		return fmt.Errorf("shape %v needs %.3g GB, and %s has %.3g GB free", c.Shape, needed/1e9, dev.Name, float64(dev.FreeBytes)/1e9)
	}
	return nil
}

// referenceBytes is what a CPU's check takes. For long, thin matrices that is more than they do.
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
func (c Case) Title() string { return fmt.Sprint(record.GroupedGEMM, " ", c.Shape) }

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
	c.Passes = []string{r.Case}
	c.Entries = []Entry{{device.Recipe(r.Params.Text(record.ParamRecipe)), device.Impl(r.Impl)}}
	return c
}

// Unfinished gives each entry an error record for each pass.
func (c Case) Unfinished(reason string) []record.Record {
	return c.withOmitted(c.unmeasured(c.Passes, reason))
}

func (c Case) unmeasured(passes []string, reason string) (records []record.Record) {
	for _, pass := range passes {
		for _, e := range c.Entries {
			records = append(records, c.record(pass, e, record.Error, reason))
		}
	}
	return records
}

func (c Case) withOmitted(records []record.Record) []record.Record {
	for _, o := range c.omitted {
		for _, pass := range c.Passes {
			records = append(records, c.record(pass, o.Entry, o.status, o.why.Error()))
		}
	}
	return records
}

// record has the case's identity and no figures.
func (c Case) record(pass string, e Entry, status record.Status, reason string) record.Record {
	r := record.Record{
		Schema: record.Schema, Suite: record.GroupedGEMM, Case: pass, Impl: string(e.Impl), Params: c.params(e.Recipe), At: c.Place,
		Metrics: map[string]float64{}, Details: map[string]string{}, Status: status, Reason: reason,
	}
	if c.Full != (Shape{}) {
		r.Labels, r.Details[record.DetailFullShape] = []string{record.LabelScaledDown}, c.Full.String()
	}
	return r
}

func (c Case) params(recipe device.Recipe) record.Params {
	p := record.Params{
		record.ParamM: c.M, record.ParamN: c.N, record.ParamK: c.K, record.ParamGroups: c.G,
		record.ParamRecipe: string(recipe), record.ParamSplit: c.Split,
	}
	if c.Split == record.SplitGiven {
		p[record.ParamOffsets] = strings.ReplaceAll(strings.Trim(fmt.Sprint(c.Given), "[]"), " ", ",")
	} else if c.Split == Random && c.G > 1 {
		p[record.ParamSeed] = fmt.Sprint(c.Seed)
	}
	if hasRule(recipe) {
		p[record.ParamScale] = string(c.Rule)
	}
	if c.Model != "" {
		p[record.ParamModel] = c.Model
	}
	if c.EP > 0 {
		p[record.ParamEP], p[record.ParamTokens], p[record.ParamProjection] = c.EP, c.Tokens, c.Projection
	}
	return p
}
