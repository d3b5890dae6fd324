package rdma

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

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

// Counters reads those of a port's counters that signal errors or congestion.
func Counters(root string, p Port) map[string]uint64 {
	counters := map[string]uint64{}
	for _, group := range []string{"counters", "hw_counters"} {
		dir := filepath.Join(p.dir(root), group)
		for _, name := range sysfs.Entries(dir, "") {
			if !errorCounter.MatchString(strings.ToLower(name)) {
				continue
			}
			if n, err := strconv.ParseUint(sysfs.Text(dir, name), 10, 64); err == nil {
				counters[name] = n
			}
		}
	}
	return counters
}

// CounterChanges describes the counters that rose, as in "out_of_sequence +192, symbol_error +3", or is "" if none did.
// One that fell was reset, and has risen by at least what it now holds. One that was not read both times is left out.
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
