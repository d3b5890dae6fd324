package inventory

import (
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"ridgeline/internal/inventory/sysfs"
)

// An Interface is a network interface that is up.
type Interface struct {
	Name string
	// Addresses have IPv4 first, and none that is link-local.
	Addresses []netip.Addr
	MTU       int
	// SpeedGbit is the negotiated speed, or 0 where the interface has none, as loopback and virtio do.
	SpeedGbit float64
	// PCI is "" for a virtual one.
	PCI string
}

// Interfaces lists the interfaces that are up in this process's network namespace.
func Interfaces(root string) (found []Interface) {
	all, _ := net.Interfaces()
	for _, netdev := range all {
		i := Interface{Name: netdev.Name, MTU: netdev.MTU}
		addresses, _ := netdev.Addrs()
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil && !prefix.Addr().IsLinkLocalUnicast() {
				i.Addresses = append(i.Addresses, prefix.Addr())
			}
		}
		slices.SortStableFunc(i.Addresses, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
		if dir := filepath.Join(root, "sys/class/net", netdev.Name, "device"); sysfs.LinkName(dir, "subsystem") == "pci" {
			i.PCI = sysfs.LinkName(dir)
		}
		if megabits, _ := sysfs.Int(root, "sys/class/net", netdev.Name, "speed"); megabits > 0 {
			i.SpeedGbit = float64(megabits) / 1000
		}
		if netdev.Flags&net.FlagUp != 0 {
			found = append(found, i)
		}
	}
	return found
}

// InterfaceErrors reads an interface's error and drop counters, and the host's TCP retransmissions.
func InterfaceErrors(root, name string) map[string]uint64 {
	counters := map[string]uint64{}
	keep := func(counter string, fields []string, i int) {
		if i < 0 || i >= len(fields) {
			return
		}
		if n, err := strconv.ParseUint(fields[i], 10, 64); err == nil {
			counters[counter] = n
		}
	}
	for line := range strings.Lines(sysfs.Text(root, "proc/net/dev")) {
		if values, found := strings.CutPrefix(strings.TrimSpace(line), name+":"); found {
			for counter, i := range map[string]int{"rx_errors": 2, "rx_dropped": 3, "tx_errors": 10, "tx_dropped": 11, "tx_carrier_errors": 14} {
				keep(counter, strings.Fields(values), i)
			}
		}
	}
	// A line of names, and then a line of values.
	column := -1
	for line := range strings.Lines(sysfs.Text(root, "proc/net/snmp")) {
		if strings.HasPrefix(line, "Tcp:") {
			fields := strings.Fields(line)
			keep("tcp_retransmits", fields, column)
			column = slices.Index(fields, "RetransSegs")
		}
	}
	return counters
}

// Listening reports whether any socket listens on the TCP port.
func Listening(root string, port int) bool {
	const listen = "0A"
	suffix := fmt.Sprintf(":%04X", port)
	for _, table := range []string{"tcp", "tcp6"} {
		for line := range strings.Lines(sysfs.Text(root, "proc/net", table)) {
			if fields := strings.Fields(line); len(fields) > 3 && fields[3] == listen && strings.HasSuffix(fields[1], suffix) {
				return true
			}
		}
	}
	return false
}
