package inventory

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// gpuNode returns a tree with 8 GPUs, each bound to the driver that the function names, and the first deviceFiles of /dev/nvidiaN.
func gpuNode(t *testing.T, deviceFiles int, driver func(gpu int) string) (root string) {
	files := tree{"dev/nvidiactl": "", "dev/nvidia-uvm": ""}
	dir := func(gpu int) string { return fmt.Sprintf("%s/0000:%02x:00.0/", PCIDevices, gpu) }
	for gpu := range 8 {
		files[dir(gpu)+"vendor"] = "0x10de"
		files[dir(gpu)+"class"] = "0x030200"
	}
	for gpu := range deviceFiles {
		files[fmt.Sprint("dev/nvidia", gpu)] = ""
	}
	root = files.write(t)
	for gpu := range 8 {
		if name := driver(gpu); name != "" {
			os.Symlink("../../drivers/"+name, filepath.Join(root, dir(gpu), "driver"))
		}
	}
	return root
}

func TestGPUGrant(t *testing.T) {
	allClaimed := func(int) string { return "nvidia" }
	lastUnclaimed := func(gpu int) string {
		if gpu == 7 {
			return ""
		}
		return "nvidia"
	}
	for _, c := range []struct {
		env         string
		deviceFiles int
		driver      func(int) string
		want        Grant
	}{
		{"", 8, allClaimed, Grant{}},
		{"", 0, allClaimed, Grant{}},
		{"", 2, allClaimed, Grant{}},
		{"CUDA_VISIBLE_DEVICES=", 8, allClaimed, Grant{0, "an empty CUDA_VISIBLE_DEVICES"}},
		{"CUDA_VISIBLE_DEVICES=-1", 8, allClaimed, Grant{0, "CUDA_VISIBLE_DEVICES"}},
		{"CUDA_VISIBLE_DEVICES=2,GPU-8932f937", 8, allClaimed, Grant{2, "CUDA_VISIBLE_DEVICES"}},
		{"CUDA_VISIBLE_DEVICES=0,2,-1,1", 8, allClaimed, Grant{2, "CUDA_VISIBLE_DEVICES"}},
		{"CUDA_VISIBLE_DEVICES=0,1,2,3,4,5,6,7 SLURM_GPUS_ON_NODE=8", 7, lastUnclaimed, Grant{}},
		{"SLURM_GPUS_ON_NODE=4", 8, allClaimed, Grant{4, "Slurm"}},
		{"NVIDIA_VISIBLE_DEVICES=GPU-1,GPU-2 CUDA_VISIBLE_DEVICES=0,1,2,3", 2, allClaimed, Grant{2, "the container"}},
		{"NVIDIA_VISIBLE_DEVICES=void", 2, allClaimed, Grant{2, "the container"}},
		{"NVIDIA_VISIBLE_DEVICES=/var/run/nvidia-container-devices", 1, allClaimed, Grant{1, "the container"}},
		{"KUBERNETES_SERVICE_HOST=x", 2, lastUnclaimed, Grant{2, "the container"}},
		{"NVIDIA_VISIBLE_DEVICES=all", 7, lastUnclaimed, Grant{}},
	} {
		lookup := func(name string) (string, bool) {
			for _, setting := range strings.Fields(c.env) {
				if value, found := strings.CutPrefix(setting, name+"="); found {
					return value, true
				}
			}
			return "", false
		}
		if got := GPUGrant(gpuNode(t, c.deviceFiles, c.driver), lookup); got != c.want {
			t.Errorf("%q with %d device files: got %+v, want %+v", c.env, c.deviceFiles, got, c.want)
		}
	}
}

func TestPassthroughGPUsAreNotCounted(t *testing.T) {
	root := gpuNode(t, 2, func(gpu int) string {
		if gpu < 2 {
			return "nvidia"
		}
		return "vfio-pci"
	})
	if nvidia, _ := GPUsOnBus(root); nvidia != 2 {
		t.Errorf("got %d", nvidia)
	}
}
