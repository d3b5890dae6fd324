package driver

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"ridgeline/internal/backend/cuda/dynlib"
)

// A Device is a CUdevice. Its methods need no context.
type Device int32

// An Attribute is a CUdevice_attribute.
type Attribute int32

// Sizes are in bytes, clock rates in kHz, and the bus width in bits.
const (
	AttributeClockRate                              Attribute = 13
	AttributeMultiprocessorCount                    Attribute = 16
	AttributeIntegrated                             Attribute = 18
	AttributeMemoryClockRate                        Attribute = 36
	AttributeGlobalMemoryBusWidth                   Attribute = 37
	AttributeL2CacheSize                            Attribute = 38
	AttributeMaxThreadsPerMultiprocessor            Attribute = 39
	AttributeComputeCapabilityMajor                 Attribute = 75
	AttributeComputeCapabilityMinor                 Attribute = 76
	AttributeMaxSharedMemoryPerMultiprocessor       Attribute = 81
	AttributePageableMemoryAccessUsesHostPageTables Attribute = 100
)

// A P2PAttribute is a CUdevice_P2PAttribute.
type P2PAttribute int32

// P2PAttributeNativeAtomicSupported is 1 if a kernel's atomics work on the peer's memory.
const P2PAttributeNativeAtomicSupported P2PAttribute = 3

// DeviceCount returns how many devices CUDA_VISIBLE_DEVICES shows.
func DeviceCount() (int, error) {
	var count int32
	err := library.Call("cuDeviceGetCount", uintptr(unsafe.Pointer(&count)))
	return int(count), err
}

// DeviceByIndex returns one of the visible devices.
func DeviceByIndex(index int) (Device, error) {
	var d Device
	err := library.Call("cuDeviceGet", uintptr(unsafe.Pointer(&d)), uintptr(index))
	return d, err
}

// DeviceByPCIBusID returns the visible device at a PCI address.
func DeviceByPCIBusID(address string) (Device, error) {
	var d Device
	err := library.Call("cuDeviceGetByPCIBusId", uintptr(unsafe.Pointer(&d)), uintptr(unsafe.Pointer(dynlib.CString(address))))
	return d, err
}

// Attribute returns one attribute's value.
func (d Device) Attribute(attribute Attribute) (int64, error) {
	var value int32
	err := library.Call("cuDeviceGetAttribute", uintptr(unsafe.Pointer(&value)), uintptr(attribute), uintptr(d))
	return int64(value), err
}

// Name returns the model.
func (d Device) Name() (string, error) { return d.text("cuDeviceGetName") }

// PCIBusID returns the PCI address, with upper-case digits.
func (d Device) PCIBusID() (string, error) { return d.text("cuDeviceGetPCIBusId") }

func (d Device) text(function string) (string, error) {
	var value [256]byte
	err := library.Call(function, uintptr(unsafe.Pointer(&value)), uintptr(len(value)), uintptr(d))
	return unix.ByteSliceToString(value[:]), err
}

// UUID returns the device's UUID, or the MIG instance's.
func (d Device) UUID() ([16]byte, error) {
	var uuid [16]byte
	err := library.Call("cuDeviceGetUuid_v2", uintptr(unsafe.Pointer(&uuid)), uintptr(d))
	return uuid, err
}

// TotalMem returns the size of the device's memory in bytes.
func (d Device) TotalMem() (int64, error) {
	var bytes int64
	err := library.Call("cuDeviceTotalMem_v2", uintptr(unsafe.Pointer(&bytes)), uintptr(d))
	return bytes, err
}

// CanAccessPeer reports whether d can map the peer's memory.
func (d Device) CanAccessPeer(peer Device) (bool, error) {
	var able int32
	err := library.Call("cuDeviceCanAccessPeer", uintptr(unsafe.Pointer(&able)), uintptr(d), uintptr(peer))
	return able != 0, err
}

// P2PAttribute returns an attribute of the link from d to the peer.
func (d Device) P2PAttribute(attribute P2PAttribute, peer Device) (int64, error) {
	var value int32
	err := library.Call("cuDeviceGetP2PAttribute", uintptr(unsafe.Pointer(&value)), uintptr(attribute), uintptr(d), uintptr(peer))
	return int64(value), err
}
