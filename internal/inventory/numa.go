package inventory

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"ridgeline/internal/inventory/sysfs"
)

const nodeDir = "sys/devices/system/node"

// RemoteNodes returns one NUMA node for each distinct distance from the node home, nearest first.
// It leaves out nodes without memory, and nodes without CPUs, which may be a GPU's memory.
func RemoteNodes(root string, home int) []int {
	list := func(name string) []int { return sysfs.CPUList(sysfs.Text(root, nodeDir, name)) }
	withCPUs := list("has_cpu")
	withMemory := list("has_memory")
	// The file "distance" has one number for each online node, in order.
	distances := strings.Fields(sysfs.Text(root, nodeDir, fmt.Sprint("node", home), "distance"))
	firstAt := map[int]int{}
	for i, id := range slices.Backward(list("online")) {
		if id == home || !slices.Contains(withCPUs, id) || !slices.Contains(withMemory, id) {
			continue
		}
		distance := 0
		if i < len(distances) {
			distance, _ = strconv.Atoi(distances[i])
		}
		firstAt[distance] = id
	}
	var remote []int
	for _, distance := range slices.Sorted(maps.Keys(firstAt)) {
		remote = append(remote, firstAt[distance])
	}
	return remote
}

// OnHugePages reports whether huge pages hold most of the resident memory of the mapping around an address.
func OnHugePages(root string, address uintptr) bool {
	var inside bool
	var resident int64
	for line := range strings.Lines(sysfs.Text(root, "proc/self/smaps")) {
		first, _, _ := strings.Cut(line, " ")
		if from, to, isRange := strings.Cut(first, "-"); isRange {
			start, _ := strconv.ParseUint(from, 16, 64)
			end, _ := strconv.ParseUint(to, 16, 64)
			inside = start <= uint64(address) && uint64(address) < end
		} else if inside && first == "Rss:" {
			resident, _ = sysfs.Field(line, first)
		} else if inside && first == "AnonHugePages:" {
			huge, _ := sysfs.Field(line, first)
			return 2*huge > resident
		}
	}
	return false
}

// CheckNUMANode returns an error unless memory, which must have been touched, lies on NUMA node id.
// It samples pages that are spread evenly over the memory.
func CheckNUMANode(memory []byte, id int) error {
	const sampledPages, pageBytes = 1000, 4096
	for offset := 0; offset < len(memory); offset += max(len(memory)/sampledPages, pageBytes) {
		found, err := nodeOf(&memory[offset])
		if err != nil {
			return fmt.Errorf("cannot tell which NUMA node holds a page: %w", err)
		}
		if found != id {
			return fmt.Errorf("memory meant for NUMA node %d lies on node %d, so node %[1]d may be short of memory", id, found)
		}
	}
	return nil
}
