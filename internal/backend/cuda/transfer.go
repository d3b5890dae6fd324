package cuda

import (
	"unsafe"

	"ridgeline/internal/device"
)

// stagingBytes is large enough to reach the link's full rate, and small enough to pin quickly.
const stagingBytes = 32 << 20

// Transfer moves each buffer's bytes over the link, through one piece of pinned host memory.
func (d *Device) Transfer(inputs, outputs []device.Buffer) (*device.Kernel, error) {
	b := &binding{Device: d}
	var staging uintptr
	b.fail(d.call(driver, "cuMemHostAlloc", uintptr(unsafe.Pointer(&staging)), stagingBytes, 0))
	b.releases = append(b.releases, func() { _ = d.call(driver, "cuMemFreeHost", staging) })
	// Many pieces could overfill the queue behind the gate. They are slower to run than to queue, so they need none.
	b.steps = append(b.steps, func() error { d.signals.open(); return nil })
	pieces := func(buffers []device.Buffer, move func(address, bytes uintptr) error) {
		for _, each := range buffers {
			whole := each.(*buffer)
			for done := int64(0); done < whole.bytes(); done += stagingBytes {
				b.steps = append(b.steps, func() error {
					return move(whole.address+uintptr(done), uintptr(min(stagingBytes, whole.bytes()-done)))
				})
			}
		}
	}
	pieces(inputs, func(address, bytes uintptr) error {
		return d.call(driver, "cuMemcpyHtoDAsync_v2", address, staging, bytes, 0)
	})
	pieces(outputs, func(address, bytes uintptr) error {
		return d.call(driver, "cuMemcpyDtoHAsync_v2", staging, address, bytes, 0)
	})
	return b.finish(device.Kernel{Variant: "pinned"})
}
