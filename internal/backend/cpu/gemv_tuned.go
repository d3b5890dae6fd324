package cpu

import (
	"ridgeline/internal/backend/cpu/pool"
	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
)

// tuned returns our GEMV kernel. It divides A among the threads by rows, or by columns if there are few rows.
func (g gemv[T]) tuned() (*device.Kernel, error) {
	// If few rows were divided among the threads, the shares would be uneven, and each thread would still read all of x.
	const fewRows, enoughBytes = 32, 256 // for each thread
	if g.threads > 1 && g.m < fewRows*g.threads && g.n*sizeOf[T]() >= enoughBytes*g.threads {
		return g.splitColumns()
	}
	return g.splitRows()
}

// splitRows gives each thread a range of rows.
func (g gemv[T]) splitRows() (*device.Kernel, error) {
	rows := 0
	if g.n > g.panel() {
		rows = ceilDiv(g.m, g.threads)
	}
	spare, release, err := scratch[T](g.threads, rows)
	if err != nil {
		return nil, err
	}
	return &device.Kernel{
		Launch: g.launcher(func(thread int) {
			lo, hi := pool.Share(g.m, 1, thread, g.threads)
			g.multiply(g.y[lo:hi], spare[thread], lo, 0, g.n)
		}),
		Release: release,
		Variant: g.isa.Name + "-split-rows",
		Limit:   g.tunedLimit(),
		Model:   map[string]float64{device.ModelImbalance: pool.Imbalance(g.m, 1, g.threads)},
	}, nil
}

// splitColumns gives each thread a range of columns, and then adds up their partial results.
func (g gemv[T]) splitColumns() (*device.Kernel, error) {
	arrays, release, err := scratch[T](2*g.threads, g.m)
	if err != nil {
		return nil, err
	}
	partials := arrays[:g.threads]
	spare := arrays[g.threads:]
	line := cacheLine / sizeOf[T]()
	combine := g.split(g.m, line, func(lo, hi int) {
		clear(g.y[lo:hi])
		for _, partial := range partials {
			addTo(g.y[lo:hi], partial[lo:hi])
		}
	})
	return &device.Kernel{
		Launch: g.launcher(func(thread int) {
			lo, hi := pool.Share(g.n, line, thread, g.threads)
			g.multiply(partials[thread], spare[thread], 0, lo, hi)
			g.pool.Barrier()
			combine(thread)
		}),
		Release: release,
		Variant: g.isa.Name + "-split-columns",
		Limit:   g.tunedLimit(),
		Model:   map[string]float64{device.ModelImbalance: pool.Imbalance(g.n, line, g.threads)},
	}, nil
}

// panel returns how many columns are multiplied at a time: as many elements of x as stay in L2 while the rows stream past.
func (g gemv[T]) panel() int { return roundUp(g.threadL2()/4, cacheLine) / sizeOf[T]() }

// multiply sets y to the products of columns lo to hi, for the rows from row on.
// It uses spare, as long as y, if there is more than one panel of columns.
func (g gemv[T]) multiply(y, spare []T, row, lo, hi int) {
	if len(y) == 0 {
		return
	}
	a := g.a[row*g.n:]
	panel := g.panel()
	g.dots(y, a[lo:], g.x[lo:min(lo+panel, hi)])
	for lo += panel; lo < hi; lo += panel {
		g.dots(spare[:len(y)], a[lo:], g.x[lo:min(lo+panel, hi)])
		addTo(y, spare[:len(y)])
	}
}

// simd's Dots cuts the rows that it is given into bands, and reads one row of each at a time. bandBytes is the size of a band, which
// is long enough for the hardware prefetcher. Bands that lie a large power of two apart read up to a sixth slower.
const bandBytes = 256 << 10

func (g gemv[T]) dots(y, a, x []T) {
	dots := simd.For[T](g.isa).Dots
	rows := simd.DotBands * ceilDiv(bandBytes, max(1, g.n*sizeOf[T]()))
	for row := 0; row < len(y); row += rows {
		dots(y[row:min(row+rows, len(y))], a[row*g.n:], x, g.n)
	}
}

func (g gemv[T]) tunedLimit() string {
	lanes := simd.For[T](g.isa).Lanes
	level := g.smallestLevelFor(len(g.a) * sizeOf[T]())
	switch {
	case lanes == 1:
		return "scalar loads and multiply-adds, one for each entry of A"
	case g.n < 4*lanes:
		return "rows are so short that adding up a vector's lanes outweighs the products"
	case level != "memory":
		return "read bandwidth (" + level + " when hot): each entry of A is used once"
	}
	return "memory read bandwidth: each entry of A is used once"
}

func addTo[T simd.Float](sums, terms []T) {
	for i, term := range terms {
		sums[i] += term
	}
}
