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

func TestGPUOrdinalsFollowHIPAndCUDA(t *testing.T) {
	// A processor's graphics take ordinal 0. Then come two GPUs in eight partitions each, and one that the driver refused.
	mixed := rdmatest.New(t).Claim("").
		Device(rdmatest.OnRoot(0xa0, 0, 0), "0x1002", "0x030000").
		Device(rdmatest.OnRoot(0xa0, 0, 2), "0x1022", "0x108000").
		Claim("0000:a1:00.0").
		AMDGPU(rdmatest.OnSwitch(0, 0)).AMDGPU(rdmatest.OnSwitch(1, 0)).AMDGPU(rdmatest.OnSwitch(2, 0)).
		AMDGPU(rdmatest.OnSwitch(0, 1)).
		Link("sys/devices/"+rdmatest.OnSwitch(0, 1).Path+"/physfn", "sys/devices/"+rdmatest.OnSwitch(0, 0).Path)
	for range 8 {
		mixed.Claim(rdmatest.GPUAddress(1))
	}
	for partition := range 8 {
		mixed.Claim(fmt.Sprint("0000:13:00.", partition))
	}
	for _, c := range [][2][]int{
		{ordinals(rdmatest.AMD(t)), {2, 3, 1, 0, 6, 7, 5, 4}},
		{ordinals(rdmatest.NVIDIA(t)), {0, 1, 2, 3, 4, 5, 6, 7}},
		{ordinals(mixed), {9, 1, -1}},
	} {
		if !slices.Equal(c[0], c[1]) {
			t.Errorf("got %v, want %v", c[0], c[1])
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
