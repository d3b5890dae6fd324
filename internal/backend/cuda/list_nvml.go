package cuda

import (
	"cmp"

	"ridgeline/internal/backend/cuda/nvml"
)

// ManagedGPUs returns the model of each GPU that NVML can query, by PCI address in sysfs's form.
// It makes no CUDA context, and ignores CUDA_VISIBLE_DEVICES. A GPU that does not answer is left out.
// It returns an error only if none answers.
func ManagedGPUs() (map[string]string, error) { return managedBy(nvml.System) }

func managedBy(library nvml.Library) (map[string]string, error) {
	if err := library.Init(); err != nil {
		return nil, err
	}
	defer library.Shutdown() // NVML counts Init and Shutdown calls, so this does not close an open sensor
	count, err := library.DeviceCount()
	if err != nil {
		return nil, err
	}
	models := map[string]string{}
	var firstErr error
	for index := range count {
		address, model, err := identify(library, index)
		if err != nil {
			firstErr = cmp.Or(firstErr, err)
			continue
		}
		models[address] = model
	}
	if len(models) == 0 && firstErr != nil {
		return nil, firstErr
	}
	return models, nil
}

func identify(library nvml.Library, index int) (address, model string, err error) {
	gpu, err := library.DeviceByIndex(index)
	if err != nil {
		return "", "", err
	}
	address, err = gpu.PCIAddress()
	if err != nil {
		return "", "", err
	}
	model, err = gpu.Name()
	return address, model, err
}
