package cuda

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/rdma"
)

// pciSlots caches an rdma.PCI for each address. Reading one from sysfs queries the GPU, which is too slow to do between samples.
var pciSlots sync.Map

// pciSlot returns the GPU's NUMA node and local CPUs. It is read once, so its link's speed may be stale.
func (gpu properties) pciSlot() rdma.PCI {
	slot, known := pciSlots.Load(gpu.pciAddress)
	if !known {
		slot, _ = pciSlots.LoadOrStore(gpu.pciAddress, rdma.PCIAt("/", gpu.pciAddress))
	}
	return slot.(rdma.PCI)
}

// HostPath describes the links between the GPU and the host's memory.
// It gives no rate for an integrated GPU, or for one that reaches the host's memory over NVLink-C2C.
func (d *Device) HostPath() device.HostPath {
	if d.hasAttribute(driver.AttributeIntegrated) {
		return device.HostPath{}
	}
	if d.hasAttribute(driver.AttributePageableMemoryAccessUsesHostPageTables) {
		return device.HostPath{Current: device.Link{Name: "NVLink-C2C"}}
	}
	var now, rated pcieLink
	if d.sensor.unavailable == nil {
		now.generation, now.width = d.sensor.gpu.CurrentPCIeLink()
		rated.generation, rated.width = d.sensor.gpu.MaxPCIeLink()
	}
	return pciePath("/", d.pciAddress, now, rated)
}

// A pcieLink is a link's generation and its number of lanes. Either is 0 if unknown.
type pcieLink struct{ generation, width int }

// generationSpeedsGT has the rate of each PCIe generation in GT/s, starting with generation 1.
var generationSpeedsGT = []float64{2.5, 5, 8, 16, 32, 64, 128}

func pcieLinkOf(p rdma.PCI) pcieLink {
	return pcieLink{generation: slices.Index(generationSpeedsGT, p.SpeedGT) + 1, width: p.Width}
}

// describe returns the link's name and rate, or the zero Link if it is unknown.
func (p pcieLink) describe() device.Link {
	if p.generation < 1 || p.generation > len(generationSpeedsGT) || p.width < 1 {
		return device.Link{}
	}
	return device.Link{
		Name:   fmt.Sprintf("PCIe %d.0 x%d", p.generation, p.width),
		GBytes: rdma.PCI{SpeedGT: generationSpeedsGT[p.generation-1], Width: p.width}.Gbit() / 8,
	}
}

// bestLink returns the highest generation and width that both ends of a link support.
func bestLink(a, b rdma.PCI) pcieLink {
	first := pcieLinkOf(a.Capable())
	second := pcieLinkOf(b.Capable())
	return pcieLink{generation: min(first.generation, second.generation), width: min(first.width, second.width)}
}

// pciePath combines sysfs under root with what NVML reports: the GPU's link now, and the best that the system allows it.
func pciePath(root, address string, now, rated pcieLink) device.HostPath {
	path := device.HostPath{Current: now.describe(), Rated: rated.describe()}
	gpu := rdma.PCIAt(root, address)
	// A virtual machine's PCIe bridges are emulated or hidden, so only NVML's values are used.
	if len(gpu.Path) == 0 || inventory.IsVirtualMachine(root) {
		return path
	}
	// The two ends of a real link report the same width. If they do not, sysfs cannot be trusted here.
	port := rdma.PCIAt(root, gpu.Path[len(gpu.Path)-1])
	if gpu.Width == 0 || port.Width != gpu.Width {
		return path
	}
	best := bestLink(gpu, port)
	if rated.generation != 0 {
		best.generation = min(best.generation, rated.generation)
	}
	path.Current = cmp.Or(path.Current, pcieLinkOf(gpu).describe())
	path.Max = best.describe()
	links, visible := uplinks(root, gpu)
	if !visible || path.Current.GBytes == 0 {
		return path
	}
	path.Narrowest = path.Current
	for _, up := range links {
		if up.now.GBytes < path.Narrowest.GBytes {
			path.Narrowest = up.now
		}
		if up.now.GBytes < up.best.GBytes {
			path.DegradedUplink = fmt.Sprintf("the uplink of the switch at %s runs at %s, though both its ends can do %s",
				up.address, up.now.Name, up.best.Name)
		}
	}
	return path
}

// An uplink joins a PCIe switch's upstream port to the port above it.
type uplink struct {
	address   string // of the upstream port
	now, best device.Link
}

// uplinks returns the uplink of every PCIe switch above a GPU. visible is false unless sysfs shows them all.
func uplinks(root string, gpu rdma.PCI) (links []uplink, visible bool) {
	path := rdma.PCIeLinks(root, gpu)
	if path == nil {
		return nil, false
	}
	// The last link of the path is the GPU's own.
	for _, link := range path[:len(path)-1] {
		now := pcieLinkOf(link.Below).describe()
		if now.GBytes == 0 || !link.IsReal() {
			return nil, false
		}
		links = append(links, uplink{address: link.Below.Address, now: now, best: bestLink(link.Above, link.Below).describe()})
	}
	return links, true
}
