package cuda

import (
	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
)

// gpuPageBytes is the size of the GPU's large page. A dmabuf must cover whole pages that no other allocation shares.
const gpuPageBytes = 2 << 20

// rdmaMemory implements device.RDMAMemory.
type rdmaMemory struct {
	context *driver.Context
	address uintptr
	bytes   int64
}

// AllocateForRDMA allocates memory on the GPU at a PCI address, for a NIC to read and write. It is a device.RDMAAllocator.
// It loads no kernel, so it works on any model of GPU.
func AllocateForRDMA(pciAddress string, bytes int) (device.RDMAMemory, error) {
	if _, err := Count(); err != nil {
		return nil, err
	}
	gpu, err := driver.DeviceByPCIBusID(pciAddress)
	if err != nil {
		return nil, err
	}
	m := &rdmaMemory{bytes: roundUp(int64(bytes), gpuPageBytes)}
	if m.context, err = gpu.RetainPrimaryContext(); err != nil {
		return nil, err
	}
	if m.address, err = m.context.MemAlloc(m.bytes); err != nil {
		_ = m.context.Release()
		return nil, err
	}
	return m, nil
}

func (m *rdmaMemory) Address() uintptr { return m.address }

func (m *rdmaMemory) DMABuf(overPCIe bool) (int, error) {
	return m.context.MemGetDMABuf(m.address, m.bytes, overPCIe)
}

func (m *rdmaMemory) ReadAt(into []byte, offset int) error {
	return m.context.MemcpyDtoH(into, m.address+uintptr(offset))
}

// WriteAt copies to the GPU and then synchronizes, since a copy from pageable memory may return before the data has arrived.
func (m *rdmaMemory) WriteAt(from []byte, offset int) error {
	if err := m.context.MemcpyHtoD(m.address+uintptr(offset), from); err != nil {
		return err
	}
	return m.context.Synchronize()
}

func (m *rdmaMemory) Zero(offset, bytes int) error {
	if err := m.context.MemsetD8(m.address+uintptr(offset), 0, int64(bytes)); err != nil {
		return err
	}
	return m.context.Synchronize()
}

func (m *rdmaMemory) Close() {
	_ = m.context.MemFree(m.address)
	_ = m.context.Release()
}
