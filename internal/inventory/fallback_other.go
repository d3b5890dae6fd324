//go:build !darwin

package inventory

import "github.com/klauspost/cpuid/v2"

// The functions in this file are the fallback for a sandbox that hides sysfs or procfs. They ask the processor by CPUID.

func systemModel() string { return cpuid.CPU.BrandName }

// systemMemory reports false, since CPUID does not give the size of memory.
func systemMemory() (Memory, bool) { return Memory{}, false }

// systemCaches assumes that each CPU has its own L1 and L2, and that all share one L3.
func systemCaches(id int) []Cache {
	var caches []Cache
	sizes := cpuid.CPU.Cache
	for _, cache := range []Cache{
		{Level: 1, Bytes: int64(sizes.L1D), Owner: id},
		{Level: 2, Bytes: int64(sizes.L2), Owner: id},
		{Level: 3, Bytes: int64(sizes.L3), Owner: 0},
	} {
		if cache.Bytes > 0 {
			caches = append(caches, cache)
		}
	}
	return caches
}
