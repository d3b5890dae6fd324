package rdma

import (
	"path/filepath"
	"slices"
	"strings"

	"ridgeline/internal/inventory/sysfs"
)

// defaultRouted lists the interfaces with a default route in the main table.
func defaultRouted(root string) []string {
	var names []string
	for line := range strings.Lines(sysfs.Text(root, "proc/net/route")) {
		const name, destination, mask = 0, 1, 7
		if fields := strings.Fields(line); len(fields) > mask && fields[destination] == "00000000" && fields[mask] == "00000000" {
			names = append(names, fields[name])
		}
	}
	// For IPv6, procfs mixes all tables, and a rail often has a default route in a table of its own.
	if root == "/" {
		if routed, err := netlinkDefaultRouted6(); err == nil {
			return append(names, routed...)
		}
	}
	for line := range strings.Lines(sysfs.Text(root, "proc/net/ipv6_route")) {
		const prefixLength, sourceLength, name = 1, 3, 9
		if fields := strings.Fields(line); len(fields) > name && fields[prefixLength] == "00" && fields[sourceLength] == "00" {
			names = append(names, fields[name])
		}
	}
	return names
}

// isOrUnderlies reports whether netdev is one of the named interfaces, or is below one, as a member of a bond, bridge or VLAN.
func isOrUnderlies(root, netdev string, names []string) bool {
	stack := []string{netdev}
	for i := 0; i < len(stack); i++ {
		if slices.Contains(names, stack[i]) {
			return true
		}
		for _, link := range sysfs.Entries(filepath.Join(root, interfaceDir, stack[i]), "upper_") {
			if upper := strings.TrimPrefix(link, "upper_"); !slices.Contains(stack, upper) {
				stack = append(stack, upper)
			}
		}
	}
	return false
}
