// Package node reads what a machine has from sysfs and procfs.
//
// Every reader takes the root of the file tree, "/" for this machine, so that tests can substitute their own.
// A figure that cannot be read is reported as absent, never as zero.
package node

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// readText returns a file's trimmed contents, or "" if it cannot be read.
func readText(path ...string) string {
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(data))
}

func readInt(path ...string) (n int64, ok bool) {
	n, err := strconv.ParseInt(readText(path...), 10, 64)
	return n, err == nil
}

// field returns the number after key in a text of "key number" lines.
func field(text, key string) (n int64, ok bool) {
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) >= 2 && words[0] == key {
			n, err := strconv.ParseInt(words[1], 10, 64)
			return n, err == nil
		}
	}
	return 0, false
}

// entries lists a directory's names that start with prefix. Unlike a glob, it takes the directory literally.
func entries(dir, prefix string) []string {
	all, _ := os.ReadDir(dir)
	var names []string
	for _, entry := range all {
		if strings.HasPrefix(entry.Name(), prefix) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// maxCPUs is far above any kernel's limit, and keeps a corrupt list from exhausting memory.
const maxCPUs = 1 << 16

// parseCPUList expands a list such as "0-3,8". A malformed one gives nil.
func parseCPUList(list string) []int {
	var ids []int
	for part := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.Atoi(from)
		last, errLast := strconv.Atoi(to)
		if errFirst != nil || errLast != nil || last >= maxCPUs {
			return nil
		}
		for id := first; id <= last; id++ {
			ids = append(ids, id)
		}
	}
	return ids
}

func firstIDs(n int) []int {
	ids := make([]int, n)
	for i := range ids {
		ids[i] = i
	}
	return ids
}
