package cuda

import (
	"errors"

	"ridgeline/internal/backend/cuda/cusparse"
	"ridgeline/internal/device"
)

// spmvVendor runs a sparse matrix-vector product with cuSPARSE.
func spmvVendor(b *builder, p device.SpMV) device.Kernel {
	b.check(addCusparseSpMV(b, p))
	return device.Kernel{Variant: cusparse.Version()}
}

// cusparseHandle returns the device's handle, which it makes on first use.
func (d *Device) cusparseHandle() (*cusparse.Handle, error) {
	if d.cusparse == nil {
		handle, err := cusparse.Create(d.context)
		if err != nil {
			return nil, err
		}
		d.cusparse = handle
		d.onClose(func() { _ = handle.Destroy() })
	}
	return d.cusparse, nil
}

func addCusparseSpMV(b *builder, p device.SpMV) error {
	handle, err := b.cusparseHandle()
	if err != nil {
		return err
	}
	dtype := p.Y.DType()
	stored := libraryTypes[dtype]
	args := cusparse.SpMVArgs{Alpha: hostScalar(dtype, 1), Beta: hostScalar(dtype, 0), ComputeType: stored}
	args.A, err = handle.CreateCSR(cusparse.CSR{
		Rows:       p.Rows,
		Cols:       p.Cols,
		Entries:    p.Values.Len(),
		RowOffsets: addressOf(p.RowStart),
		Columns:    addressOf(p.Columns),
		Values:     addressOf(p.Values),
		DataType:   stored,
	})
	if err != nil {
		return err
	}
	b.onRelease(func() { _ = handle.DestroySpMat(args.A) })
	if args.X, err = handle.CreateDnVec(p.Cols, addressOf(p.X), stored); err != nil {
		return err
	}
	b.onRelease(func() { _ = handle.DestroyDnVec(args.X) })
	if args.Y, err = handle.CreateDnVec(p.Rows, addressOf(p.Y), stored); err != nil {
		return err
	}
	b.onRelease(func() { _ = handle.DestroyDnVec(args.Y) })

	workspaceBytes, err := handle.SpMVBufferSize(args)
	if err != nil {
		return err
	}
	workspace := b.scratch(device.I32, workspaceBytes/device.I32.Size()+1)
	if b.err != nil {
		return b.err
	}
	// Our kernel's planning is not timed, so cuSPARSE also gets to preprocess, if its version can.
	err = handle.SpMVPreprocess(args, workspace.address)
	if _, tooOld := errors.AsType[*device.UnavailableError](err); err != nil && !tooOld {
		return err
	}
	b.addStep(func() error { return handle.SpMV(args, workspace.address) })
	return nil
}
