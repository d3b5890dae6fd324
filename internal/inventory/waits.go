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

// A Wait has two cumulative times: the time spent running, and the time spent ready to run while something else had the core.
type Wait struct{ Ran, Waited time.Duration }

// Waits returns the run-queue wait of each of this process's threads, and the hypervisor's steal time on each of these CPUs. The
// keys serve only to match one reading with the next.
func Waits(root string, cpus []int) map[string]Wait {
	waits := map[string]Wait{}
	add := func(key, line string, ranColumn, waitedColumn int, unit time.Duration) {
		if fields := strings.Fields(line); len(fields) > waitedColumn {
			ran, errRan := strconv.ParseInt(fields[ranColumn], 10, 64)
			waited, errWaited := strconv.ParseInt(fields[waitedColumn], 10, 64)
			if errRan == nil && errWaited == nil {
				waits[key] = Wait{time.Duration(ran) * unit, time.Duration(waited) * unit}
			}
		}
	}
	tasks := filepath.Join(root, "proc/self/task")
	for _, thread := range sysfs.Entries(tasks, "") {
		add(thread, sysfs.Text(tasks, thread, "schedstat"), 0, 1, time.Nanosecond)
	}
	selected := map[string]bool{}
	for _, id := range cpus {
		selected["cpu"+strconv.Itoa(id)] = true
	}
	for line := range strings.Lines(sysfs.Text(root, "proc/stat")) {
		const user, steal = 1, 8
		if name, _, _ := strings.Cut(line, " "); selected[name] {
			add(name, line, user, steal, statTick)
		}
	}
	return waits
}
