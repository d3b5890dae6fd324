package cuda

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"unsafe"

	"ridgeline/internal/device"
	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/rdma"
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

// HostPath has no rate for a GPU that does not reach the host's memory over PCIe, though it may sit on that bus too.
func (d *Device) HostPath() device.HostPath {
	const integrated, usesHostPageTables = 18, 100 // of CUdevice_attribute
	has := func(attribute uintptr) bool {
		var value int32
		return driver.call("cuDeviceGetAttribute", uintptr(unsafe.Pointer(&value)), attribute, d.ordinal) == nil && value != 0
	}
	switch {
	case has(integrated):
		return device.HostPath{}
	case has(usesHostPageTables):
		return device.HostPath{Now: device.Link{Name: "NVLink-C2C"}}
	}
	field := func(function string) int { return int(d.sensor.field(function)) }
	now := pcie{field("nvmlDeviceGetCurrPcieLinkGeneration"), field("nvmlDeviceGetCurrPcieLinkWidth")}
	rated := pcie{field("nvmlDeviceGetMaxPcieLinkGeneration"), field("nvmlDeviceGetMaxPcieLinkWidth")}
	return pciePath("/", d.pciAddress, now, rated)
}

// A pcie is a link. Either number is 0 if unknown.
type pcie struct{ generation, width int }

// speedsGT has each generation's transfers a second, from the first on.
var speedsGT = []float64{2.5, 5, 8, 16, 32, 64, 128}

func pcieOf(p rdma.PCI) pcie { return pcie{slices.Index(speedsGT, p.SpeedGT) + 1, p.Width} }

func (p pcie) link() device.Link {
	if p.generation < 1 || p.generation > len(speedsGT) || p.width < 1 {
		return device.Link{}
	}
	return device.Link{
		Name:   fmt.Sprintf("PCIe %d.0 x%d", p.generation, p.width),
		GBytes: rdma.PCI{SpeedGT: speedsGT[p.generation-1], Width: p.width}.Gbit() / 8,
	}
}

// bestBetween is the most that both ends of a link can do.
func bestBetween(a, b rdma.PCI) pcie {
	ours, theirs := pcieOf(a.Capable()), pcieOf(b.Capable())
	return pcie{min(ours.generation, theirs.generation), min(ours.width, theirs.width)}
}

// pciePath joins what sysfs says to what NVML does: the card's link now, and the best that the system allows it.
func pciePath(root, address string, now, rated pcie) device.HostPath {
	path := device.HostPath{Now: now.link(), Rated: rated.link()}
	card := rdma.PCIAt(root, address)
	// A virtual machine's ports are made up, or missing. The two ends of a real link agree.
	if len(card.Path) == 0 || inventory.InGuest(root) {
		return path
	}
	port := rdma.PCIAt(root, card.Path[len(card.Path)-1])
	if card.Width == 0 || port.Width != card.Width {
		return path
	}
	best := bestBetween(card, port)
	best.generation = min(best.generation, cmp.Or(rated.generation, best.generation))
	path.Now = cmp.Or(path.Now, pcieOf(card).link())
	path.Best = best.link()
	links, visible := uplinks(root, card)
	if !visible || path.Now.GBytes == 0 {
		return path
	}
	path.Narrowest = path.Now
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

// An uplink joins a switch's upstream port, which has the address, to the port above it.
type uplink struct {
	address   string
	now, best device.Link
}

// uplinks returns those of every switch above a card. Below the root complex, a path is a root port and then an upstream
// and a downstream port for each switch. No link lies between the two ports of one switch.
func uplinks(root string, card rdma.PCI) (links []uplink, visible bool) {
	bridges := card.Path[1:]
	if len(bridges)%2 == 0 {
		return nil, false
	}
	for ends := range slices.Chunk(bridges[:len(bridges)-1], 2) {
		above, below := rdma.PCIAt(root, ends[0]), rdma.PCIAt(root, ends[1])
		now := pcieOf(below).link()
		if now.GBytes == 0 || pcieOf(above) != pcieOf(below) {
			return nil, false
		}
		links = append(links, uplink{below.Address, now, bestBetween(above, below).link()})
	}
	return links, true
}
