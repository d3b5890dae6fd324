package simd

import (
	"sync"
	"unsafe"

	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
)

// CombineGrain is the bytes that the assembly takes at a time.
const CombineGrain = 64

// A Combiner sets each element of dst from those of a and b, either of which may be dst itself.
// It is commutative, so two ranks that combine each other's data get the same bits.
type Combiner func(dst, a, b []byte)

// A Combination is a type and one of device.Sum, Prod, Max and Min.
type Combination struct {
	DType     device.DType
	Reduction device.Reduction
}

// Combiner takes any number of elements.
func (isa *ISA) Combiner(c Combination) Combiner {
	return anyLength(isa.Combiners[c], plainCombiner(c))
}

// CombinerBypass is Combiner for results that will not be read soon. Where it can, it stores around the caches.
func (isa *ISA) CombinerBypass(c Combination) Combiner {
	cached := isa.Combiner(c)
	bypassing := anyLength(isa.CombinersBypass[c], cached)
	return func(dst, a, b []byte) {
		if uintptr(unsafe.Pointer(unsafe.SliceData(dst)))%CombineGrain == 0 {
			bypassing(dst, a, b)
		} else {
			cached(dst, a, b)
		}
	}
}

func anyLength(vector, scalar Combiner) Combiner {
	if vector == nil {
		return scalar
	}
	return func(dst, a, b []byte) {
		whole := len(dst) &^ (CombineGrain - 1)
		if whole > 0 {
			vector(dst[:whole], a[:whole], b[:whole])
		}
		if whole < len(dst) {
			scalar(dst[whole:], a[whole:], b[whole:])
		}
	}
}

func plainCombiner(c Combination) Combiner {
	switch c.DType {
	case device.F32:
		return native[float32](c.Reduction)
	case device.F64:
		return native[float64](c.Reduction)
	case device.I8:
		return native[int8](c.Reduction)
	case device.U8:
		return native[uint8](c.Reduction)
	case device.I32:
		return native[int32](c.Reduction)
	case device.U32:
		return native[uint32](c.Reduction)
	case device.I64:
		return native[int64](c.Reduction)
	case device.U64:
		return native[uint64](c.Reduction)
	}
	format, _ := c.DType.Minifloat()
	k := kindOf(c.Reduction)
	if c.DType.Size() == 1 {
		return lookUp(c, format)
	}
	return func(dst, a, b []byte) {
		out, x, y := device.View[uint16](dst), device.View[uint16](a), device.View[uint16](b)
		for i := range out {
			out[i] = combineBits(format, k, x[i], y[i])
		}
	}
}

func native[T device.Element](reduction device.Reduction) Combiner {
	kind := kindOf(reduction)
	return func(dst, a, b []byte) {
		out, x, y := device.View[T](dst), device.View[T](a), device.View[T](b)
		for i := range out {
			out[i] = combineOne(kind, x[i], y[i])
		}
	}
}

// A kind is a reduction as a number, for inner loops.
type kind int

const (
	sumKind kind = iota
	prodKind
	maxKind
	minKind
)

func kindOf(reduction device.Reduction) kind {
	return map[device.Reduction]kind{device.Sum: sumKind, device.Prod: prodKind, device.Max: maxKind, device.Min: minKind}[reduction]
}

func combineOne[T device.Element](k kind, x, y T) T {
	switch k {
	case sumKind:
		return x + y
	case prodKind:
		return x * y
	case maxKind:
		return max(x, y)
	}
	return min(x, y)
}

func combineBits(format lowp.Minifloat, k kind, x, y uint16) uint16 {
	return format.Bits(combineOne(k, format.Value(x), format.Value(y)))
}

var byteTables sync.Map

// lookUp serves the 8-bit floats, for which x86 has no arithmetic, from a table of every pair.
func lookUp(c Combination, format lowp.Minifloat) Combiner {
	stored, known := byteTables.Load(c)
	if !known {
		table, k := new([256][256]byte), kindOf(c.Reduction)
		for pair := range 1 << 16 {
			table[pair>>8][pair&0xff] = byte(combineBits(format, k, uint16(pair>>8), uint16(pair&0xff)))
		}
		stored, _ = byteTables.LoadOrStore(c, table)
	}
	table := stored.(*[256][256]byte)
	return func(dst, a, b []byte) {
		for i := range dst {
			dst[i] = table[a[i]][b[i]]
		}
	}
}
