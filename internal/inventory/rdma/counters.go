package rdma

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"ridgeline/internal/inventory/sysfs"
)

// errorCounter matches the lower-cased name of a counter that does not change on a healthy, idle path. Each driver has names of
// its own, and adds more, but they are made of the same words.
var errorCounter = regexp.MustCompile(strings.Join([]string{
	// Damage and loss, but not "deferred".
	`(?:^|[^f])err|crc|drop|discard|trunc|noroute|downed|fail|oflow|overflow|overrun`,
	// Recovery from them.
	`retr|retx|timeout|nak|rnr|dup|missing|out_?o[fu]|unresponsive|impaired|flush`,
	// Requests refused.
	`inval|exceed|mismatch|no_perm|unsup|unaligned`,
	// Congestion.
	`cnp|ecn|pause|xmit_wait|slow_restart`,
}, "|"))

// errorCounterNames caches errorCounter's result by name, since the counters are read before and after every measurement.
var errorCounterNames sync.Map

func isErrorCounter(name string) bool {
	matches, known := errorCounterNames.Load(name)
	if !known {
		matches = errorCounter.MatchString(name)
		errorCounterNames.Store(name, matches)
	}
	return matches.(bool)
}

// Counters reads those of a port's counters that signal errors or congestion.
func Counters(root string, p Port) map[string]uint64 {
	counters := map[string]uint64{}
	for _, group := range []string{"counters", "hw_counters"} {
		dir := filepath.Join(p.dir(root), group)
		for _, name := range sysfs.Entries(dir, "") {
			if !isErrorCounter(strings.ToLower(name)) {
				continue
			}
			if n, err := strconv.ParseUint(sysfs.Text(dir, name), 10, 64); err == nil {
				counters[name] = n
			}
		}
	}
	if p.LinkLayer == Ethernet && p.Netdev != "" && !p.Software {
		addInterfaceCounters(counters, root, p)
	}
	return counters
}

var (
	// physicalCounter matches the physical-layer errors in `ethtool -S` that errorCounter misses.
	physicalCounter = regexp.MustCompile(`link_down|fcs|uncorrectable`)
	// routineCounter matches the statistics to ignore: per-queue counters, and the bits that FEC has corrected on a lane.
	routineCounter = regexp.MustCompile(`^(?:\[|[a-z]+_?\d+_)|_lane_`)
)

// addInterfaceCounters adds the error counters of a RoCE port's Ethernet interface, or of its bond's members.
// Errors on the cable appear only there, and not in the RDMA device's counters.
func addInterfaceCounters(counters map[string]uint64, root string, p Port) {
	members := p.Members
	if members == nil {
		members = []Member{{Name: p.Netdev}}
	}
	for _, member := range members {
		if flaps, known := sysfs.Int(root, interfaceDir, member.Name, "carrier_down_count"); known {
			counters["carrier_down_count"] += uint64(flaps)
		}
		if root != "/" {
			continue // ethtool can query only the real machine, and not a test's file tree
		}
		for name, count := range interfaceStatistics(member.Name) {
			if isStatisticOfErrors(name) {
				counters[name] += count
			}
		}
	}
}

func isStatisticOfErrors(name string) bool {
	return (isErrorCounter(name) || physicalCounter.MatchString(name)) && !routineCounter.MatchString(name)
}

// CounterChanges describes the counters that rose, as in "out_of_sequence +192, symbol_error +3", or is "" if none did.
// A counter that fell was reset, so its new value is reported as the rise. A counter that is missing from either map is left out.
func CounterChanges(before, after map[string]uint64) string {
	var changes []string
	for _, name := range slices.Sorted(maps.Keys(after)) {
		was, known := before[name]
		now := after[name]
		switch {
		case known && now > was:
			changes = append(changes, fmt.Sprintf("%s +%d", name, now-was))
		case now < was && now > 0:
			changes = append(changes, fmt.Sprintf("%s +%d since a reset", name, now))
		}
	}
	return strings.Join(changes, ", ")
}
