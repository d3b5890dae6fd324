package cuda

import (
	"fmt"

	"ridgeline/internal/device"
)

func spmvBaseline(b *binding, p device.SpMV) device.Kernel {
	b.launch("spmv", typed("spmv_baseline", p.Y), oneEach(p.Rows), p.Y, p.RowStart, p.Columns, p.Values, p.X, p.Rows)
	model, err := modelThreadPerRow(p)
	b.fail(err)
	return device.Kernel{Variant: "thread-per-row", Model: model, Limit: spmvLimit("a thread to a row", model)}
}

func spmvTuned(b *binding, p device.SpMV) device.Kernel {
	plan := planSpans(p.HostRowStart)
	partial := b.scratch(p.Y.DType(), int64(plan.pieces))
	b.launch("spmv", typed("spmv_spans", p.Y), grid{blocks: int64(len(plan.spans)), threads: blockThreads},
		p.Y, p.RowStart, p.Columns, p.Values, p.X, b.table(words(plan.spans)), partial)
	if len(plan.cutRows) > 0 {
		b.launch("spmv", typed("spmv_join", p.Y), oneEach(int64(len(plan.cutRows))*warp),
			p.Y, partial, b.table(words(plan.cutRows)), len(plan.cutRows))
	}
	model, err := modelSpans(p, plan)
	b.fail(err)
	return device.Kernel{Variant: "entry-spans", Model: model, Limit: spmvLimit("gathering x", model)}
}

func spmvLimit(cause string, model map[string]float64) string {
	if model == nil {
		return "the matrix has no entries"
	}
	return fmt.Sprintf("%s: %.0f%% of lanes active, %.1f sectors to a request", cause, 100*model[device.ModelActiveLanes], model[device.ModelSectors])
}
