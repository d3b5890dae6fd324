//go:build !linux

package inventory

import "runtime"

// CanPin says whether SetAffinity has any effect on this system.
const CanPin = false

// Affinity lists every CPU, since this system has no affinity masks.
func Affinity() []int { return firstIDs(runtime.NumCPU()) }

// SetAffinity leaves placement to the scheduler.
func SetAffinity(ids ...int) error { return nil }

// OnMainThread is always false on a system without thread affinity.
func OnMainThread() bool { return false }
