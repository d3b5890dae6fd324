package groupedgemm

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/models"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/groupedgemm/results"
	roofline "ridgeline/internal/suites/roofline/results"
)

// A scriptedDevice wraps a real device. A test can alter its kernels, and its clock advances only by their given costs.
// It runs our tuned kernel in place of the vendor's.
type scriptedDevice struct {
	device.Device
	alter   func(Entry, *device.Kernel)
	costs   map[Entry]time.Duration
	elapsed time.Duration
	// bound is the number of FP8 kernels that are bound now, each holding scratch memory. mostBound is its maximum.
	bound, mostBound int
}

var (
	ours    = Entry{device.RecipeBF16, device.Tuned}
	library = Entry{device.RecipeBF16, device.Vendor}
	mx      = Entry{device.MXFP8, device.Tuned}
	rowwise = Entry{device.FP8Rowwise, device.Tuned}
)

func (s *scriptedDevice) Bind(p device.Problem, impl device.Impl) (*device.Kernel, error) {
	entry := Entry{p.(device.Grouped).Recipe, impl}
	k := must(s.Device.Bind(p, device.Tuned))
	real := *k
	costing := func(share time.Duration, launch func() error) func() error {
		return func() error { s.elapsed += s.costs[entry] / share; return launch() }
	}
	k.Launch = costing(1, real.Launch)
	if entry.quantises() {
		k.Stages.Casts = costing(4, real.Stages.Casts)
		k.Stages.CastWeights = costing(8, real.Stages.CastWeights)
		k.Stages.Products = costing(2, real.Stages.Products)
		s.bound++
		s.mostBound = max(s.mostBound, s.bound)
		k.Release = func() { s.bound--; real.Close() }
	}
	if s.alter != nil {
		s.alter(entry, k)
	}
	return k, nil
}

func (s *scriptedDevice) Time(launch func() error, calls int) (time.Duration, error) {
	start := s.elapsed
	_, err := s.Device.Time(launch, calls)
	return s.elapsed - start, err
}

func newScriptedDevice(t *testing.T) (*scriptedDevice, Case) {
	const ms = time.Millisecond
	d := &scriptedDevice{Device: openCPU(t), costs: map[Entry]time.Duration{ours: 12 * ms, library: 10 * ms, mx: 8 * ms, rowwise: 5 * ms}}
	c := caseOn(t, d, Shape{100, 64, 32, 2}, 33, 90)
	c.Entries = []Entry{ours, library, mx, rowwise}
	return d, c
}

func TestRecordsFollowFromTheSamples(t *testing.T) {
	d, c := newScriptedDevice(t)
	ceiling := func(metric string, value float64, params record.Params) record.Record {
		return record.Record{Params: params, Metrics: map[string]float64{metric: value}}
	}
	for unit, dtype := range map[string]string{"fma": "f32", "tensor": "bf16"} { // a CPU multiplies bf16 on either
		c.Roofs = append(c.Roofs, ceiling(record.GFLOPs, 1, record.Params{"unit": unit, "dtype": dtype, "regime": "burst"}))
	}
	for _, level := range []string{"l1", "l2", "l3", device.DRAM} {
		for _, traffic := range []string{"read", "write", "copy"} {
			c.Roofs = append(c.Roofs, ceiling(record.GBytes, 100, record.Params{"level": level, "traffic": traffic}))
		}
	}
	records := measureOn(d, c)
	if len(records) != 8 || d.mostBound != 1 || d.bound != 0 {
		t.Fatalf("%d records, from %d recipes bound at once, with %d left", len(records), d.mostBound, d.bound)
	}
	for i, r := range records {
		entry := c.Entries[i%4]
		flops := float64(2 * 90 * 64 * 32 * (1 + i/4*2))
		us := float64(d.costs[entry].Microseconds())
		want := map[string]float64{
			record.TimeUS: us, record.TimeUSHigh: us, record.FLOPs: flops, roofline.RoofFraction: flops / us / 1e3,
			results.GroupRowsMin: 33, results.GroupRowsMax: 57, results.Speedup: 0, record.SpeedupOverVendor: 0, results.CastFraction: 0,
		}
		if entry == ours {
			want[record.SpeedupOverVendor] = 10.0 / 12
		} else if entry.quantises() {
			want[results.Speedup] = 1e4 / us
			want[results.Speedup+"_low"] = 1e4 / us
			want[results.BF16TimeUS] = 1e4
			want[results.CastFraction] = 0.25
			want[results.ProductsTimeUS] = us / 2
			want[results.WeightCastTimeUS] = us / 8
			want[results.SpeedupPrecast] = 1e4 / (us * 7 / 8)
			want[results.PaysFrom] = 1
		}
		for name, value := range want {
			if math.Abs(r.Metrics[name]-value) > 1e-9*value {
				t.Errorf("%s %v: %s is %v, not %v", r.Case, entry, name, r.Metrics[name], value)
			}
		}
		_, backward := r.Metrics[results.SQNRDW]
		quantises := entry.quantises()
		rightAccuracy := backward == (r.Case == results.FwdBwd) && (r.Metrics[results.SQNR] < 40) == quantises &&
			r.Metrics[results.TileError] > 1e-3
		rightLabel := slices.Contains(r.Labels, results.LabelEmulated) == quantises
		rightBaseline := (r.Details[record.DetailAgainst] == "vendor") == quantises
		rightPath := (r.Details[results.DetailPath] == device.Decoded) == (entry == mx)
		if !rightAccuracy || !rightLabel || !rightBaseline || !rightPath {
			t.Errorf("%+v", r)
		}
	}
}

func TestEntryThatGoesWrongWhenTimedIsNotTheBaseline(t *testing.T) {
	d, c := newScriptedDevice(t)
	d.alter = func(entry Entry, k *device.Kernel) {
		real := k.Launch
		calls := 0
		if entry == library {
			k.Launch = func() error {
				calls++
				if calls > 1 {
					d.elapsed += time.Millisecond
					return nil
				}
				return real()
			}
		}
	}
	records := measureOn(d, c)
	if r := records[1]; r.Status != record.Wrong || !strings.HasPrefix(r.Reason, "after the timed runs, Y element 0: got NaN") ||
		len(r.Metrics) > 0 {
		t.Errorf("%+v", r)
	}
	if r := records[2]; r.Details[record.DetailAgainst] != "tuned" || math.Abs(r.Metrics[results.Speedup]-1.5) > 1e-9 {
		t.Errorf("%+v", r)
	}
}

func TestTimingErrorFailsOnlyItsOwnEntry(t *testing.T) {
	for _, failing := range []Entry{ours, library, mx} {
		d, c := newScriptedDevice(t)
		d.alter = func(entry Entry, k *device.Kernel) {
			real := k.Launch
			calls := 0
			k.Launch = func() error {
				calls++
				if entry == failing && calls > 1 {
					return errors.New("it cannot be timed")
				}
				return real()
			}
		}
		for i, r := range measureOn(d, c) {
			entry := c.Entries[i%4]
			failed := entry == failing
			hasSpeedup := r.Metrics[results.Speedup] > 0
			if failed != (r.Status == record.Error) || failed != (len(r.Metrics) == 0) || hasSpeedup != (entry.quantises() && !failed) {
				t.Errorf("where %v fails: %+v", failing, r)
			}
		}
	}
}

func TestAnFP8RecipeIsComparedWithTheVendorByItsProducts(t *testing.T) {
	d, c := newScriptedDevice(t)
	theirs := Entry{device.FP8Rowwise, device.Vendor}
	c.Entries = []Entry{ours, library, rowwise, theirs}
	// The vendor's entry is slower than ours with its casts, and faster without them.
	d.costs[theirs] = 8 * time.Millisecond
	d.alter = func(entry Entry, k *device.Kernel) {
		if entry == theirs {
			k.Stages.Products = func() error {
				d.elapsed += 2 * time.Millisecond
				return nil
			}
		}
	}
	overVendor := []float64{10.0 / 12, 0, 2 / 2.5, 0}
	overBF16 := []float64{0, 0, 10.0 / 5, 10.0 / 8}
	for i, r := range measureOn(d, c) {
		if math.Abs(r.Metrics[record.SpeedupOverVendor]-overVendor[i%4]) > 1e-9 || math.Abs(r.Metrics[results.Speedup]-overBF16[i%4]) > 1e-9 {
			t.Errorf("%+v", r)
		}
	}
}

// Regression test: each request has more launches than CUDA can queue while Time holds back the stream.
func TestGPUManyGroupsAreTimed(t *testing.T) {
	d := openGPU(t)
	target := suite.Target{Host: "here", Info: d.Info(), Supports: d.Supports}
	for _, r := range []Request{
		{Models: []models.Model{models.Find("dsv3-671b")}, EPs: []int64{8}, Tokens: 128},
		{Shapes: []Shape{{1024, 2048, 7168, 32}}, Passes: []string{results.FwdBwd}},
		{Shapes: []Shape{{4096, 64, 64, 2048}}, Passes: []string{results.FwdBwd}, Split: Even},
	} {
		for _, c := range casesOf(t, r, target) {
			c.Effort = measure.Effort{Warmup: 20 * time.Millisecond, Turn: 20 * time.Millisecond}
			for _, got := range measureOn(d, c) {
				if got.Status != record.OK || got.Metrics[record.TimeUS] <= 0 {
					t.Errorf("%+v", got)
				}
			}
		}
	}
}

func TestWrongCastFailsOnlyItsOwnEntry(t *testing.T) {
	d, c := newScriptedDevice(t)
	d.alter = func(entry Entry, k *device.Kernel) {
		real := k.Stages.Values
		if entry == mx {
			k.Stages.Values = func(v device.Vector) ([]float64, bool, error) {
				values, folded, err := real(v)
				values[3] = math.Nextafter(values[3], 9)
				return values, folded, err
			}
		}
	}
	for i, r := range measureOn(d, c) {
		if wrong := c.Entries[i%4] == mx; wrong != (r.Status == record.Wrong) || wrong != strings.Contains(r.Reason, "element 3: got") ||
			wrong != (len(r.Metrics) == 0) {
			t.Errorf("%+v", r)
		}
	}
}

func TestGPUAModelsShapeIsMeasured(t *testing.T) {
	d := openGPU(t)
	c := caseOn(t, d, Shape{16640, 5120, 1536, 8})
	c.Effort = Request{}.effort(device.ClassGPU, 24)
	for _, r := range measureOn(d, c) {
		quantises := r.Params.Text(results.ParamRecipe) != string(device.RecipeBF16)
		if r.Status != record.OK || quantises != (r.Metrics[results.Speedup+"_low"] > 0) || quantises != (r.Metrics[results.CastGBytes] > 0) {
			t.Errorf("%+v", r)
		}
	}
}

func TestAnEmptyGroupsWeightsAreNotCountedAsRead(t *testing.T) {
	d := openCPU(t)
	c := caseOn(t, d, Shape{32, 32, 32, 4}, 0, 32, 32, 32)
	c.Entries = c.Entries[:1]
	for i, r := range measureOn(d, c) {
		// Each product touches three 32 × 32 matrices, and dW also has zeros written for the three empty groups.
		if want := []float64{3, 12}[i] * 32 * 32 * 2; r.Metrics[record.Bytes] != want {
			t.Errorf("%s: %v bytes, want %v", r.Case, r.Metrics[record.Bytes], want)
		}
	}
}

// An untestedCard is a device under the name of a GPU that the kernels have not run on.
type untestedCard struct{ device.Device }

func (c untestedCard) Info() device.Info {
	info := c.Device.Info()
	info.Kind = device.CUDA
	info.Model = "NVIDIA B200"
	return info
}

func TestWrongTunedKernelOnUntestedGPUIsNotAHardwareFault(t *testing.T) {
	for _, c := range []struct {
		idle   []Entry
		status record.Status
		reason string
	}{
		{[]Entry{ours}, record.Error, "our error"},
		{[]Entry{mx}, record.Error, "our error"},
		{[]Entry{ours, library}, record.Wrong, "a simpler kernel is wrong too"},
	} {
		d, planned := newScriptedDevice(t)
		planned.Entries = c.idle[:1]
		d.alter = func(entry Entry, k *device.Kernel) {
			if slices.Contains(c.idle, entry) {
				k.Launch = func() error { return nil }
			}
		}
		for _, r := range measureOn(untestedCard{d}, planned) {
			if r.Status != c.status || !strings.Contains(r.Reason, c.reason) || d.bound != 0 {
				t.Errorf("%v: %s (%s), with %d kernels left bound", c.idle, r.Status, r.Reason, d.bound)
			}
		}
	}
}
