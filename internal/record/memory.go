package record

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// HoldMany is for a process that may keep a million records. Go lets garbage double the heap. This lets it add half,
// and less as the heap nears a gibibyte. A memory limit would instead make a larger run collect without pause.
var HoldMany = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		pace()
	}
})

// pace sets the next collection's target, and is called again after it.
func pace() {
	const roomBytes, leastPercent, mostPercent = 850 << 20, 8, 50
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	// Half of the room that is left, since a busy process may get here a collection late.
	percent := int(50*roomBytes/max(live[0].Value.Uint64(), 1)) - 50
	debug.SetGCPercent(min(max(percent, leastPercent), mostPercent))
	runtime.AddCleanup(new(*int), func(struct{}) { pace() }, struct{}{})
}
