package cuda

import "ridgeline/internal/device"

const (
	sectorBytes = 32
	// modelSamples is how many warps, spread over the matrix, have their requests followed.
	modelSamples = 64
)

// sectorCount follows warps through their three loads: values, columns and x.
type sectorCount struct {
	matrix            device.SpMV
	sectors, requests int
	err               error
}

// step counts one warp's loads for the given entries.
func (s *sectorCount) step(entries []int64) {
	if len(entries) == 0 || s.err != nil {
		return
	}
	size := s.matrix.Y.DType().Size()
	touched := map[[2]int64]bool{}
	for _, entry := range entries {
		column := make([]int32, 1)
		if s.err = s.matrix.Columns.Read(entry, device.Bytes(column)); s.err != nil {
			return
		}
		for array, offset := range []int64{entry * size, entry * 4, int64(column[0]) * size} {
			touched[[2]int64{int64(array), offset / sectorBytes}] = true
		}
	}
	s.sectors, s.requests = s.sectors+len(touched), s.requests+3
}

// sampled visits numbers spread evenly below n, in order.
func sampled(n int64, visit func(int64)) {
	samples := min(modelSamples, n)
	for i := range samples {
		visit((2*i + 1) * n / (2 * samples))
	}
}

func modelThreadPerRow(p device.SpMV) (map[string]float64, error) {
	starts, entries := p.HostRowStart, p.Columns.Len()
	if entries == 0 {
		return nil, nil
	}
	length := func(row int64) int64 { return int64(starts[row+1] - starts[row]) }
	// A warp takes as many steps as its longest row.
	steps := make([]int64, ceilDiv(p.Rows, warp))
	var total, longest int64
	for row := range p.Rows {
		steps[row/warp] = max(steps[row/warp], length(row))
	}
	for _, s := range steps {
		total, longest = total+s, max(longest, s)
	}
	count := sectorCount{matrix: p}
	var current, before int64
	sampled(total, func(step int64) {
		for ; step >= before+steps[current]; current++ {
			before += steps[current]
		}
		var active []int64
		for row := current * warp; row < min(p.Rows, (current+1)*warp); row++ {
			if step-before < length(row) {
				active = append(active, int64(starts[row])+step-before)
			}
		}
		count.step(active)
	})
	return map[string]float64{
		device.ModelActiveLanes: float64(entries) / float64(total*warp),
		device.ModelSectors:     float64(count.sectors) / float64(count.requests),
		device.ModelImbalance:   float64(longest*p.Rows) / float64(entries),
	}, count.err
}

func modelSpans(p device.SpMV, plan spanPlan) (map[string]float64, error) {
	entries := p.Columns.Len()
	if entries == 0 {
		return nil, nil
	}
	var longest int64
	for _, s := range plan.spans {
		longest = max(longest, int64(s.endEntry-s.firstEntry))
	}
	count := sectorCount{matrix: p}
	sampled(entries, func(entry int64) {
		var active []int64
		for i := entry &^ (warp - 1); i < min(entries, entry|(warp-1)+1); i++ {
			active = append(active, i)
		}
		count.step(active)
	})
	blocks := int64(len(plan.spans))
	return map[string]float64{
		device.ModelActiveLanes: float64(entries) / float64(blocks*spanEntries),
		device.ModelSectors:     float64(count.sectors) / float64(count.requests),
		device.ModelImbalance:   float64(longest*blocks) / float64(entries),
	}, count.err
}
