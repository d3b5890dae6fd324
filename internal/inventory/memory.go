package inventory

import "ridgeline/internal/inventory/sysfs"

// Memory is the host memory that this process can use, in bytes, within the limits of its cgroups.
type Memory struct {
	Total int64
	// Free includes page cache, which the kernel gives up on demand.
	Free int64
}

// memoryFiles names the memory controller's files in one version of cgroups.
type memoryFiles struct {
	limits []string
	usage  string
	cache  []string // the keys of memory.stat that count reclaimable page cache, which excludes tmpfs
}

var memoryVersions = []memoryFiles{
	{
		limits: []string{"memory.limit_in_bytes"},
		usage:  "memory.usage_in_bytes",
		cache:  []string{"total_inactive_file", "total_active_file"},
	},
	{
		limits: []string{"memory.max", "memory.high"},
		usage:  "memory.current",
		cache:  []string{"inactive_file", "active_file"},
	},
}

// ReadMemory reports how much memory this process has, and how much more it can take.
func ReadMemory(root string) (memory Memory, ok bool) {
	memory, ok = readMeminfo(root)
	if !ok && root == "/" {
		memory, ok = systemMemory()
	}
	if !ok {
		return Memory{}, false
	}
	for _, dir := range cgroupDirs(root, "memory") {
		for _, files := range memoryVersions {
			for _, name := range files.limits {
				if limit, limited := sysfs.Int(dir, name); limited && limit > 0 {
					memory.Total = min(memory.Total, limit)
					memory.Free = min(memory.Free, max(0, limit-files.unreclaimable(dir)))
				}
			}
		}
	}
	return memory, true
}

// unreclaimable returns the bytes that the cgroup in dir uses, less its reclaimable page cache.
func (f memoryFiles) unreclaimable(dir string) int64 {
	used, _ := sysfs.Int(dir, f.usage)
	return max(0, used-sumFields(sysfs.Text(dir, "memory.stat"), f.cache...))
}

func readMeminfo(root string) (Memory, bool) {
	text := sysfs.Text(root, "proc/meminfo")
	total, ok := sysfs.Field(text, "MemTotal:")
	free, estimated := sysfs.Field(text, "MemAvailable:")
	if !estimated {
		free = sumFields(text, "MemFree:", "Active(file):", "Inactive(file):")
	}
	return Memory{Total: total << 10, Free: free << 10}, ok
}

func sumFields(text string, keys ...string) (sum int64) {
	for _, key := range keys {
		n, _ := sysfs.Field(text, key)
		sum += n
	}
	return sum
}
