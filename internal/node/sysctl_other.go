//go:build !darwin

package node

// Only macOS has a second source for what sysfs and procfs do not say.

func systemModel() string          { return "" }
func systemMemory() (Memory, bool) { return Memory{}, false }
func systemCaches(int) []Cache     { return nil }
