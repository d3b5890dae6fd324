package cuda

import (
	"cmp"

	"ridgeline/internal/backend/cuda/nvml"
)

// ManagedGPUs returns the model of each GPU that NVIDIA's driver answers for, by its PCI address as sysfs spells it.
// It makes no CUDA context, and CUDA_VISIBLE_DEVICES hides nothing from it. A GPU that does not answer is left out,
// which is an error only if none does.
func ManagedGPUs() (map[string]string, error) { return managedBy(nvml.System) }

func managedBy(library nvml.Library) (map[string]string, error) {
	if err := library.Init(); err != nil {
		return nil, err
	}
	defer library.Shutdown() // counted against Init, so an open sensor is not disturbed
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
