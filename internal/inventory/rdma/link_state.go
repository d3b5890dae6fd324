package rdma

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ridgeline/internal/inventory/sysfs"
)

// A LinkState is the physical state and the counters of a port's link, which a health check needs in addition to Port.
type LinkState struct {
	// PhysicalState is such as LinkUp, Polling or Disabled.
	PhysicalState string
	// PartitionKeys are the P_Keys of an InfiniBand port, sorted.
	PartitionKeys []string
	LinkCounters
}

// LinkCounters are a link's width and its error counts since the driver was loaded. Each is nil if the driver lacks it.
type LinkCounters struct {
	Lanes *int64 `json:"lanes"`
	// Flaps counts the times that the link has gone down.
	Flaps        *int64 `json:"link_downed"`
	Recoveries   *int64 `json:"link_error_recovery"`
	SymbolErrors *int64 `json:"symbol_error"`
}

// lanesInRate matches a rate such as "400 Gb/sec (4X NDR)".
var lanesInRate = regexp.MustCompile(`\((\d+)X`)

// ReadLinkState reads the state of a port's link from sysfs.
func ReadLinkState(root string, p Port) LinkState {
	dir := p.dir(root)
	var state LinkState
	_, state.PhysicalState, _ = strings.Cut(sysfs.Text(dir, "phys_state"), ": ")
	state.Flaps = sysfs.Optional(dir, "counters/link_downed")
	state.Recoveries = sysfs.Optional(dir, "counters/link_error_recovery")
	state.SymbolErrors = sysfs.Optional(dir, "counters/symbol_error")
	if match := lanesInRate.FindStringSubmatch(sysfs.Text(dir, "rate")); match != nil {
		lanes, _ := strconv.ParseInt(match[1], 10, 64) // it is all digits
		state.Lanes = &lanes
	}
	if p.LinkLayer == InfiniBand {
		state.PartitionKeys = readPartitionKeys(dir)
	}
	if p.LinkLayer == Ethernet && p.Netdev != "" {
		if flaps := sysfs.Optional(root, interfaceDir, p.Netdev, "carrier_down_count"); flaps != nil {
			state.Flaps = flaps
		}
	}
	return state
}

// readPartitionKeys lists a port's P_Keys. It stops after a few empty slots, since each read is a command to the NIC's firmware.
func readPartitionKeys(dir string) (keys []string) {
	const maxEmpty = 3
	for index, empty := 0, 0; empty < maxEmpty; index++ {
		switch key := sysfs.Text(dir, "pkeys", strconv.Itoa(index)); key {
		case "", "0x0000", "0x8000":
			empty++
		default:
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}
