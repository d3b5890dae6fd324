package inventory

import (
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"ridgeline/internal/inventory/sysfs"
)

// statTick is the unit of /proc/stat.
const statTick = 10 * time.Millisecond

// A Wait is two running totals: the time spent at work, and the time spent ready for it while another had the core.
type Wait struct{ Ran, Waited time.Duration }

// Waits are those of each of this process's threads, and of each of these CPUs under a hypervisor.
// Their keys only tell them apart.
func Waits(root string, cpus []int) map[string]Wait {
	waits := map[string]Wait{}
	add := func(who, line string, ranColumn, waitedColumn int, unit time.Duration) {
		if words := strings.Fields(line); len(words) > waitedColumn {
			ran, errRan := strconv.ParseInt(words[ranColumn], 10, 64)
			waited, errWaited := strconv.ParseInt(words[waitedColumn], 10, 64)
			if errRan == nil && errWaited == nil {
				waits[who] = Wait{time.Duration(ran) * unit, time.Duration(waited) * unit}
			}
		}
	}
	tasks := filepath.Join(root, "proc/self/task")
	for _, thread := range sysfs.Entries(tasks, "") {
		add(thread, sysfs.Text(tasks, thread, "schedstat"), 0, 1, time.Nanosecond)
	}
	ours := map[string]bool{}
	for _, id := range cpus {
		ours["cpu"+strconv.Itoa(id)] = true
	}
	for line := range strings.Lines(sysfs.Text(root, "proc/stat")) {
		const user, steal = 1, 8
		if name, _, _ := strings.Cut(line, " "); ours[name] {
			add(name, line, user, steal, statTick)
		}
	}
	return waits
}
