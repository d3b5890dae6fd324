package groupedgemm

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"ridgeline/internal/op"
	"ridgeline/internal/result"
)

// A staged device is a real one whose kernels can be altered, and whose clock moves only as they say.
// Its vendor is our own code.
type staged struct {
	op.Device
	alter   func(Entry, *op.Kernel)
	costs   map[Entry]time.Duration
	elapsed time.Duration
	// bound and mostBound count the quantising kernels that hold their scratch.
	bound, mostBound int
}

var (
	ours    = Entry{op.RecipeBF16, op.Tuned}
	library = Entry{op.RecipeBF16, op.Vendor}
	mx      = Entry{op.MXFP8, op.Tuned}
	rowwise = Entry{op.FP8Rowwise, op.Tuned}
)

func (s *staged) Bind(p op.Problem, impl op.Impl) (*op.Kernel, error) {
	entry, k := Entry{p.(op.Grouped).Recipe, impl}, must(s.Device.Bind(p, op.Tuned))
	real := *k
	costing := func(share time.Duration, launch func() error) func() error {
		return func() error { s.elapsed += s.costs[entry] / share; return launch() }
	}
	if k.Launch = costing(1, real.Launch); entry.quantises() {
		k.Stages.Casts, k.Stages.Products = costing(4, real.Stages.Casts), costing(2, real.Stages.Products)
		s.bound++
		s.mostBound = max(s.mostBound, s.bound)
		k.Release = func() { s.bound--; real.Close() }
	}
	if s.alter != nil {
		s.alter(entry, k)
	}
	return k, nil
}

func (s *staged) Time(launch func() error, calls int) (time.Duration, error) {
	start := s.elapsed
	_, err := s.Device.Time(launch, calls)
	return s.elapsed - start, err
}

func stage(t *testing.T) (*staged, Case) {
	const ms = time.Millisecond
	d := &staged{Device: openCPU(t), costs: map[Entry]time.Duration{ours: 12 * ms, library: 10 * ms, mx: 8 * ms, rowwise: 5 * ms}}
	c := caseOn(t, d, Shape{100, 64, 32, 2}, 33, 90)
	c.Entries = []Entry{ours, library, mx, rowwise}
	return d, c
}

func TestRecordsFollowFromTheSamples(t *testing.T) {
	d, c := stage(t)
	ceiling := func(metric string, value float64, params result.Params) result.Record {
		return result.Record{Params: params, Metrics: map[string]float64{metric: value}}
	}
	for unit, dtype := range map[string]string{"fma": "f32", "tensor": "bf16"} { // a CPU multiplies bf16 on either
		c.Roofs = append(c.Roofs, ceiling(result.GFLOPs, 1, result.Params{"unit": unit, "dtype": dtype, "regime": "burst"}))
	}
	for _, level := range []string{"l1", "l2", "l3", op.DRAM} {
		for _, traffic := range []string{"read", "write", "copy"} {
			c.Roofs = append(c.Roofs, ceiling(result.GBytes, 100, result.Params{"level": level, "traffic": traffic}))
		}
	}
	records := measureOn(d, c)
	if len(records) != 8 || d.mostBound != 1 || d.bound != 0 {
		t.Fatalf("%d records, from %d recipes bound at once, with %d left", len(records), d.mostBound, d.bound)
	}
	for i, r := range records {
		entry, flops := c.Entries[i%4], float64(2*90*64*32*(1+i/4*2))
		us := float64(d.costs[entry].Microseconds())
		want := map[string]float64{
			result.TimeUS: us, result.TimeUSHigh: us, result.FLOPs: flops, result.RoofFraction: flops / us / 1e3,
			result.GroupRowsMin: 33, result.GroupRowsMax: 57, result.Speedup: 0, result.SpeedupOverVendor: 0, result.CastFraction: 0,
		}
		if entry == ours {
			want[result.SpeedupOverVendor] = 10.0 / 12
		} else if entry.quantises() {
			want[result.Speedup], want[result.Speedup+"_low"], want[result.BF16TimeUS] = 1e4/us, 1e4/us, 1e4
			want[result.CastFraction], want[result.ProductsTimeUS] = 0.25, us/2
		}
		for name, value := range want {
			if math.Abs(r.Metrics[name]-value) > 1e-9*value {
				t.Errorf("%s %v: %s is %v, not %v", r.Case, entry, name, r.Metrics[name], value)
			}
		}
		_, backward := r.Metrics[result.SQNRDW]
		if backward != (r.Case == result.FwdBwd) || r.Metrics[result.SQNR] < 40 != entry.quantises() || !(r.Metrics[result.TileError] > 1e-3) ||
			slices.Contains(r.Labels, result.LabelEmulated) != entry.quantises() ||
			r.Details[result.DetailAgainst] == "vendor" != entry.quantises() || r.Details[result.DetailPath] == op.Decoded != (entry == mx) {
			t.Errorf("%+v", r)
		}
	}
}

func TestAPathThatGoesWrongWhenTimedIsNoBaseline(t *testing.T) {
	d, c := stage(t)
	d.alter = func(entry Entry, k *op.Kernel) {
		if real, calls := k.Launch, 0; entry == library {
			k.Launch = func() error {
				if calls++; calls > 1 {
					d.elapsed += time.Millisecond
					return nil
				}
				return real()
			}
		}
	}
	records := measureOn(d, c)
	if r := records[1]; r.Status != result.Wrong || !strings.HasPrefix(r.Reason, "after the timed runs, Y element 0: got NaN") || len(r.Metrics) > 0 {
		t.Errorf("%+v", r)
	}
	if r := records[2]; r.Details[result.DetailAgainst] != "tuned" || math.Abs(r.Metrics[result.Speedup]-1.5) > 1e-9 {
		t.Errorf("%+v", r)
	}
}

func TestABadCastCostsOnlyItsOwnRecord(t *testing.T) {
	d, c := stage(t)
	d.alter = func(entry Entry, k *op.Kernel) {
		if real := k.Stages.Values; entry == mx {
			k.Stages.Values = func(v op.Vector) ([]float64, bool, error) {
				values, folded, err := real(v)
				values[3] = math.Nextafter(values[3], 9)
				return values, folded, err
			}
		}
	}
	for i, r := range measureOn(d, c) {
		if wrong := c.Entries[i%4] == mx; wrong != (r.Status == result.Wrong) || wrong != strings.Contains(r.Reason, "element 3: got") || wrong != (len(r.Metrics) == 0) {
			t.Errorf("%+v", r)
		}
	}
}

func TestGPUAModelsShapeIsMeasured(t *testing.T) {
	d := openGPU(t)
	c := caseOn(t, d, Shape{16640, 5120, 1536, 8})
	c.Effort = Request{}.effort(op.CUDA, 24)
	for _, r := range measureOn(d, c) {
		quantises := r.Params.Text(result.ParamRecipe) != string(op.RecipeBF16)
		if r.Status != result.OK || quantises != (r.Metrics[result.Speedup+"_low"] > 0) || quantises != (r.Metrics[result.CastGBytes] > 0) {
			t.Errorf("%+v", r)
		}
	}
}

func TestAnEmptyGroupsWeightsAreNotCountedAsRead(t *testing.T) {
	d := openCPU(t)
	c := caseOn(t, d, Shape{32, 32, 32, 4}, 0, 32, 32, 32)
	c.Entries = c.Entries[:1]
	for i, r := range measureOn(d, c) {
		// Each product has three matrices, and dW three more of zeros.
		if want := []float64{3, 12}[i] * 32 * 32 * 2; r.Metrics[result.Bytes] != want {
			t.Errorf("%s: %v bytes, want %v", r.Case, r.Metrics[result.Bytes], want)
		}
	}
}

// An untestedCard is a staged device under the name of a GPU that the kernels have not run on.
type untestedCard struct{ op.Device }

func (c untestedCard) Info() op.Info {
	info := c.Device.Info()
	info.Kind, info.Model = op.CUDA, "NVIDIA B200"
	return info
}

func TestAKernelAloneDoesNotBlameAnUntestedCard(t *testing.T) {
	for _, c := range []struct {
		idle   []Entry
		status result.Status
		reason string
	}{
		{[]Entry{ours}, result.Error, "our error"},
		{[]Entry{mx}, result.Error, "our error"},
		{[]Entry{ours, library}, result.Wrong, "a plainer kernel is wrong too"},
	} {
		d, staged := stage(t)
		staged.Entries = c.idle[:1]
		d.alter = func(entry Entry, k *op.Kernel) {
			if slices.Contains(c.idle, entry) {
				k.Launch = func() error { return nil }
			}
		}
		for _, r := range measureOn(untestedCard{d}, staged) {
			if r.Status != c.status || !strings.Contains(r.Reason, c.reason) || d.bound != 0 {
				t.Errorf("%v: %s (%s), with %d kernels left bound", c.idle, r.Status, r.Reason, d.bound)
			}
		}
	}
}
