package rdma

import (
	"fmt"
	"slices"
	"testing"

	"ridgeline/internal/inventory/rdma/rdmatest"
)

func ordinals(tree *rdmatest.Tree) (found []int) {
	for _, gpu := range GPUs(tree.Root) {
		found = append(found, gpu.Ordinal)
	}
	return found
}

// partitionedAMDNode has an integrated GPU, two GPUs in eight partitions each, and one GPU that the driver refused.
func partitionedAMDNode(t *testing.T) *rdmatest.Tree {
	const (
		amdGraphics, vgaClass     = "0x1002", "0x030000"
		amdProcessor, cryptoClass = "0x1022", "0x108000"
	)
	tree := rdmatest.New(t).KFDCPU()

	// The integrated GPU shares its slot with other functions of the processor. It takes ordinal 0, and is not listed.
	tree.Device(rdmatest.OnRoot(0xa0, 0, 0), amdGraphics, vgaClass)
	tree.Device(rdmatest.OnRoot(0xa0, 0, 2), amdProcessor, cryptoClass)
	tree.KFDGPU("0000:a1:00.0")

	for gpu := range 3 {
		tree.AMDGPU(rdmatest.OnSwitch(gpu, 0))
	}
	// An SR-IOV virtual function of the first GPU is not listed either.
	virtual := rdmatest.OnSwitch(0, 1)
	tree.AMDGPU(virtual)
	tree.Link("sys/devices/"+virtual.Path+"/physfn", "sys/devices/"+rdmatest.OnSwitch(0, 0).Path)

	// Partitions may all have their GPU's address, or each have a PCI function of its own.
	// The second GPU's take ordinals 1 to 8, and the first GPU's 9 to 16.
	for range 8 {
		tree.KFDGPU(rdmatest.GPUAddress(1))
	}
	for partition := range 8 {
		tree.KFDGPU(fmt.Sprint("0000:13:00.", partition))
	}
	return tree
}

func TestGPUOrdinalsFollowHIPAndCUDA(t *testing.T) {
	for _, c := range []struct {
		name string
		tree *rdmatest.Tree
		want []int
	}{
		{"AMD", rdmatest.AMD(t), []int{2, 3, 1, 0, 6, 7, 5, 4}},
		{"NVIDIA", rdmatest.NVIDIA(t), []int{0, 1, 2, 3, 4, 5, 6, 7}},
		{"partitioned AMD", partitionedAMDNode(t), []int{9, 1, -1}},
	} {
		if got := ordinals(c.tree); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestROCmDir(t *testing.T) {
	tree := rdmatest.New(t)
	for _, step := range [][2]string{
		{"other", ""}, {"rocm/lib/x", "/opt/rocm"}, {"rocm/core-7.9/x", "/opt/rocm/core-7.9"},
		{"rocm/core-7.10/x", "/opt/rocm/core-7.10"}, {"rocm/core-7/x", "/opt/rocm/core-7.10"}, {"rocm/core-8.tar", "/opt/rocm/core-7.10"},
	} {
		if got := ROCmDir(tree.Write("opt", step[0], "").Root, ""); got != step[1] {
			t.Errorf("with %s: %q", step[0], got)
		}
	}
}

func TestROCmDirWithoutHIPIsSkipped(t *testing.T) {
	tree := rdmatest.New(t).Write("opt/rocm", "core-7.10/lib/other.so", "", "core-7.9/lib/libamdhip64.so.7", "")
	tree.Write("site", "full/lib/libamdhip64.so", "", "empty/lib/other.so", "")
	for configured, want := range map[string]string{
		"":            "/opt/rocm/core-7.9",
		"/site/empty": "/opt/rocm/core-7.9",
		"/site/full":  "/site/full",
	} {
		if got := ROCmDir(tree.Root, configured); got != want {
			t.Errorf("%q gives %q", configured, got)
		}
	}
}
