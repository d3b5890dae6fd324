package cuda

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"unsafe"

	"ridgeline/internal/node/rdma"
	"ridgeline/internal/op"
)

// slots holds an rdma.PCI for each address. Reading one asks the card itself, which is too slow to do between samples.
var slots sync.Map

// slot is the GPU's place in the machine. Its link's speed is stale.
func (c card) slot() rdma.PCI {
	slot, known := slots.Load(c.pciAddress)
	if !known {
		slot, _ = slots.LoadOrStore(c.pciAddress, rdma.PCIAt("/", c.pciAddress))
	}
	return slot.(rdma.PCI)
}

// HostLink has no rate for a GPU that does not reach the host's memory over PCIe, though it may sit on that bus too.
func (d *Device) HostLink() (now, best op.Link) {
	const integrated, usesHostPageTables = 18, 100 // of CUdevice_attribute
	has := func(attribute uintptr) bool {
		var value int32
		return driver.call("cuDeviceGetAttribute", uintptr(unsafe.Pointer(&value)), attribute, d.ordinal) == nil && value != 0
	}
	switch {
	case has(integrated):
		return now, best
	case has(usesHostPageTables):
		return op.Link{Name: "NVLink-C2C"}, best
	}
	if d.sensor.missing != nil {
		return pcieLinks("/", d.pciAddress, pcie{}, 0)
	}
	field := func(function string) int { return int(d.sensor.field(function)) }
	managed := pcie{field("nvmlDeviceGetCurrPcieLinkGeneration"), field("nvmlDeviceGetCurrPcieLinkWidth")}
	return pcieLinks("/", d.pciAddress, managed, field("nvmlDeviceGetMaxPcieLinkGeneration"))
}

// A pcie is a link. Either number is 0 if unknown.
type pcie struct{ generation, width int }

// speedsGT has each generation's transfers a second, from the first on.
var speedsGT = []float64{2.5, 5, 8, 16, 32, 64, 128}

func pcieOf(p rdma.PCI) pcie { return pcie{slices.Index(speedsGT, p.SpeedGT) + 1, p.Width} }

func (p pcie) link() op.Link {
	if p.generation < 1 || p.generation > len(speedsGT) || p.width < 1 {
		return op.Link{}
	}
	return op.Link{
		Name:   fmt.Sprintf("PCIe %d.0 x%d", p.generation, p.width),
		GBytes: rdma.PCI{SpeedGT: speedsGT[p.generation-1], Width: p.width}.Gbit() / 8,
	}
}

// pcieLinks joins what sysfs says to what NVML does: the link now, and the best generation that the system allows.
func pcieLinks(root, address string, managed pcie, bestGeneration int) (now, best op.Link) {
	card := rdma.PCIAt(root, address)
	var port rdma.PCI
	if len(card.Path) > 0 {
		port = rdma.PCIAt(root, card.Path[len(card.Path)-1])
	}
	// A real link has two ends, which agree. A virtual machine's port is made up, or missing.
	if card.Width == 0 || port.Width != card.Width {
		return managed.link(), best
	}
	ours, theirs := pcieOf(card.Capable()), pcieOf(port.Capable())
	most := pcie{min(ours.generation, theirs.generation, cmp.Or(bestGeneration, ours.generation)), min(ours.width, theirs.width)}
	return cmp.Or(managed.link(), pcieOf(card).link()), most.link()
}
