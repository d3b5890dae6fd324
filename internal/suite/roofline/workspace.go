package roofline

import "ridgeline/internal/op"

// A workspace owns a case's buffers. After its first error it hands out nil, so callers check once.
type workspace struct {
	device  op.Device
	buffers []op.Buffer
	err     error
}

func (w *workspace) alloc(dtype op.DType, n int64) op.Buffer {
	if w.err != nil {
		return nil
	}
	b, err := w.device.Alloc(dtype, n)
	if w.err = err; err != nil {
		return nil
	}
	w.buffers = append(w.buffers, b)
	return b
}

func (w *workspace) filled(dtype op.DType, n int64, source op.Normal) op.Buffer {
	b := w.alloc(dtype, n)
	if w.err == nil {
		w.err = b.Fill(source)
	}
	return b
}

// poisoned is for an input that the host will write: the device touches it first, and so places it.
func (w *workspace) poisoned(dtype op.DType, n int64) op.Buffer {
	b := w.alloc(dtype, n)
	if w.err == nil {
		w.err = b.Poison()
	}
	return b
}

func (w *workspace) free() {
	for _, b := range w.buffers {
		b.Free()
	}
	w.buffers = nil
}
