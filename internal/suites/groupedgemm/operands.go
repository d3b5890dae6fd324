package groupedgemm

import (
	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/verify"
)

// The inputs' streams.
const (
	streamA = iota
	streamW
	streamDY
)

// operands are a case's buffers, which all of its entries share.
type operands struct {
	workspace suite.Workspace
	posed     device.Grouped
	ends      []int32
	sources   verify.Sources
	// distort, if set, gives the inputs other values than normal ones. Only then may a result be NaN or infinite.
	distort func(stream uint64, index int64, normal float64) float64
}

// load adds what the pass needs to what an earlier one left.
func (t *trial) load(pass string) error {
	w, p := &t.workspace, &t.posed
	if p.A == nil {
		t.ends, t.sources = t.Offsets(), verify.Sources{}
		*p = device.Grouped{M: t.M, N: t.N, K: t.K, G: t.G, Rule: t.Rule, Offsets: w.Alloc(device.I32, t.G)}
		if w.Err == nil {
			w.Err = p.Offsets.Write(0, device.Bytes(t.ends))
		}
		p.A, p.W, p.Y = t.input(streamA, t.M*t.K), t.input(streamW, t.G*t.N*t.K), w.Poisoned(device.BF16, t.M*t.N)
	}
	if pass == record.FwdBwd {
		p.DY, p.DA, p.DW = t.input(streamDY, t.M*t.N), w.Poisoned(device.BF16, t.M*t.K), w.Poisoned(device.BF16, t.G*t.N*t.K)
	}
	return w.Err
}

func (t *trial) input(stream uint64, n int64) device.Buffer {
	normal := device.NewNormal(t.Seed, stream, device.BF16)
	b := t.workspace.Filled(device.BF16, n, normal)
	if t.sources[b] = normal.At; t.distort != nil && t.workspace.Err == nil {
		t.sources[b] = func(i int64) float64 { return t.distort(stream, i, normal.At(i)) }
		values := make([]lowp.BF16, n)
		t.sources.Regenerate(values, b, 0, 1)
		t.workspace.Err = b.Write(0, device.Bytes(values))
	}
	return b
}

func (o *operands) problem(recipe device.Recipe) device.Grouped {
	p := o.posed
	p.Recipe = recipe
	return p
}

func (o *operands) verifier(recipe device.Recipe) verify.Grouped {
	auditor, _ := o.workspace.Device.(device.TileChecker)
	return verify.Grouped{Grouped: o.problem(recipe), Ends: o.ends, Input: o.sources.Regenerate, Device: auditor}
}

func (o *operands) outputs() []device.Buffer {
	return []device.Buffer{o.posed.Y, o.posed.DA, o.posed.DW}[:len(o.posed.Products())]
}

func (o *operands) poison() error {
	for _, output := range o.outputs() {
		if err := output.Poison(); err != nil {
			return err
		}
	}
	return nil
}
