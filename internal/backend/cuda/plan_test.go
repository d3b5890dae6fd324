package cuda

import (
	"testing"

	"pgregory.net/rapid"

	"ridgeline/internal/device"
)

var h100 = properties{
	capability:       90,
	sms:              132,
	threadsPerSM:     2048,
	sharedBytesPerSM: 228 << 10,
	l2Bytes:          50 << 20,
	clockKHz:         1_980_000,
	memoryKHz:        2_619_000,
	busBits:          5120,
}

func TestSpMVSpansCoverEveryRowAndEntryOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lengths := rapid.SliceOfN(rapid.SampledFrom([]int32{0, 0, 0, 1, 27, 31, 2016, 2017, 2048, 2049, 9000}), 1, 700).Draw(t, "lengths")
		starts := []int32{0}
		for i, length := range lengths {
			starts = append(starts, starts[i]+length)
		}
		plan := planSpans(starts)
		var entry, row, piece int32
		splits := plan.splitRows
		for _, s := range plan.spans {
			alignedStart := s.firstEntry &^ (warpSize - 1)
			if s.firstEntry != entry || s.endEntry-alignedStart > spanEntries || s.rows > blockThreads {
				t.Fatalf("%+v does not start at entry %d, or is more than a block holds", s, entry)
			}
			entry = s.endEntry
			if s.rows > 0 {
				row += s.rows
				if s.firstRow != row-s.rows || starts[row] != entry {
					t.Fatalf("%+v is not the whole rows up to %d", s, row)
				}
				continue
			}
			if s.firstRow != piece || splits[0].row != row || piece < splits[0].firstPiece {
				t.Fatalf("%+v is not piece %d of %+v", s, piece, splits[0])
			}
			piece++
			if piece == splits[0].endPiece {
				splits = splits[1:]
				row++
			}
		}
		if int(row) != len(lengths) || entry != starts[row] || piece != plan.pieces || len(splits) > 0 {
			t.Fatalf("the plan ends at row %d, entry %d, piece %d", row, entry, piece)
		}
	})
}

func TestGEMVPlanCoversTheMatrixAndFillsTheGPU(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.Int64Range(1, 1<<32).Draw(t, "rows")
		packs := rapid.Int64Range(1, 1<<32).Draw(t, "packs")
		p := h100.planGEMV(rows, packs)
		covered := p.blocks * blockThreads >> p.groupThreadsLog2 * gemvGroupRows
		if covered < rows || p.slicePacks*p.slices < packs || p.slices > 65535 {
			t.Fatalf("%+v", p)
		}
		if float64(rows)*float64(packs) > 1<<26 && p.blocks*p.slices < 4*h100.sms {
			t.Fatalf("%+v leaves the GPU short of blocks", p)
		}
	})
}

func TestTheoreticalRatesMatchTheDatasheet(t *testing.T) {
	info := h100.info()
	if got := int(info.MemoryGBps); got != 3352 {
		t.Errorf("memory: %d GB/s", got)
	}
	// The datasheet has 67, 34 and 67 TFLOP/s; its 989 for bf16 and f16, 495 for tf32 and 1,979 for FP8 are at 1,830 MHz.
	for i, want := range []int{66, 33, 66, 1070, 1070, 535, 2141} {
		if a := info.Arithmetic[i]; int(a.FLOPsPerClock*info.ClockMHz/1e6) != want {
			t.Errorf("%+v is not %d TFLOP/s", a, want)
		}
	}
	turing := properties{capability: 75}
	if turing.hasTensorCores(device.BF16) || len(turing.info().Arithmetic) != 2 {
		t.Error("sm_75 has no bf16 or f64 tensor cores")
	}
}

func TestThreadPerRowModel(t *testing.T) {
	// One warp: a row of 8 entries and 31 rows of 1, all in column 0.
	starts := []int32{0}
	for row := range int32(32) {
		starts = append(starts, 8+row)
	}
	model := must(modelThreadPerRow(device.SpMV{Rows: 32, HostRowStart: starts, Y: zeroBuffer{}, Columns: zeroBuffer{length: 39}}))
	// The first step touches 5 sectors of values, 5 of columns and 1 of x, and the other seven one of each.
	want := map[string]float64{
		device.ModelActiveLanes: 39.0 / 256,
		device.ModelSectors:     (11 + 7*3) / 24.0,
		device.ModelImbalance:   8 * 32 / 39.0,
	}
	for name, value := range want {
		if model[name] != value {
			t.Errorf("%s = %v, want %v", name, model[name], value)
		}
	}
}

// A zeroBuffer is a buffer in which every element is 0.
type zeroBuffer struct {
	device.Buffer
	length int64
}

func (zeroBuffer) DType() device.DType { return device.F32 }
func (z zeroBuffer) Len() int64        { return z.length }

func (zeroBuffer) Read(_ int64, dst []byte) error {
	clear(dst)
	return nil
}
