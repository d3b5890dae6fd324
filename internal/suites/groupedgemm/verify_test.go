package groupedgemm

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/groupedgemm/results"
	"ridgeline/internal/verify"
)

// trialAfterOneRun returns a trial that has run one entry correctly, so that a test can corrupt its outputs.
func trialAfterOneRun(t *testing.T, d device.Device, c Case, entry Entry) (*trial, *candidate) {
	t.Helper()
	trial := must(newTrial(c, d))
	t.Cleanup(trial.close)
	must(0, trial.load(results.FwdBwd))
	e := trial.addCandidate(entry)
	if !e.OK() {
		t.Fatalf("%v: %s", entry, e.Reason)
	}
	return trial, e
}

// takingAnyRows returns the entries that accept any group sizes. cuBLASLt's block scales need a multiple of 4 rows.
func takingAnyRows(entries []Entry) []Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return e == Entry{device.FP8Block, device.Vendor} })
}

func valuesOf(b device.Buffer) []float64 {
	values := make([]float64, b.Len())
	must(0, verify.Values(b)(values, 0))
	return values
}

func overwrite(b device.Buffer, first int64, values ...float64) {
	raw := device.Bytes(make([]uint16, len(values)))
	device.BF16.Encode(raw, values)
	must(0, b.Write(first, raw))
}

func testPlantedErrorsAreCaught(t *testing.T, d device.Device) {
	const n, k = 160, 288
	c := caseOn(t, d, Shape{300, n, k, 3}, 150, 150, 279)
	for _, entry := range takingAnyRows(c.Entries) {
		trial, e := trialAfterOneRun(t, d, c, entry)
		p := trial.buffers
		for product, out := range []device.Buffer{p.Y, p.DA, p.DW} {
			right := valuesOf(out)
			rms := verify.Norm(right) / math.Sqrt(float64(len(right)))
			// The corner of the last ragged tile, and an element of the tail or of the empty group.
			corner := []int64{279*n - 1, 279*k - 1, 3*n*k - 1}[product]
			zero := []int64{279 * n, 300*k - 1, n*k + 77}[product]
			for _, planted := range []struct {
				index int64
				by    float64
			}{{3*n + 70, rms / 10}, {corner, -rms / 10}, {out.Len() / 4, math.NaN()}, {zero, 1e-30}} {
				overwrite(out, planted.index, right[planted.index]+planted.by)
				want := fmt.Sprintf("%s element %d: got ", verify.OutputNames[product], planted.index)
				if fault := must(trial.checkOutputs(e)); !strings.HasPrefix(fault, want) {
					t.Errorf("%v: want %q, and got %q", entry, want, fault)
				}
				overwrite(out, planted.index, right[planted.index])
			}
		}
	}
}

func TestCPUPlantedErrorsAreCaught(t *testing.T) { testPlantedErrorsAreCaught(t, openCPU(t)) }
func TestGPUPlantedErrorsAreCaught(t *testing.T) { testPlantedErrorsAreCaught(t, openGPU(t)) }

func testSlightlyWrongTileIsCaught(t *testing.T, d device.Device) {
	const n = 256
	trial, e := trialAfterOneRun(t, d, caseOn(t, d, Shape{256, n, 256, 1}), Entry{device.MXFP8, device.Tuned})
	y := valuesOf(trial.buffers.Y)
	// The small elements of every eighth row change by 0.6% of the RMS. That is within an element's tolerance, but not the tile's.
	for row := 128; row < 256; row += 8 {
		for i := row*n + 128; i < (row+1)*n; i++ {
			if math.Abs(y[i]) < 16 {
				y[i] += 0.1
			}
		}
	}
	overwrite(trial.buffers.Y, 0, y...)
	if fault := must(trial.checkOutputs(e)); !strings.HasPrefix(fault, fmt.Sprintf("Y's tile from element %d ", 128*n+128)) {
		t.Errorf("%q", fault)
	}
}

func TestCPUASlightlyWrongTileIsCaught(t *testing.T) { testSlightlyWrongTileIsCaught(t, openCPU(t)) }
func TestGPUASlightlyWrongTileIsCaught(t *testing.T) { testSlightlyWrongTileIsCaught(t, openGPU(t)) }

func TestGPUReferenceAgreesWithFloat64(t *testing.T) {
	d := openGPU(t)
	c := caseOn(t, d, Shape{4400, 160, 96, 3}, 33, 4200, 4390)
	for _, entry := range takingAnyRows(c.Entries) {
		trial, e := trialAfterOneRun(t, d, c, entry)
		host := trial.verifier(entry.Recipe)
		host.Device = nil
		for product, got := range e.grades {
			want := must(host.Check(device.Product(product)))
			if want.Fault != "" || !(math.Abs(got.SQNR-want.SQNR) < 0.01) || !(math.Abs(got.TileError/want.TileError-1) < 1e-3) {
				t.Errorf("%v, product %d: got %+v, want %+v", entry, product, got, want)
			}
		}
	}
}

// A blindChecker takes every reference to be 0, and finds nothing wrong.
type blindChecker struct{ device.TileChecker }

func (blindChecker) CheckTiles(a device.TileCheck) ([]device.CheckedTile, error) {
	return []device.CheckedTile{{Bad: -1}}, nil
}

func TestAWrongTileCheckerIsCaught(t *testing.T) {
	d := openCPU(t)
	trial, _ := trialAfterOneRun(t, d, caseOn(t, d, Shape{64, 32, 32, 1}), Entry{device.MXFP8, device.Tuned})
	verifier := trial.verifier(device.MXFP8)
	verifier.Device = blindChecker{}
	if fault := must(verifier.Check(device.Forward)).Fault; !strings.Contains(fault, "is itself wrong: element 0: got 0") {
		t.Errorf("%q", fault)
	}
}

func TestClippedInputsFailTheMinimumSQNR(t *testing.T) {
	d := openCPU(t)
	trial := must(newTrial(caseOn(t, d, Shape{256, 256, 256, 1}), d))
	defer trial.close()
	// Quantisation clips each of these values to 1.75.
	trial.distort = func(_ uint64, _ int64, x float64) float64 { return math.Copysign(1.9375, x) }
	must(0, trial.load(results.Fwd))
	if e := trial.addCandidate(Entry{device.MXFP8, device.Tuned}); e.Status != record.Wrong ||
		e.Reason != "Y has an SQNR of 14.7 dB, and mxfp8 must reach 27" {
		t.Errorf("%s: %s", e.Status, e.Reason)
	}
}

func TestMinimumSQNRDoesNotApplyToFewElements(t *testing.T) {
	d := openCPU(t)
	// Each seed is the first for which a correct result with so few elements has an SQNR below the recipe's minimum.
	for _, test := range []struct {
		product device.Product
		shape   Shape
		seed    uint64
		floor   float64
	}{
		{product: device.Forward, shape: Shape{M: 2, N: 32, K: 32768, G: 1}, seed: 3, floor: 27},
		{product: device.InputGradient, shape: Shape{M: 2, N: 32768, K: 32, G: 1}, seed: 6, floor: 26},
	} {
		c := caseOn(t, d, test.shape)
		c.Entries = []Entry{mx}
		c.Seed = test.seed
		if sqnr := expectRight(t, d, c, nil)[0].grades[test.product].SQNR; sqnr >= test.floor {
			t.Errorf("%v: the SQNR is %.1f dB, so this seed no longer tests the floor", test.shape, sqnr)
		}
	}
}
