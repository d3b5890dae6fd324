package result

import (
	"os"
	"runtime/debug"
)

// HoldMany is for a process that may keep a million records. It lets garbage add a quarter to them, where Go would let it double them.
func HoldMany() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(25)
	}
}
