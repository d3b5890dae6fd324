//go:build !darwin

package inventory

import "github.com/klauspost/cpuid/v2"

// Sandboxes often hide sysfs, and then the processor is asked directly.

func systemModel() string { return cpuid.CPU.BrandName }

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
