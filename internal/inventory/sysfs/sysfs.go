// Package sysfs reads the kernel's small text files. A path may be given in parts.
package sysfs

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Text returns a file's trimmed contents, or "" if it cannot be read.
func Text(path ...string) string {
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(data))
}

// Int returns the decimal number that a file holds.
func Int(path ...string) (n int64, ok bool) {
	n, err := strconv.ParseInt(Text(path...), 10, 64)
	return n, err == nil
}

// Optional is like Int, but returns nil if the file holds no number.
func Optional(path ...string) *int64 {
	if n, ok := Int(path...); ok {
		return &n
	}
	return nil
}

// Exists reports whether there is such a file.
func Exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

// LinkName returns the last element of a symbolic link's target, or "" if there is no such link.
func LinkName(path ...string) string {
	target, err := os.Readlink(filepath.Join(path...))
	if err != nil {
		return ""
	}
	return filepath.Base(target)
}

// Field returns the number after key in a text of "key number" lines.
func Field(text, key string) (n int64, ok bool) {
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) >= 2 && fields[0] == key {
			n, err := strconv.ParseInt(fields[1], 10, 64)
			return n, err == nil
		}
	}
	return 0, false
}

// Entries lists a directory's names that start with prefix. Unlike a glob, it takes the directory literally.
func Entries(dir, prefix string) []string {
	all, _ := os.ReadDir(dir)
	var names []string
	for _, entry := range all {
		if strings.HasPrefix(entry.Name(), prefix) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// MaxCPUs is far above any kernel's limit, and keeps a corrupt list from exhausting memory.
const MaxCPUs = 1 << 16

// CPUList expands a list such as "0-3,8". A malformed one gives nil.
func CPUList(list string) []int {
	var ids []int
	for part := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.Atoi(from)
		last, errLast := strconv.Atoi(to)
		if errFirst != nil || errLast != nil || last >= MaxCPUs {
			return nil
		}
		for id := first; id <= last; id++ {
			ids = append(ids, id)
		}
	}
	return ids
}
