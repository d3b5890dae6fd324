package cuda

import (
	"errors"
	"maps"
	"path/filepath"
	"testing"

	"ridgeline/internal/backend/cuda/cudatest"
	"ridgeline/internal/backend/cuda/nvml"
	"ridgeline/internal/device"
)

// nvmlWithLostGPU fakes three GPUs, of which the second has fallen off the bus.
const nvmlWithLostGPU = `
	#include <string.h>
	typedef struct { char legacy[16]; unsigned domain, bus, device, id, subsystem; char text[32]; } Pci;
	int nvmlInit_v2(void) { return 0; }
	int nvmlShutdown(void) { return 0; }
	int nvmlDeviceGetCount_v2(unsigned *count) { *count = 3; return 0; }
	int nvmlDeviceGetHandleByIndex_v2(unsigned index, long *gpu) { *gpu = index; return index == 1 ? 15 : 0; }
	int nvmlDeviceGetPciInfo_v3(long gpu, Pci *pci) { *pci = (Pci){.domain = 5 * gpu, .bus = 0xCB, .device = gpu}; return 0; }
	int nvmlDeviceGetName(long gpu, char *name, unsigned size) { strncpy(name, "NVIDIA H100", size); return 0; }`

func TestManagedGPUsLeavesOutALostGPU(t *testing.T) {
	path := filepath.Join(t.TempDir(), "libnvidia-ml.so.1")
	var unavailable *device.UnavailableError
	if _, err := managedBy(nvml.At(path)); !errors.As(err, &unavailable) {
		t.Errorf("without the library: %v", err)
	}
	cudatest.CompileLibrary(t, path, nvmlWithLostGPU)
	got, err := managedBy(nvml.At(path))
	want := map[string]string{"0000:cb:00.0": "NVIDIA H100", "000a:cb:02.0": "NVIDIA H100"}
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}
