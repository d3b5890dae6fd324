// Package cuda solves problems on NVIDIA GPUs, through the driver alone: our kernels are embedded,
// and NVIDIA's libraries are loaded where they are present. The folders below it hold a binding for each library.
package cuda

import (
	"fmt"
	"sync"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/backend/cuda/nccl"
	"ridgeline/internal/device"
)

// minDriverVersion is the first that runs code built by any 12.x compiler.
const minDriverVersion driver.Version = 12000

// Count returns how many GPUs this process may use, at least one, or why there is none.
// The error is a *device.UnavailableError unless a driver is there and broken.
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
