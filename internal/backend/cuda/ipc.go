package cuda

import (
	"encoding/hex"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
)

// This file shares GPU memory between processes through CUDA IPC. It is not about a thread block's shared memory.

// ipcGranularity is the size of the blocks that the driver allocates. A smaller allocation would share a block, and so an
// IPC handle, with its neighbours.
const ipcGranularity = 2 << 20

// A mappedBuffer is a part of another process's GPU memory. Mapping it makes no context on that process's GPU.
type mappedBuffer struct {
	buffer
	// mapping is the address at which the whole allocation is mapped.
	mapping uintptr
}

func (b *mappedBuffer) Free() {
	_ = b.device.context.IPCCloseMemHandle(b.mapping) // it fails only in a context that is already lost
}

// CanReach reports whether the GPU at a PCI address is this one, or is visible and allows peer access.
func (d *Device) CanReach(pciAddress string) bool {
	peer, err := driver.DeviceByPCIBusID(pciAddress)
	if err != nil {
		return false
	}
	able, err := d.handle.CanAccessPeer(peer)
	return peer == d.handle || err == nil && able
}

// AllocShared allocates memory that lasts until Close, and returns its IPC handle.
func (d *Device) AllocShared(bytes int64) (device.SharedMemory, error) {
	b, err := d.alloc(device.U8, roundUp(bytes, ipcGranularity))
	if err != nil {
		return "", err
	}
	d.onClose(b.Free)
	return d.exportMemory(b.address)
}

// MapShared maps a part of the memory behind an IPC handle.
func (d *Device) MapShared(memory device.SharedMemory, first, words int64) (device.Buffer, error) {
	mapping, err := d.importMemory(memory)
	if driver.HasResult(err, driver.ErrorTooManyPeers) {
		return nil, device.Unsupportedf("a GPU without NVSwitch can have only eight peers")
	}
	if err != nil {
		return nil, err
	}
	part := buffer{device: d, address: mapping + uintptr(first*device.U64.Size()), dtype: device.U64, length: words}
	return &mappedBuffer{buffer: part, mapping: mapping}, nil
}

// exportMemory returns the IPC handle of an allocation, in hexadecimal.
func (d *Device) exportMemory(address uintptr) (device.SharedMemory, error) {
	handle, err := d.context.IPCGetMemHandle(address)
	return device.SharedMemory(hex.EncodeToString(device.Bytes(handle.Words[:]))), err
}

// importMemory maps the allocation that another process has exported, and returns its address.
func (d *Device) importMemory(memory device.SharedMemory) (uintptr, error) {
	bytes, err := hex.DecodeString(string(memory))
	if err != nil {
		return 0, err
	}
	var handle driver.IPCMemHandle
	copy(device.Bytes(handle.Words[:]), bytes)
	return d.context.IPCOpenMemHandle(handle)
}
