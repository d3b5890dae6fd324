//go:build !linux

package simd

func amxPermitted() bool { return false }
