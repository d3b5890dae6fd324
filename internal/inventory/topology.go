package inventory

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"ridgeline/internal/inventory/sysfs"
)

// A CPU is one hardware thread.
type CPU struct {
	ID     int
	Core   int     // the lowest ID among its SMT siblings
	Node   int     // NUMA node
	Caches []Cache // those that hold data, innermost first; empty if unknown
}

// A Cache is one instance of a level, or the sum of several.
type Cache struct {
	Level int
	Bytes int64
	Owner int // the lowest ID among the CPUs that share the instance
}

// CPUs is a set of hardware threads.
type CPUs []CPU

const cpuDir = "sys/devices/system/cpu"

// ReadCPUs describes the CPUs with these IDs. A CPU that sysfs does not show is taken to be a whole core on NUMA node 0.
func ReadCPUs(root string, ids []int) CPUs {
	cpus := make(CPUs, len(ids))
	for i, id := range ids {
		dir := filepath.Join(root, cpuDir, "cpu"+strconv.Itoa(id))
		cpus[i] = CPU{ID: id, Core: coreOf(root, id), Caches: readCaches(filepath.Join(dir, "cache"), id)}
		for _, name := range sysfs.Entries(dir, "node") {
			if node, err := strconv.Atoi(strings.TrimPrefix(name, "node")); err == nil {
				cpus[i].Node = node
			}
		}
		if len(cpus[i].Caches) == 0 && root == "/" {
			cpus[i].Caches = systemCaches(id)
		}
	}
	return cpus
}

// OnlineCores counts the machine's physical cores, whatever this process is bound to.
func OnlineCores(root string) (n int, ok bool) {
	cores := map[int]bool{}
	for _, id := range sysfs.CPUList(sysfs.Text(root, cpuDir, "online")) {
		cores[coreOf(root, id)] = true
	}
	return len(cores), len(cores) > 0
}

// CPUModel returns the processor's name, or "" if the machine gives none.
func CPUModel(root string) string {
	for line := range strings.Lines(sysfs.Text(root, "proc/cpuinfo")) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			return strings.Join(strings.Fields(value), " ")
		}
	}
	if root == "/" {
		return systemModel()
	}
	return ""
}

func coreOf(root string, id int) int {
	return lowestID(sysfs.Text(root, cpuDir, "cpu"+strconv.Itoa(id), "topology/thread_siblings_list"), id)
}

func lowestID(list string, fallback int) int {
	if ids := sysfs.CPUList(list); len(ids) > 0 {
		return slices.Min(ids)
	}
	return fallback
}

func readCaches(dir string, id int) []Cache {
	var caches []Cache
	for _, index := range sysfs.Entries(dir, "index") {
		level, ok := sysfs.Int(dir, index, "level")
		bytes := parseCacheSize(sysfs.Text(dir, index, "size"))
		if ok && bytes > 0 && sysfs.Text(dir, index, "type") != "Instruction" {
			owner := lowestID(sysfs.Text(dir, index, "shared_cpu_list"), id)
			caches = append(caches, Cache{Level: int(level), Bytes: bytes, Owner: owner})
		}
	}
	slices.SortFunc(caches, byLevel)
	return caches
}

func byLevel(a, b Cache) int { return cmp.Compare(a.Level, b.Level) }

func parseCacheSize(size string) int64 {
	shift := 0
	if digits, ok := strings.CutSuffix(size, "K"); ok {
		size = digits
		shift = 10
	} else if digits, ok := strings.CutSuffix(size, "M"); ok {
		size = digits
		shift = 20
	}
	n, _ := strconv.ParseInt(size, 10, 32)
	return n << shift
}

func firstIDs(n int) []int {
	ids := make([]int, n)
	for i := range ids {
		ids[i] = i
	}
	return ids
}
