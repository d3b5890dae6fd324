package rdmatest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
)

// A NIC is an RDMA device with one active port.
type NIC struct {
	Name string
	Slot
	// Netdev makes it RoCE, with a routable IPv4 GID of version 2 at index 3. Without one it is InfiniBand.
	Netdev   string
	Model    string // MT4129 if not given
	RateGbit int    // 400 if not given
}

func deviceDir(name string) string { return "sys/class/infiniband/" + name }

// PortDir is the directory of a device's first port, for Write.
func PortDir(name string) string { return deviceDir(name) + "/ports/1" }

// NIC adds an RDMA device.
func (tree *Tree) NIC(nic NIC) *Tree {
	tree.nics++
	dir := nic.dir() + "/infiniband/" + nic.Name
	port := PortDir(nic.Name)
	tree.Device(nic.Slot, "0x15b3", "0x020700").
		Write(dir, "hca_type", cmp.Or(nic.Model, "MT4129"), "fw_ver", "28.41.1000", "node_type", "1: CA").
		Link(dir+"/device", nic.dir()).Link(deviceDir(nic.Name), dir).
		Write(port, "state", "4: ACTIVE", "rate", fmt.Sprintf("%d Gb/sec (4X NDR)", cmp.Or(nic.RateGbit, 400)),
			"counters/symbol_error", "0", "counters/port_xmit_data", "0", "hw_counters/out_of_sequence", "0")
	linkLocal := fmt.Sprintf("fe80:0000:0000:0000:0a00:00ff:fe00:%04x", tree.nics)
	if nic.Netdev == "" {
		return tree.Write(port, "link_layer", "InfiniBand", "gids/1", "fe80:0000:0000:0000:0000:0000:0000:0000").
			GID(nic.Name, 0, linkLocal, "IB/RoCE v1", "")
	}
	routable := fmt.Sprintf("0000:0000:0000:0000:0000:ffff:0a00:%02x01", tree.nics)
	for i, address := range []string{linkLocal, routable} {
		tree.GID(nic.Name, 2*i, address, "IB/RoCE v1", nic.Netdev).GID(nic.Name, 2*i+1, address, "RoCE v2", nic.Netdev)
	}
	netdev := nic.dir() + "/net/" + nic.Netdev
	return tree.Write(port, "link_layer", "Ethernet").Write(netdev, "mtu", "9000").Link("sys/class/net/"+nic.Netdev, netdev)
}

// GID fills a slot of a device's table.
func (tree *Tree) GID(name string, index int, address, gidType, netdev string) *Tree {
	slot := fmt.Sprint(index)
	return tree.Write(PortDir(name), "gids/"+slot, address, "gid_attrs/types/"+slot, gidType, "gid_attrs/ndevs/"+slot, netdev)
}

// Down takes ports down. Like real ones, they then report a low rate.
func (tree *Tree) Down(names ...string) *Tree {
	for _, name := range names {
		tree.Write(PortDir(name), "state", "1: DOWN", "rate", "10 Gb/sec (4X SDR)")
	}
	return tree
}

// Remove makes RDMA devices vanish.
func (tree *Tree) Remove(names ...string) *Tree {
	for _, name := range names {
		tree.must(os.Remove(filepath.Join(tree.Root, deviceDir(name))))
	}
	return tree
}

// Narrow retrains a NIC's PCIe link to this many lanes.
func (tree *Tree) Narrow(name string, lanes int) *Tree {
	return tree.Write(deviceDir(name), "device/current_link_width", fmt.Sprint(lanes))
}
