// Package verbs measures RDMA bandwidth and latency through libibverbs, and verifies what arrives.
//
// Each end of a test opens a Port, and makes a link, which is a set of QPs. It connects that to the Address of the other end's link.
// Both then Run the same tests. The caller carries the addresses, so nothing listens on a socket.
package verbs

import (
	"time"

	"ridgeline/internal/suites/fabric/ibv"
)

const (
	// MaxBytes is the largest message that InfiniBand NICs carry.
	MaxBytes = 1 << 30
	// MaxQPs keeps a link's completion queue within what every device allows.
	MaxQPs = 1024
)

// A Verb is how a test moves its data.
type Verb string

// The verbs.
const (
	Write Verb = "write"
	Read  Verb = "read"
	Send  Verb = "send"
)

// A Test is the same at both ends. The client posts a one-way test's requests, so its data flows to the client only in a read.
type Test struct {
	Verb          Verb
	Latency       bool
	Bytes, QPs    int
	Bidirectional bool
	// Duration is how long a bandwidth test runs, and the most that the others do.
	Duration time.Duration
	// DataCheck makes a bandwidth test stop before it would overwrite a message, so that every byte is verified.
	DataCheck bool
}

// A Config says which port to open, and with what memory.
type Config struct {
	Device string
	Port   int
	// GIDIndex is negative for a port that needs no GID.
	GIDIndex int
	ibv.Class
	// GPU is the PCI address of the GPU that holds the buffers, or "" for host memory.
	GPU                string
	DMABuf, DataDirect bool
	Layout
}

// A Reading is what one end measured.
type Reading struct {
	// BytesPerSecond is the rate of the requests that this end posted, after a warm-up. Samples has that rate in equal intervals.
	BytesPerSecond float64
	Samples        []float64
	// Stall is the longest time for which none of them completed.
	Stall time.Duration
	// Latencies has one for each iteration, at the client: a whole round trip for a read, and otherwise half of one.
	Latencies []time.Duration
	// Verified counts the bytes that arrived here and were compared with what was sent.
	Verified int64
}

// Probe opens a port and closes it again, and returns what it can do.
func Probe(device string, number int) (ibv.Capabilities, *Fault) {
	port, err := ibv.Open(device, number)
	if err != nil {
		return ibv.Capabilities{}, openFault(err)
	}
	defer port.Close()
	return port.Capabilities, nil
}

// CheckLibrary returns why libibverbs cannot be loaded, or nil.
func CheckLibrary() *Fault {
	if err := ibv.Load(); err != nil {
		return openFault(err)
	}
	return nil
}
