package cpu

import (
	"fmt"

	"ridgeline/internal/device"
)

// operands checks a problem's buffers against its shape, since the assembly checks nothing. It keeps the first error.
type operands struct{ err error }

// operand returns the first elements of a buffer, as many as the product of shape.
func operand[T float32 | float64 | int32 | uint32 | uint16](o *operands, name string, from device.Buffer, shape ...int64) []T {
	if o.err != nil {
		return nil
	}
	b, ok := from.(*buffer)
	if !ok || b.whole == nil {
		o.err = fmt.Errorf("%s is not a live buffer on the CPU", name)
		return nil
	}
	if !matchesDType[T](b.dtype) {
		o.err = fmt.Errorf("%s is %s, where %s is needed", name, b.dtype, typeName[T]())
		return nil
	}
	n := int64(1)
	for _, side := range shape {
		overflows := side > maxMapping || side > 0 && n > maxMapping/side
		if side < 0 || overflows {
			o.err = fmt.Errorf("%s cannot have the shape %v", name, shape)
			return nil
		}
		n *= side
	}
	if n > b.length {
		o.err = fmt.Errorf("%s has %d elements, too few for the shape %v", name, b.length, shape)
		return nil
	}
	return view[T](b.bytes)[:n:n]
}

// matchesDType reports whether T can view a buffer of dtype. uint16 means bf16, and uint32 means any 32-bit type.
func matchesDType[T any](dtype device.DType) bool {
	switch any(*new(T)).(type) {
	case float32:
		return dtype == device.F32
	case float64:
		return dtype == device.F64
	case uint16:
		return dtype == device.BF16
	case int32:
		return dtype == device.I32
	}
	return dtype.Size() == 4
}

func typeName[T any]() string {
	if matchesDType[T](device.BF16) {
		return string(device.BF16)
	}
	return fmt.Sprintf("%T", *new(T))
}

// lengthOf returns a buffer's length, or 0 for a missing buffer, which operand then reports.
func lengthOf(b device.Buffer) int64 {
	if b == nil {
		return 0
	}
	return b.Len()
}
