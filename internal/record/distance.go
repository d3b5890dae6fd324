package record

// Names in the distance suite's records that other packages use too.
const (
	Distance = "distance"

	// Crossover is the case that sums up a kernel's records in unified memory.
	Crossover = "crossover"

	// ParamBytes is the working set of all threads together, the size of a transfer, or a kernel's operands and result.
	ParamBytes   = "bytes"
	ParamThreads = "threads"

	// LatencyNS is one load of a dependent random walk, by one thread. On a link it is a copy of 4 bytes, from the call until
	// the host knows that it has arrived. It has a _low and a _high. A level's TimeUS belongs to its GBytes.
	LatencyNS = "latency_ns"
)
