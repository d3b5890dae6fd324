package inventory

import (
	"maps"
	"testing"
)

const (
	unifiedMount = "30 1 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw"
	// A container without a cgroup namespace sees its own group at the mount point.
	containerMounts = "31 1 0:27 /docker/abc /cg/memory ro - cgroup cgroup rw,memory\n" +
		"32 1 0:28 /docker/abc /cg/cpu\\040time ro - cgroup cgroup rw,cpu,cpuacct"
)

func TestCgroupMemoryAndCPULimits(t *testing.T) {
	for name, c := range map[string]struct {
		files tree
		want  Memory
		quota float64 // 0 for none
	}{
		"no cgroup":  {tree{}, Memory{1024000, 512000}, 0},
		"old kernel": {tree{"proc/meminfo": "MemTotal: 10 kB\nMemFree: 1 kB\nActive(file): 2 kB\nInactive(file): 3 kB"}, Memory{10240, 6144}, 0},
		"v2, unlimited": {tree{
			"proc/self/mountinfo": unifiedMount, "proc/self/cgroup": "0::/job",
			"sys/fs/cgroup/job/memory.max": "max", "sys/fs/cgroup/job/memory.current": "900", "sys/fs/cgroup/job/cpu.max": "max 100000",
		}, Memory{1024000, 512000}, 0},
		"v2, a parent is tighter": {tree{
			"proc/self/mountinfo": unifiedMount, "proc/self/cgroup": "0::/job/step",
			"sys/fs/cgroup/job/step/memory.max": "5000", "sys/fs/cgroup/job/step/memory.current": "100",
			"sys/fs/cgroup/job/memory.max": "8000", "sys/fs/cgroup/job/memory.current": "7000",
			"sys/fs/cgroup/job/memory.stat":  "anon 4000\nfile 3000\nshmem 1000\ninactive_file 1500\nactive_file 500",
			"sys/fs/cgroup/job/step/cpu.max": "400000 100000", "sys/fs/cgroup/job/cpu.max": "75000 50000",
		}, Memory{5000, 3000}, 1.5},
		"v2, over its soft limit": {tree{
			"proc/self/mountinfo": unifiedMount, "proc/self/cgroup": "0::/../elsewhere",
			"sys/fs/cgroup/memory.high": "1000", "sys/fs/cgroup/memory.current": "1200",
		}, Memory{1000, 0}, 0},
		"v1, in a container": {tree{
			"proc/self/mountinfo": containerMounts, "proc/self/cgroup": "4:memory:/docker/abc/inner\n3:cpu,cpuacct:/docker/abc\n0::/",
			"cg/memory/memory.limit_in_bytes":       "9223372036854771712",
			"cg/memory/inner/memory.limit_in_bytes": "4000", "cg/memory/inner/memory.usage_in_bytes": "3000",
			"cg/memory/inner/memory.stat":  "inactive_file 1\ntotal_inactive_file 700\ntotal_active_file 300",
			"cg/cpu time/cpu.cfs_quota_us": "200000", "cg/cpu time/cpu.cfs_period_us": "100000",
		}, Memory{4000, 2000}, 2},
		"v1, no quota": {tree{
			"proc/self/mountinfo": containerMounts, "proc/self/cgroup": "3:cpu,cpuacct:/",
			"cg/cpu time/cpu.cfs_quota_us": "-1", "cg/cpu time/cpu.cfs_period_us": "100000",
		}, Memory{1024000, 512000}, 0},
	} {
		files := tree{"proc/meminfo": "MemTotal: 1000 kB\nMemFree: 100 kB\nMemAvailable: 500 kB"}
		maps.Copy(files, c.files)
		root := files.write(t)
		if got, ok := ReadMemory(root); got != c.want || !ok {
			t.Errorf("%s: memory is %+v, want %+v", name, got, c.want)
		}
		if got, limited := CPUQuota(root); limited != (c.quota > 0) || limited && got != c.quota {
			t.Errorf("%s: quota is %v, want %v", name, got, c.quota)
		}
	}
}
