// Package rdma finds a machine's RDMA ports and GPUs, and which belong together.
//
// As in package inventory, every reader takes the root of the file tree. A value that cannot be read is left empty,
// and the other devices are still listed.
package rdma

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/inventory/sysfs"
)

// Link layers, as sysfs spells them. There are others: EFA's is "Unknown".
const (
	InfiniBand = "InfiniBand"
	Ethernet   = "Ethernet"
)

const (
	deviceDir    = "sys/class/infiniband"
	interfaceDir = "sys/class/net"
)

// A Port is one port of an RDMA device. RateGbit and MTU are 0 where unknown.
type Port struct {
	Name      string  `json:"name"` // the device's, or "device:2" for a port above 1
	Device    string  `json:"device"`
	Number    int     `json:"number"`
	State     string  `json:"state,omitempty"` // such as ACTIVE, INIT or DOWN
	LinkLayer string  `json:"link_layer,omitempty"`
	RateGbit  float64 `json:"rate_gbit,omitempty"`
	Netdev    string  `json:"netdev,omitempty"`
	MTU       int     `json:"mtu,omitempty"` // of Netdev
	Firmware  string  `json:"firmware,omitempty"`
	Model     string  `json:"model,omitempty"`
	GUID      string  `json:"guid,omitempty"`
	BoardID   string  `json:"board_id,omitempty"`
	Software  bool    `json:"software,omitempty"` // rxe or siw
	IWARP     bool    `json:"iwarp,omitempty"`
	// Members are the interfaces under Netdev, if it is a bond. RateGbit is then the sum over the members that are up.
	Members []Member `json:"members,omitempty"`
	// NVSwitchBridge marks a port that leads to the node's own NVSwitches.
	NVSwitchBridge bool `json:"nvswitch_bridge,omitempty"`
	// DefaultRoute is set if Netdev, or a bond, bridge or VLAN over it, has a default route in the main table.
	DefaultRoute bool `json:"default_route,omitempty"`
	// Physical is the PCI address of the card's own function, if the device is one of its SR-IOV functions.
	Physical string `json:"physical,omitempty"`
	PCI      *PCI   `json:"pci,omitempty"`
	GIDs     []GID  `json:"gids,omitempty"`
}

// Active reports whether the port can carry traffic.
func (p Port) Active() bool { return p.State == "ACTIVE" }

// Unconfigured reports whether the link is up, and waits for a subnet manager.
func (p Port) Unconfigured() bool { return p.State == "INIT" || p.State == "ARMED" }

// Ports lists every port, up or not, in natural order: mlx5_2 comes before mlx5_10.
func Ports(root string) []Port {
	routed := defaultRouted(root)
	var ports []Port
	for _, device := range sysfs.Entries(filepath.Join(root, deviceDir), "") {
		for _, entry := range sysfs.Entries(filepath.Join(root, deviceDir, device, "ports"), "") {
			// Port 0 exists only on a switch, as its management port.
			if number, err := strconv.Atoi(entry); err == nil && number > 0 {
				port := readPort(root, device, number)
				port.DefaultRoute = port.Netdev != "" && isOrUnderlies(root, port.Netdev, routed)
				ports = append(ports, port)
			}
		}
	}
	slices.SortFunc(ports, byName)
	markBridges(root, ports)
	return ports
}

func (p Port) dir(root string) string {
	return filepath.Join(root, deviceDir, p.Device, "ports", strconv.Itoa(p.Number))
}

func (p Port) readState(root string) string {
	_, state, _ := strings.Cut(sysfs.Text(p.dir(root), "state"), ": ")
	return state
}

// Refreshed returns the port with its State read again. The State is GONE if the device has vanished.
func (p Port) Refreshed(root string) Port {
	p.State = cmp.Or(p.readState(root), "GONE")
	return p
}

func readPort(root, device string, number int) Port {
	p := Port{Name: device, Device: device, Number: number}
	if number > 1 {
		p.Name += ":" + strconv.Itoa(number)
	}
	dir := filepath.Join(root, deviceDir, device)
	p.State = p.readState(root)
	p.LinkLayer = sysfs.Text(p.dir(root), "link_layer")
	p.RateGbit = leadingNumber(sysfs.Text(p.dir(root), "rate"))
	p.Firmware = sysfs.Text(dir, "fw_ver")
	p.IWARP = strings.HasSuffix(sysfs.Text(dir, "node_type"), "RNIC")
	p.GIDs = readGIDs(p.dir(root), p.LinkLayer)
	p.GUID = readGUID(dir, p.dir(root), p.LinkLayer)
	p.BoardID = sysfs.Text(dir, "board_id")

	// On older kernels, sysfs links a software device (rxe, siw) to the NIC under its interface. That NIC's PCIe link is ignored.
	parent := sysfs.Text(dir, "parent")
	description := sysfs.Text(dir, "node_desc")
	switch {
	case parent != "" || description == "rxe":
		p.Software = true
		p.Model = "rxe"
	case strings.HasPrefix(description, "Software iWARP"):
		p.Software = true
		p.Model = "siw"
	default:
		p.PCI = readPCI(filepath.Join(dir, "device"))
		p.Model = readModel(dir)
		p.Physical = sysfs.LinkName(dir, "device/physfn")
	}

	p.Netdev = cmp.Or(sysfs.Text(p.dir(root), "gid_attrs/ndevs/0"), parent, cardInterface(dir, number))
	if _, err := os.Stat(filepath.Join(root, interfaceDir, p.Netdev)); err != nil {
		p.Netdev = "" // it is in another network namespace
	}
	if mtu, ok := sysfs.Int(root, interfaceDir, p.Netdev, "mtu"); ok {
		p.MTU = int(mtu)
	}
	if p.LinkLayer == Ethernet && p.Netdev != "" {
		p.readBond(root)
	}
	return p
}

// readGUID returns the port's GUID as ibstat prints it: on InfiniBand the low half of the first GID, and otherwise the node GUID.
func readGUID(deviceDir, portDir, linkLayer string) string {
	const digits = 16
	text := sysfs.Text(deviceDir, "node_guid")
	if linkLayer == InfiniBand {
		text = cmp.Or(sysfs.Text(portDir, "gids/0"), text)
	}
	text = strings.ReplaceAll(text, ":", "")
	guid := text[max(len(text)-digits, 0):]
	if strings.Trim(guid, "0") == "" {
		return ""
	}
	return "0x" + guid
}

// readModel returns the NIC's chip name, or its PCI vendor and device IDs if the driver gives no name.
func readModel(dir string) string {
	if model := sysfs.Text(dir, "hca_type"); model != "" {
		return model
	}
	ids := sysfs.Text(dir, "device/vendor") + ":" + sysfs.Text(dir, "device/device")
	return strings.Trim(strings.ReplaceAll(ids, "0x", ""), ":")
}

// cardInterface finds a port's interface where no GID names it, as on InfiniBand.
func cardInterface(dir string, number int) string {
	names := sysfs.Entries(filepath.Join(dir, "device/net"), "")
	onlyPort := len(sysfs.Entries(filepath.Join(dir, "ports"), "")) == 1
	for _, name := range names {
		if index, _ := sysfs.Int(dir, "device/net", name, "dev_port"); onlyPort || int(index) == number-1 {
			return name
		}
	}
	return ""
}

// leadingNumber reads a text such as "400 Gb/sec (4X NDR)". One such as "Unknown" gives 0.
func leadingNumber(text string) float64 {
	n, _ := strconv.ParseFloat(text[:len(text)-len(strings.TrimLeft(text, "0123456789."))], 64)
	return n
}

func byName(a, b Port) int {
	return cmp.Or(human.CompareNatural(a.Device, b.Device), a.Number-b.Number)
}
