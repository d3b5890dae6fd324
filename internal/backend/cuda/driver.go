// Package cuda solves problems on NVIDIA GPUs, through the driver alone: our kernels are embedded,
// and NVIDIA's libraries are loaded where they are present.
package cuda

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"ridgeline/internal/device"
)

// oldestDriver is the CUDA version, times 1000, from which a driver runs code built by any 12.x compiler.
const oldestDriver = 12000

const (
	statusOutOfMemory = 2
	statusNoDevice    = 100
)

var driver = &library{
	title:  "the NVIDIA driver",
	files:  []string{"libcuda.so.1"},
	remedy: "on a machine with NVIDIA GPUs, install driver 525 or later, or give the container access to them",
	explain: func(l *library, status uintptr) string {
		var text *byte
		_, _ = l.value("cuGetErrorString", status, uintptr(unsafe.Pointer(&text))) // a nil string reads as ""
		return unix.BytePtrToString(text)
	},
}

func driverVersion() (int32, error) {
	var version int32
	err := driver.call("cuDriverGetVersion", uintptr(unsafe.Pointer(&version)))
	return version, err
}

func versionText(version int32) string { return fmt.Sprintf("%d.%d", version/1000, version%1000/10) }

func hasStatus(err error, status int32) bool {
	var failure *statusError
	return errors.As(err, &failure) && failure.status == status
}

// Count returns how many GPUs this process may use, at least one, or why there is none.
// The error is an *device.Absent unless a driver is there and broken.
var Count = sync.OnceValues(func() (int, error) {
	version, err := driverVersion()
	if err != nil {
		return 0, err
	}
	if version < oldestDriver {
		return 0, &device.UnavailableError{
			What:   fmt.Sprintf("the NVIDIA driver is too old: it runs CUDA %s, and %s is needed", versionText(version), versionText(oldestDriver)),
			Remedy: "install driver 525 or later",
		}
	}
	var count int32
	if err = driver.call("cuInit", 0); err == nil {
		err = driver.call("cuDeviceGetCount", uintptr(unsafe.Pointer(&count)))
	}
	if hasStatus(err, statusNoDevice) || err == nil && count == 0 {
		return 0, &device.UnavailableError{What: "the NVIDIA driver sees no GPU", Remedy: "check nvidia-smi and CUDA_VISIBLE_DEVICES"}
	}
	if err != nil {
		return 0, fmt.Errorf("the NVIDIA driver does not start: %w; check nvidia-smi", err)
	}
	return int(count), nil
})
