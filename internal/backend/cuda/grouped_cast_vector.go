package cuda

import (
	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
)

// castVector reads a vector's codes and scales back, and decodes them.
func (d *Device) castVector(p device.Grouped, o castOperand, arena uintptr, v device.Vector) ([]float64, error) {
	bounds, err := readOffsets(p)
	if err != nil {
		return nil, err
	}
	first, last := int64(bounds[v.Group]), int64(bounds[v.Group+1])
	slab := first/slabCodes + v.Group
	if o.expert {
		first, last, slab = v.Group*p.N, (v.Group+1)*p.N, v.Group*ceilDiv(p.N, slabCodes)
	}
	// Where the vector's first slab of codes is and how far apart they are, and the same for its scales.
	length, code, codeStride := o.columns, (first+v.Index)*o.columns, int64(slabCodes)
	scale, scaleStride := first+v.Index, o.rows
	switch {
	case o.transposed:
		length, code, codeStride = last-first, (slab*o.columns+v.Index)*slabCodes, o.columns*slabCodes
		if scale, scaleStride = v.Group*o.columns+v.Index, o.columns; p.Recipe == device.FP8Block {
			scale = slab*o.columns + v.Index
		}
	case o.expert && p.Recipe == device.FP8Block:
		scale, scaleStride = v.Group*ceilDiv(p.K, slabCodes)*p.N+v.Index, p.N
	}
	if length == 0 {
		return []float64{}, nil
	}
	slabs := ceilDiv(length, slabCodes)
	codes, scales := make([]byte, slabs*slabCodes), make([]float32, slabs)
	if o.transposed {
		err = d.readStrided(codes, arena+o.codes, code/slabCodes, codeStride/slabCodes, slabCodes)
	} else {
		err = d.readStrided(codes[:length], arena+o.codes, code, 1, 1)
	}
	if err == nil && p.Recipe == device.FP8Block {
		err = d.readStrided(device.Bytes(scales), arena+o.scales, scale, scaleStride, device.F32.Size())
	} else if err == nil {
		whole := make([]lowp.BF16, 1)
		err = d.readStrided(device.Bytes(whole), arena+o.scales, scale, 1, device.BF16.Size())
		for i := range scales {
			scales[i] = whole[0].Float32()
		}
	}
	values := make([]float64, length)
	for i := range values {
		values[i] = float64(lowp.FromE4M3(codes[i])) * float64(scales[i/slabCodes])
	}
	return values, err
}
