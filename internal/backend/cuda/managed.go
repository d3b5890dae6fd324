package cuda

import (
	"cmp"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// pciInfo is nvmlPciInfo_t.
type pciInfo struct {
	_                   [16]byte // the address as text, in the old form
	domain, bus, device uint32
	_                   [2]uint32 // identifiers of the device and its subsystem
	_                   [32]byte  // the address as text, with a domain wider than sysfs's
}

// Managed returns the model of each GPU that NVIDIA's driver answers for, by its PCI address as sysfs spells it.
// It makes no CUDA context, and CUDA_VISIBLE_DEVICES hides nothing from it. A GPU that does not answer is left out,
// which is an error only if none does.
func Managed() (map[string]string, error) { return managedBy(nvml) }

func managedBy(nvml *library) (map[string]string, error) {
	if err := nvml.call("nvmlInit_v2"); err != nil {
		return nil, err
	}
	defer nvml.call("nvmlShutdown") // counted against nvmlInit, so an open sensor is not disturbed
	var count uint32
	if err := nvml.call("nvmlDeviceGetCount_v2", uintptr(unsafe.Pointer(&count))); err != nil {
		return nil, err
	}
	models := map[string]string{}
	var firstErr error
	for index := range uintptr(count) {
		if address, model, err := identify(nvml, index); err == nil {
			models[address] = model
		} else {
			firstErr = cmp.Or(firstErr, err)
		}
	}
	if len(models) == 0 && firstErr != nil {
		return nil, firstErr
	}
	return models, nil
}

func identify(nvml *library, index uintptr) (address, model string, err error) {
	var (
		handle uintptr
		pci    pciInfo
		name   [96]byte
	)
	if err := nvml.call("nvmlDeviceGetHandleByIndex_v2", index, uintptr(unsafe.Pointer(&handle))); err != nil {
		return "", "", err
	}
	if err := nvml.call("nvmlDeviceGetPciInfo_v3", handle, uintptr(unsafe.Pointer(&pci))); err != nil {
		return "", "", err
	}
	if err := nvml.call("nvmlDeviceGetName", handle, uintptr(unsafe.Pointer(&name)), uintptr(len(name))); err != nil {
		return "", "", err
	}
	return fmt.Sprintf("%04x:%02x:%02x.0", pci.domain, pci.bus, pci.device), unix.ByteSliceToString(name[:]), nil
}
