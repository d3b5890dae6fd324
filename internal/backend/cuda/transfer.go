package cuda

import (
	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
)

// stagingBytes is large enough to reach the link's full rate, and small enough to pin quickly.
const stagingBytes = 32 << 20

// Transfer returns a kernel that times moving a problem's data over the host link: it copies as many bytes as the inputs have
// to the GPU, and the outputs back, through one staging buffer of pinned memory.
func (d *Device) Transfer(inputs, outputs []device.Buffer) (*device.Kernel, error) {
	staging, err := d.context.MemHostAlloc(stagingBytes, driver.MemHostAllocDefault)
	if err != nil {
		return nil, err
	}
	b := &builder{Device: d}
	b.onRelease(func() { _ = d.context.MemFreeHost(staging) })
	addCopies := func(buffers []device.Buffer, copyChunk func(address uintptr, bytes int64) error) {
		for _, each := range buffers {
			whole := each.(*buffer)
			for done := int64(0); done < whole.bytes(); done += stagingBytes {
				b.addStep(func() error { return copyChunk(whole.address+uintptr(done), min(stagingBytes, whole.bytes()-done)) })
			}
		}
	}
	addCopies(inputs, func(address uintptr, bytes int64) error {
		return d.context.MemcpyHtoDAsync(address, staging, bytes, driver.DefaultStream)
	})
	addCopies(outputs, func(address uintptr, bytes int64) error {
		return d.context.MemcpyDtoHAsync(staging, address, bytes, driver.DefaultStream)
	})
	return b.finish(device.Kernel{Variant: "pinned"})
}
