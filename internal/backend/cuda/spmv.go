package cuda

import (
	"fmt"

	"ridgeline/internal/device"
)

// spmvBaseline is the naive CSR kernel, with one thread for each row.
func spmvBaseline(b *builder, p device.SpMV) device.Kernel {
	b.launch("spmv", typedName("spmv_baseline", p.Y), gridFor(p.Rows), p.Y, p.RowStart, p.Columns, p.Values, p.X, p.Rows)
	model, err := modelThreadPerRow(p)
	b.check(err)
	return device.Kernel{Variant: "thread-per-row", Model: model, Limit: spmvLimit("a thread to a row", model)}
}

// spmvTuned gives each block a span of the entries. A second kernel adds up the rows that were split between blocks.
func spmvTuned(b *builder, p device.SpMV) device.Kernel {
	plan := planSpans(p.HostRowStart)
	partialSums := b.scratch(p.Y.DType(), int64(plan.pieces))
	spans := b.scratchFrom(asInt32s(plan.spans))
	b.launch("spmv", typedName("spmv_spans", p.Y), grid{blocks: int64(len(plan.spans)), threads: blockThreads},
		p.Y, p.RowStart, p.Columns, p.Values, p.X, spans, partialSums)
	if n := len(plan.splitRows); n > 0 {
		splitRows := b.scratchFrom(asInt32s(plan.splitRows))
		b.launch("spmv", typedName("spmv_join", p.Y), gridFor(int64(n)*warpSize), p.Y, partialSums, splitRows, n)
	}
	model, err := modelSpans(p, plan)
	b.check(err)
	return device.Kernel{Variant: "entry-spans", Model: model, Limit: spmvLimit("gathering x", model)}
}

// spmvLimit returns the text that tells the user what limits an SpMV kernel's speed.
func spmvLimit(cause string, model map[string]float64) string {
	if model == nil {
		return "the matrix has no entries"
	}
	return fmt.Sprintf("%s: %.0f%% of lanes active, %.1f sectors to a request",
		cause, 100*model[device.ModelActiveLanes], model[device.ModelSectors])
}
