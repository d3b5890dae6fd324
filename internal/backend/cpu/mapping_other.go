//go:build !linux

package cpu

// adviseHugePages has no counterpart outside Linux.
func adviseHugePages([]byte) {}
