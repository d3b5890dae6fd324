// Package nvml is the part of the NVIDIA Management Library that Ridgeline uses. Names follow nvml.h.
// It only reads: nothing here changes a setting of a GPU.
package nvml

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"ridgeline/internal/backend/cuda/dynlib"
)

// A Library is one copy of NVML.
type Library struct{ lib *dynlib.Library }

// System is the copy that the driver installed.
var System = At("libnvidia-ml.so.1")

// At returns the copy in that file, which is loaded at its first call.
func At(file string) Library {
	return Library{&dynlib.Library{
		Title:      "NVML",
		Files:      []string{file},
		Remedy:     "it comes with the NVIDIA driver's utilities",
		StatusText: func(l *dynlib.Library, status int32) string { return l.CallString("nvmlErrorString", status) },
	}}
}

// Init starts NVML. It may be called again, and NVML counts the calls.
func (l Library) Init() error { return l.lib.Call("nvmlInit_v2") }

// Shutdown undoes one Init.
func (l Library) Shutdown() error { return l.lib.Call("nvmlShutdown") }

// DriverVersion returns the kernel driver's version, such as "580.65.06".
func (l Library) DriverVersion() (string, error) {
	var version [96]byte
	err := l.lib.Call("nvmlSystemGetDriverVersion", uintptr(unsafe.Pointer(&version)), uintptr(len(version)))
	return unix.ByteSliceToString(version[:]), err
}

// DeviceCount returns how many GPUs the process may open, whatever CUDA_VISIBLE_DEVICES says.
func (l Library) DeviceCount() (int, error) {
	var count uint32
	err := l.lib.Call("nvmlDeviceGetCount_v2", uintptr(unsafe.Pointer(&count)))
	return int(count), err
}

// DeviceByIndex returns a GPU by NVML's numbering, which is not CUDA's.
func (l Library) DeviceByIndex(index int) (Device, error) {
	d := Device{lib: l.lib}
	err := l.lib.Call("nvmlDeviceGetHandleByIndex_v2", uintptr(index), uintptr(unsafe.Pointer(&d.handle)))
	return d, err
}

// DeviceByPCIBusID returns the GPU at a PCI address.
func (l Library) DeviceByPCIBusID(address string) (Device, error) {
	d := Device{lib: l.lib}
	cAddress := dynlib.CString(address)
	err := l.lib.Call("nvmlDeviceGetHandleByPciBusId_v2", uintptr(unsafe.Pointer(cAddress)), uintptr(unsafe.Pointer(&d.handle)))
	return d, err
}
