// Package cuda is the backend for NVIDIA GPUs. It needs only the driver: our kernels are embedded in the binary,
// and NVIDIA's libraries are loaded where they are present. Each library's binding is in a folder below this one.
package cuda

import (
	"fmt"
	"sync"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/backend/cuda/nccl"
	"ridgeline/internal/device"
)

// minDriverVersion is the oldest driver that runs code built by any CUDA 12.x compiler.
const minDriverVersion driver.Version = 12000

// Count returns how many GPUs this process may use. If there is none, it returns an error that says why.
// The error is a *device.UnavailableError, unless a driver is installed and broken.
var Count = sync.OnceValues(func() (int, error) {
	version, err := driver.GetVersion()
	if err != nil {
		return 0, err
	}
	if version < minDriverVersion {
		return 0, &device.UnavailableError{
			What:   fmt.Sprintf("the NVIDIA driver is too old: it runs CUDA %s, and %s is needed", version, minDriverVersion),
			Remedy: "install driver 525 or later",
		}
	}
	var count int
	err = driver.Init()
	if err == nil {
		count, err = driver.DeviceCount()
	}
	if err != nil && !driver.HasResult(err, driver.ErrorNoDevice) {
		return 0, fmt.Errorf("the NVIDIA driver does not start: %w; check nvidia-smi", err)
	}
	if count == 0 {
		return 0, &device.UnavailableError{What: "the NVIDIA driver sees no GPU", Remedy: "check nvidia-smi and CUDA_VISIBLE_DEVICES"}
	}
	return count, nil
})

// NCCLVariable is the environment variable that names a copy of NCCL to load in place of the loader's choice.
const NCCLVariable = nccl.PathVariable

// NCCLVersion returns the version of NCCL, or a *device.UnavailableError where there is none.
func NCCLVersion() (device.NCCLVersion, error) {
	version, err := nccl.GetVersion()
	return device.NCCLVersion(version), err
}
