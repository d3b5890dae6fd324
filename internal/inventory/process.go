package inventory

import (
	"path/filepath"
	"strconv"
	"strings"

	"ridgeline/internal/inventory/sysfs"
)

// Descendants lists the IDs of all processes below pid in the process tree.
func Descendants(root string, pid int) (pids []int) {
	children := map[int][]int{}
	for _, name := range sysfs.Entries(filepath.Join(root, "proc"), "") {
		if child, err := strconv.Atoi(name); err == nil {
			parent, _ := sysfs.Field(sysfs.Text(root, "proc", name, "status"), "PPid:")
			children[int(parent)] = append(children[int(parent)], child)
		}
	}
	pids = children[pid]
	for i := 0; i < len(pids); i++ {
		pids = append(pids, children[pids[i]]...)
		delete(children, pids[i])
	}
	return pids
}

// CanLockAnyMemory reports whether this process has CAP_IPC_LOCK, which exempts it from the memlock limit.
func CanLockAnyMemory(root string) bool {
	const ipcLock = 1 << 14
	for line := range strings.Lines(sysfs.Text(root, "proc/self/status")) {
		if mask, found := strings.CutPrefix(line, "CapEff:"); found {
			capabilities, _ := strconv.ParseUint(strings.TrimSpace(mask), 16, 64)
			return capabilities&ipcLock != 0
		}
	}
	return false
}
