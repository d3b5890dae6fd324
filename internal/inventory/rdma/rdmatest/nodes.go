package rdmatest

import (
	"fmt"
	"testing"
)

// OnSwitch returns one of up to 8 slots on one of up to 8 PCIe switches. The first four switches are on NUMA node 0.
func OnSwitch(number, slot int) Slot {
	bus := 0x10 * (number + 1)
	return Slot{NUMA: number / 4, Path: fmt.Sprintf("pci0000:%02x/0000:%02[1]x:01.0/0000:%02x:00.0/0000:%02x:%02x.0/0000:%02x:00.0",
		bus, bus+1, bus+2, slot, bus+3+slot)}
}

// OnRoot returns a slot under a root complex of its own, at a bus from 0xa0 up.
func OnRoot(bus, numa, function int) Slot {
	return Slot{NUMA: numa, Path: fmt.Sprintf("pci0000:%02x/0000:%02[1]x:01.0/0000:%02x:00.%d", bus, bus+1, function)}
}

// GPUAddress returns the PCI address of GPU i in the trees that AMD and NVIDIA return.
func GPUAddress(i int) string { return fmt.Sprintf("0000:%02x:00.0", 0x10*(i+1)+3) }

// HIPOrder lists the GPUs of the tree that AMD returns, in HIP's device order.
var HIPOrder = []int{3, 2, 0, 1, 7, 6, 4, 5}

// AMD returns a node like one with 8 MI300X. gpu i shares a switch with the RoCE port bnxt_re<i>, whose interface is rail<i>.
// mlx5_0 has the default route.
func AMD(t testing.TB) *Tree {
	tree := New(t).KFDCPU().KFDCPU()
	for i := range 8 {
		tree.AMDGPU(OnSwitch(i, 0)).KFDGPU(GPUAddress(HIPOrder[i])).
			NIC(NIC{Name: fmt.Sprint("bnxt_re", i), Slot: OnSwitch(i, 1), Netdev: fmt.Sprint("rail", i), Model: "0x1760"})
	}
	return tree.NIC(NIC{Name: "mlx5_0", Slot: OnRoot(0xa0, 0, 0), Netdev: "eth0", Model: "MT4125", RateGbit: 100}).
		DefaultRoute("eth0").Write("opt/rocm", "lib/libamdhip64.so", "")
}

// NVIDIA returns a node like a DGX H100. gpu i shares a switch with the InfiniBand port mlx5_<i>.
// mlx5_8 and mlx5_9 are for storage, and mlx5_10 has the default route.
func NVIDIA(t testing.TB) *Tree {
	tree := New(t)
	for i := range 8 {
		tree.NVIDIAGPU(OnSwitch(i, 0)).NIC(NIC{Name: fmt.Sprint("mlx5_", i), Slot: OnSwitch(i, 1)})
	}
	return tree.NIC(NIC{Name: "mlx5_8", Slot: OnRoot(0xa0, 0, 0)}).NIC(NIC{Name: "mlx5_9", Slot: OnRoot(0xb0, 1, 0)}).
		NIC(NIC{Name: "mlx5_10", Slot: OnRoot(0xa0, 0, 1), Netdev: "eth0", RateGbit: 100}).DefaultRoute("eth0").
		Device(OnRoot(0xc0, 1, 0), "0x10de", "0x068000"). // an NVSwitch
		Device(OnRoot(0xd0, 0, 0), "0x1a03", "0x030000")  // the BMC's display
}

// HostOnly returns a node with no GPU and the RoCE ports mlx5_<i>, whose interfaces are rail<i>.
func HostOnly(t testing.TB, ports int) *Tree {
	tree := New(t)
	for i := range ports {
		tree.NIC(NIC{Name: fmt.Sprint("mlx5_", i), Slot: OnSwitch(i, 0), Netdev: fmt.Sprint("rail", i)})
	}
	return tree
}
