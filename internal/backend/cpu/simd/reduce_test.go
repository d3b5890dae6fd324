package simd

import (
	"bytes"
	"math"
	"testing"

	"ridgeline/internal/device"
)

func TestReducersMatchGeneric(t *testing.T) {
	for _, isa := range Available() {
		for c := range isa.Reducers {
			const elements, guard = 1037, 64
			size := int(c.DType.Size())
			operand := func(key uint64) (data []byte) {
				for i := range uint64(elements) {
					bits := device.Hash(key, i)
					if !c.DType.IsInteger() {
						bits = c.DType.Bits(math.Ldexp(float64(int16(bits)|1), int(bits>>60)-20))
					}
					data = append(data, device.Bytes([]uint64{bits})[:size]...)
				}
				return data
			}
			a := operand(1)
			b := operand(2)
			for _, reduce := range []Reducer{isa.Reducer(c), isa.ReducerNonTemporal(c)} {
				for _, start := range []int{0, size} { // on a cache line, and off it
					got := guarded[byte](t, (elements*size/guard+2)*guard)
					want := bytes.Clone(got)
					reduce(got[start:][:len(a)], a, b)
					genericReducer(c)(want[start:][:len(a)], b, a)
					if !bytes.Equal(got, want) {
						t.Errorf("%s %v differs from plain Go", isa.Name, c)
					}
				}
			}
		}
	}
}
