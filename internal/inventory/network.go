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
	// PCI is the PCI address, or "" for a virtual interface.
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

// netDevColumns gives the column of each error counter in /proc/net/dev, after the interface's name.
var netDevColumns = map[string]int{"rx_errors": 2, "rx_dropped": 3, "tx_errors": 10, "tx_dropped": 11, "tx_carrier_errors": 14}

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
			for counter, i := range netDevColumns {
				keep(counter, strings.Fields(values), i)
			}
		}
	}
	// /proc/net/snmp has two "Tcp:" lines: the counters' names, and then their values.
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
	const localAddressColumn, stateColumn = 1, 3
	const listen = "0A" // TCP_LISTEN
	suffix := fmt.Sprintf(":%04X", port)
	for _, table := range []string{"tcp", "tcp6"} {
		for line := range strings.Lines(sysfs.Text(root, "proc/net", table)) {
			if fields := strings.Fields(line); len(fields) > stateColumn &&
				fields[stateColumn] == listen && strings.HasSuffix(fields[localAddressColumn], suffix) {
				return true
			}
		}
	}
	return false
}
