package rdma

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/sysfs"
)

// PCI is a device's place in the machine, and its own link. Widths and speeds are 0 where unknown.
type PCI struct {
	Address string `json:"address"`
	// Path is the root complex, such as "pci0000:15", and then each bridge down to the device.
	Path       []string `json:"path,omitempty"`
	NUMA       int      `json:"numa"` // -1 if unknown
	CPUs       []int    `json:"cpus,omitempty"`
	Width      int      `json:"width,omitempty"`
	MaxWidth   int      `json:"max_width,omitempty"`
	SpeedGT    float64  `json:"speed_gt,omitempty"`
	MaxSpeedGT float64  `json:"max_speed_gt,omitempty"`
}

var (
	pciAddress  = regexp.MustCompile(`^[0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]$`)
	rootComplex = regexp.MustCompile(`^pci[0-9a-f]{4,}:[0-9a-f]{2}$`)
)

// PCIAt describes the device at a PCI address. If sysfs does not show the device, only the address is set.
func PCIAt(root, address string) PCI {
	if p := readPCI(filepath.Join(root, inventory.PCIDevices, address)); p != nil {
		return *p
	}
	return PCI{Address: address, NUMA: -1}
}

// readPCI follows a link to a device. It returns nil for one that is not on a PCI bus.
func readPCI(link string) *PCI {
	dir, err := filepath.EvalSymlinks(link)
	if err != nil || !pciAddress.MatchString(filepath.Base(dir)) {
		return nil
	}
	p := &PCI{
		Address:    filepath.Base(dir),
		NUMA:       -1,
		CPUs:       sysfs.CPUList(sysfs.Text(dir, "local_cpulist")),
		Width:      readWidth(dir, "current_link_width"),
		MaxWidth:   readWidth(dir, "max_link_width"),
		SpeedGT:    leadingNumber(sysfs.Text(dir, "current_link_speed")),
		MaxSpeedGT: leadingNumber(sysfs.Text(dir, "max_link_speed")),
	}
	if numa, ok := sysfs.Int(dir, "numa_node"); ok {
		p.NUMA = int(numa)
	}
	for part := range strings.SplitSeq(filepath.Dir(dir), string(filepath.Separator)) {
		if rootComplex.MatchString(part) || pciAddress.MatchString(part) {
			p.Path = append(p.Path, part)
		}
	}
	return p
}

// readWidth reads a link's number of lanes. It returns 0 for the 63 or 255 that a device without a link reports.
func readWidth(dir, name string) int {
	const widest = 32
	if width, _ := sysfs.Int(dir, name); width > 0 && width <= widest {
		return int(width)
	}
	return 0
}

// Gbit is the link's rate in each direction after line encoding, or 0 if unknown.
func (p PCI) Gbit() float64 {
	encoding := 242.0 / 256 // flits, from PCIe 6
	switch {
	case p.SpeedGT < 8:
		encoding = 8.0 / 10
	case p.SpeedGT < 64:
		encoding = 128.0 / 130
	}
	return float64(p.Width) * p.SpeedGT * encoding
}

// Link describes the link as it has trained, such as "x16 at 32 GT/s", or is "" if unknown.
func (p PCI) Link() string {
	if p.Gbit() == 0 {
		return ""
	}
	return fmt.Sprintf("x%d at %g GT/s", p.Width, p.SpeedGT)
}

// Capable returns a copy of p whose link has the greatest width and speed that the device supports.
func (p PCI) Capable() PCI {
	p.Width = p.MaxWidth
	p.SpeedGT = p.MaxSpeedGT
	return p
}

// card identifies the port's NIC. It is the same for ports that share a PCIe link.
func (p Port) card() string {
	if p.PCI == nil {
		return p.Device
	}
	return inventory.PCISlot(p.PCI.Address)
}

// pcieEfficiency is the share of a PCIe link's rate that is left for data, after packet headers and flow control.
const pcieEfficiency = 0.85

// Ceiling is the most that a port can carry in each direction, in Gbit/s, while the tested ports all run.
// It is 0 for a software device or an unknown rate. Where only the PCIe link is unknown, it is the port's rate.
func Ceiling(p Port, tested []Port) float64 {
	if p.Software {
		return 0
	}
	rate := p.RateGbit * p.payloadShare()
	if p.PCI == nil || p.PCI.Gbit() == 0 {
		return rate
	}
	sharing := 1.0
	for _, other := range tested {
		if other.Name != p.Name && other.card() == p.card() {
			sharing++
		}
	}
	return min(rate, pcieEfficiency*p.PCI.Gbit()/sharing)
}

// fullRoCEPayload is the largest RoCE path MTU, in bytes.
const fullRoCEPayload = 4096

// RoCEPayload returns the bytes of data in a RoCE port's packets: the largest power of two that its MTU holds with the headers.
// It is 0 for any other port.
func (p Port) RoCEPayload() int {
	const headerBytes, leastPayload = 96, 256
	if p.LinkLayer != Ethernet || p.MTU == 0 || p.IWARP || p.Software {
		return 0
	}
	payload := fullRoCEPayload
	for payload > leastPayload && payload+headerBytes > p.MTU {
		payload /= 2
	}
	return payload
}

// HasSmallPackets reports whether a RoCE port's Ethernet MTU is too small for packets of fullRoCEPayload.
func (p Port) HasSmallPackets() bool { return p.RoCEPayload() > 0 && p.RoCEPayload() < fullRoCEPayload }

// payloadShare is the port's data rate as a share of the rate that it would have with packets of fullRoCEPayload.
func (p Port) payloadShare() float64 {
	// Preamble, gap, and the headers and checksums of Ethernet, IPv4, UDP and InfiniBand.
	const overheadBytes = 82
	if !p.HasSmallPackets() {
		return 1
	}
	share := func(payload int) float64 { return float64(payload) / float64(payload+overheadBytes) }
	return share(p.RoCEPayload()) / share(fullRoCEPayload)
}

// Ceiling is the most that each rail can carry, in Gbit/s, when that many rails share the GPU's PCIe link. It is 0 if unknown.
// It uses the link's maximum speed, since an idle link slows down. It is also 0 for a link of fewer than 8 lanes,
// as on Grace Hopper, where the data goes over NVLink-C2C instead.
func (g GPU) Ceiling(rails int) float64 {
	const leastLanes = 8
	if g.PCI.MaxWidth < leastLanes {
		return 0
	}
	return pcieEfficiency * g.PCI.Capable().Gbit() / float64(rails)
}
