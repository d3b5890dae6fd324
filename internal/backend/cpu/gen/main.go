//go:build generate

// Command gen writes package simd's x86 assembly, and the tables that describe it.
//
// Each routine is written once, for any vector width and element type. What differs between AVX2 and AVX-512
// is in targets below and in vector.go.
//
// Its build tag spares `go build ./...` and `go test ./...` from compiling avo, which is large.
package main

import (
	"flag"
	"log"

	. "github.com/mmcloughlin/avo/build"
)

// A target is an instruction set and the shapes that suit it.
type target struct {
	name      string
	bytes     int // in a vector
	registers int
	// A GEMM tile is tileRows × tileVectors accumulators.
	tileRows, tileVectors int
	// tileDepth is how far along K a tile runs, by element size.
	tileDepth map[int]int
	// deepDepth is simd.Tile.DeepDepth. It gains up to 11% on Sapphire and Emerald Rapids,
	// with fewer passes over C and fewer barriers.
	deepDepth int
	// tilePrefetches brings the panels to L1 ahead of their loads. It costs Zen 3 about 2%.
	tilePrefetches bool
	// dotTileRows and maxDotRows are simd.DotTile's Rows and MaxRows.
	dotTileRows, maxDotRows int
	// dotPrefetch is for GEMV's rows. Zen 3's own prefetcher does better without it.
	dotPrefetch prefetch
	// triadInHalves walks both halves of arrays in memory at once, which keeps more misses in flight.
	triadInHalves bool
}

var targets = []target{
	{
		name:           "AVX512",
		bytes:          64,
		registers:      32,
		tileRows:       12,
		tileVectors:    2,
		tileDepth:      map[int]int{4: 512, 8: 384},
		deepDepth:      1024,
		tilePrefetches: true,
		dotTileRows:    6,
		maxDotRows:     48,
		dotPrefetch:    prefetch{level: 1, ahead: 512},
	},
	{
		name:          "AVX2",
		bytes:         32,
		registers:     16,
		tileRows:      6,
		tileVectors:   2,
		tileDepth:     map[int]int{4: 512, 8: 512},
		dotTileRows:   3,
		maxDotRows:    96,
		triadInHalves: true,
	},
}

func main() {
	tablePath := flag.String("tables", "", "where to write the Go tables")
	flag.Parse()

	pause()
	storeRelease()
	moveString()
	fence()
	flush()
	flushFeature()
	// These are narrower than any target, so all share them.
	transposes := map[int]fields{}
	inserts := map[int]fields{}
	insertsAhead := map[int]fields{}
	for _, size := range []int{4, 8} {
		transposes[size] = transpose(vector{target{bytes: 32}, size})
		inserts[size] = sparseInsert(vector{target{bytes: 16}, size})
		insertsAhead[size] = sparseAhead(vector{target{bytes: 16}, size})
	}
	conversions := narrow()

	var sets tables
	for _, t := range targets {
		routines := func(size int) fields {
			v := vector{t, size}
			return fields{
				"Lanes":            v.lanes(),
				"Peak":             peak(v),
				"Triad":            triad(v, false),
				"TriadNonTemporal": triad(v, true),
				"Dots":             dots(v),
				"Tile":             tile(v, "tile", v.multiplyAdd),
				"DotTile":          dotTile(v),
				"Transpose":        transposes[size],
				"Sparse":           listOf("Sparse["+v.goType()+"]", sparseGather(v), inserts[size], insertsAhead[size]),
			}.of("Routines[" + v.goType() + "]")
		}
		words := vector{t, 4}
		sets.add(t.name, fields{
			"VectorBytes":         t.bytes,
			"F32":                 routines(4),
			"F64":                 routines(8),
			"StreamKernels":       streamKernels(words),
			"FFT":                 fft(words),
			"Reducers":            reducers(t, false),
			"ReducersNonTemporal": reducers(t, true),
			"Conversions":         conversions,
			"WeightedSums":        weightedSums(words),
		})
	}
	amxState()
	sets.declare("amxTile", amxTile())
	sets.declare("dpbf16Tile", dpbf16Tile(targets[0]))
	Generate()
	if err := sets.write(*tablePath); err != nil {
		log.Fatal(err)
	}
}
