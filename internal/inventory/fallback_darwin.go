package inventory

import (
	"encoding/binary"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"ridgeline/internal/inventory/sysfs"
)

// sysctlInt reads a 32- or 64-bit value. An absent one is 0.
func sysctlInt(name string) int64 {
	raw, err := unix.SysctlRaw(name)
	if err != nil {
		return 0
	}
	var wide [8]byte
	copy(wide[:], raw)
	return int64(binary.LittleEndian.Uint64(wide[:]))
}

// systemModel returns the processor's name from sysctl, since macOS has no procfs.
func systemModel() string {
	model, _ := unix.Sysctl("machdep.cpu.brand_string")
	return model
}

// systemMemory returns the machine's memory from sysctl. File-backed and purgeable pages count as free.
func systemMemory() (Memory, bool) {
	total := sysctlInt("hw.memsize")
	pages := sysctlInt("vm.page_free_count") + sysctlInt("vm.page_pageable_external_count") + sysctlInt("vm.page_purgeable_count")
	return Memory{Total: total, Free: min(total, pages*int64(os.Getpagesize()))}, total > 0 && pages > 0
}

// systemCaches returns the caches of one CPU. macOS does not number its CPUs and cannot pin threads,
// so IDs are assigned by performance level, with the fastest cores first.
func systemCaches(id int) []Cache {
	first := 0
	for level := range sysctlInt("hw.nperflevels") {
		prefix := fmt.Sprintf("hw.perflevel%d.", level)
		count := int(sysctlInt(prefix + "logicalcpu"))
		if id < first+count {
			return sysctlCaches(prefix, id, first)
		}
		first += count
	}
	return sysctlCaches("hw.", id, 0)
}

// sysctlCaches returns the caches of CPU id from the sysctls under prefix. first is the lowest ID of the CPU's performance level.
func sysctlCaches(prefix string, id, first int) []Cache {
	var caches []Cache
	for i, level := range []struct {
		size    string
		sharers int64
	}{
		{"l1dcachesize", 1},
		{"l2cachesize", max(1, sysctlInt(prefix+"cpusperl2"))},
		{"l3cachesize", sysfs.MaxCPUs},
	} {
		if bytes := sysctlInt(prefix + level.size); bytes > 0 {
			caches = append(caches, Cache{Level: i + 1, Bytes: bytes, Owner: id - (id-first)%int(level.sharers)})
		}
	}
	return caches
}
