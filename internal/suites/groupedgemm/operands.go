package groupedgemm

import (
	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/groupedgemm/results"
	"ridgeline/internal/verify"
)

// Each input has a stream of random values of its own.
const (
	streamA = iota
	streamW
	streamDY
)

// operands are a case's buffers, which all of its entries share.
type operands struct {
	workspace suite.Workspace
	buffers   device.Grouped
	ends      []int32
	sources   verify.Sources
	// distort, if set, lets a test replace the normally distributed inputs. Only then may a result be NaN or infinite.
	distort func(stream uint64, index int64, normal float64) float64
}

// load allocates and fills the buffers that the pass needs, beyond those that an earlier pass left.
func (t *trial) load(pass string) error {
	w := &t.workspace
	p := &t.buffers
	if p.A == nil {
		t.ends = t.Offsets()
		t.sources = verify.Sources{}
		*p = device.Grouped{M: t.M, N: t.N, K: t.K, G: t.G, Rule: t.Rule, Offsets: w.Alloc(device.I32, t.G)}
		if w.Err == nil {
			w.Err = p.Offsets.Write(0, device.Bytes(t.ends))
		}
		p.A = t.input(streamA, t.M*t.K)
		p.W = t.input(streamW, t.G*t.N*t.K)
		p.Y = w.Poisoned(device.BF16, t.M*t.N)
	}
	if pass == results.FwdBwd {
		p.DY = t.input(streamDY, t.M*t.N)
		p.DA = w.Poisoned(device.BF16, t.M*t.K)
		p.DW = w.Poisoned(device.BF16, t.G*t.N*t.K)
	}
	return w.Err
}

// input returns a buffer of n random values from a stream. It registers their generator, so that the checks can compute them again.
func (t *trial) input(stream uint64, n int64) device.Buffer {
	normal := device.NewNormal(t.Seed, stream, device.BF16)
	b := t.workspace.Filled(device.BF16, n, normal)
	t.sources[b] = normal.At
	if t.distort != nil && t.workspace.Err == nil {
		t.sources[b] = func(i int64) float64 { return t.distort(stream, i, normal.At(i)) }
		values := make([]lowp.BF16, n)
		t.sources.Regenerate(values, b, 0, 1)
		t.workspace.Err = b.Write(0, device.Bytes(values))
	}
	return b
}

func (o *operands) problem(recipe device.Recipe) device.Grouped {
	p := o.buffers
	p.Recipe = recipe
	return p
}

func (o *operands) verifier(recipe device.Recipe) verify.Grouped {
	checker, _ := o.workspace.Device.(device.TileChecker)
	return verify.Grouped{Grouped: o.problem(recipe), Ends: o.ends, Input: o.sources.Regenerate, Device: checker}
}

func (o *operands) outputs() []device.Buffer {
	return []device.Buffer{o.buffers.Y, o.buffers.DA, o.buffers.DW}[:len(o.buffers.Products())]
}

// poison overwrites the outputs with NaNs, so that an element which a kernel does not write fails its check.
func (o *operands) poison() error {
	for _, output := range o.outputs() {
		if err := output.Poison(); err != nil {
			return err
		}
	}
	return nil
}
