// Package rdmatest builds sysfs trees of machines with GPUs and RDMA ports, for tests.
package rdmatest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A Tree is the files of one machine. Methods that change it return it, so that calls chain.
type Tree struct {
	Root string
	t    testing.TB
	// nics counts the NICs added, kfdNodes the nodes of the KFD topology.
	nics, kfdNodes int
}

// New returns a machine with nothing in it.
func New(t testing.TB) *Tree { return &Tree{Root: t.TempDir(), t: t} }

func (tree *Tree) must(errs ...error) {
	tree.t.Helper()
	if err := errors.Join(errs...); err != nil {
		tree.t.Fatal(err)
	}
}

// Write creates files in a directory under the root. namesAndTexts alternates a file's name and its contents.
func (tree *Tree) Write(dir string, namesAndTexts ...string) *Tree {
	tree.t.Helper()
	for i := 0; i < len(namesAndTexts); i += 2 {
		path := filepath.Join(tree.Root, dir, namesAndTexts[i])
		tree.must(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(namesAndTexts[i+1]+"\n"), 0o644))
	}
	return tree
}

// Link makes a symbolic link. Both paths are under the root.
func (tree *Tree) Link(name, target string) *Tree {
	tree.t.Helper()
	path := filepath.Join(tree.Root, name)
	tree.must(os.MkdirAll(filepath.Dir(path), 0o755), os.Symlink(filepath.Join(tree.Root, target), path))
	return tree
}

// A Slot is a place on the PCI bus.
type Slot struct {
	// Path leads from the root complex to the device: "pci0000:15/0000:15:01.0/0000:16:00.0".
	Path string
	NUMA int
	// SpeedGT is that of an x16 link, 32 if not given.
	SpeedGT float64
}

func (s Slot) dir() string { return filepath.Join("sys/devices", s.Path) }

// Device adds a PCI device. NUMA node n has the CPUs 4n to 4n+3.
func (tree *Tree) Device(at Slot, vendor, class string) *Tree {
	speed := "32.0 GT/s PCIe"
	if at.SpeedGT > 0 {
		speed = fmt.Sprintf("%.1f GT/s PCIe", at.SpeedGT)
	}
	firstCPU := 4 * max(at.NUMA, 0)
	return tree.Write(at.dir(), "vendor", vendor, "class", class,
		"numa_node", fmt.Sprint(at.NUMA), "local_cpulist", fmt.Sprintf("%d-%d", firstCPU, firstCPU+3),
		"current_link_width", "16", "max_link_width", "16", "current_link_speed", speed, "max_link_speed", speed,
	).Link("sys/bus/pci/devices/"+filepath.Base(at.Path), at.dir())
}

// NVIDIAGPU adds a GPU.
func (tree *Tree) NVIDIAGPU(at Slot) *Tree { return tree.Device(at, "0x10de", "0x030200") }

// AMDGPU adds a GPU that has no ordinal until Claim gives it one.
func (tree *Tree) AMDGPU(at Slot) *Tree { return tree.Device(at, "0x1002", "0x120000") }

// KFDCPU adds a CPU to the topology of AMD's compute driver, the KFD.
func (tree *Tree) KFDCPU() *Tree { return tree.kfdNode(0, 0, 0) }

// KFDGPU adds the GPU or partition at a PCI address to that topology. HIP numbers GPUs in the order in which they are added.
func (tree *Tree) KFDGPU(address string) *Tree {
	const simds = 1216
	var domain, bus, device, function int
	_, err := fmt.Sscanf(address, "%x:%x:%x.%x", &domain, &bus, &device, &function)
	tree.must(err)
	return tree.kfdNode(simds, domain, bus<<8|device<<3|function)
}

func (tree *Tree) kfdNode(simds, domain, location int) *Tree {
	tree.kfdNodes++
	return tree.Write(fmt.Sprint("sys/class/kfd/kfd/topology/nodes/", tree.kfdNodes-1), "properties",
		fmt.Sprintf("simd_count %d\nsimd_id_base 0\nlocation_id %d\ndomain %d", simds, location, domain))
}

// DefaultRoute gives these interfaces, and no others, an IPv4 default route.
func (tree *Tree) DefaultRoute(netdevs ...string) *Tree {
	lines := []string{"Iface\tDestination\tGateway\tFlags\tRefCnt\tUse\tMetric\tMask\tMTU\tWindow\tIRTT"}
	for _, netdev := range netdevs {
		lines = append(lines, netdev+"\t00000000\t0100000A\t0003\t0\t0\t0\t00000000\t0\t0\t0")
	}
	return tree.Write("proc/net", "route", strings.Join(lines, "\n"))
}
