// Package station is the fabric suite's worker: it surveys a node, and runs one end of each rail's test.
// It decides nothing, and can start only perftest's tools, amd-smi and afmctl.
package station

import (
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/format/perftest"
	"ridgeline/internal/inventory/rdma"
	"ridgeline/internal/suites/fabric/tcp"
)

// A test is three requests: Listen to the server's node, Dial to the client's, and Collect to the server's again.
const (
	Listen  cluster.Method[Order, []Listener] = "fabric.listen"
	Dial    cluster.Method[Order, []Ending]   = "fabric.dial"
	Collect cluster.Method[[]bool, []Ending]  = "fabric.collect" // takes whether each rail's client failed

	Inspect cluster.Method[Question, Survey] = "fabric.survey"
	// Pod takes afmctl's path, and gives the node's label.
	Pod cluster.Method[string, string] = "fabric.pod"
)

// An Order is one node's ends of the rails that run together.
type Order struct {
	Tools Tools
	Ends  []End
	// Deadline bounds a server's start, and then each process's run.
	Deadline time.Duration
}

// An End has either a perftest command or a TCP test.
type End struct {
	Perftest *perftest.Command
	// RDMA is the port whose counters are watched, and CPUs the cores near it.
	RDMA rdma.Port
	CPUs []int

	TCP                *tcp.Test
	Interface, Address string

	// Server is the address to dial. Port is the TCP port there, or 0 for a server that may choose.
	Server string
	Port   int
}

// A Listener is a server that is ready, or else has ended. Collect then says how.
type Listener struct {
	Ready bool
	Port  int
}

// An Ending is how one end of one rail went.
type Ending struct {
	Command, Stdout, Stderr string
	Reading                 tcp.Reading
	Took                    time.Duration
	// Failure is "" for a clean end. The rest says more of it.
	Failure string
	// Overran and Dismissed ends were stopped by us: at the deadline, and because the other end had failed.
	// One that was Killed was stopped by someone else.
	Overran, Dismissed, Killed, PortTaken, Corrupt bool
	// Counters says which rose. WentDown is the RDMA port's state, if it is no longer active.
	Counters, WentDown string
}

// Serve adds the requests to a worker.
func Serve(handlers cluster.Handlers, managedGPUs func() (map[string]string, error)) {
	var s station
	Listen.Handle(handlers, s.listen)
	Dial.Handle(handlers, dial)
	Collect.Handle(handlers, s.collect)
	Inspect.Handle(handlers, func(q Question) (Survey, error) { return q.answer("/", managedGPUs), nil })
	Pod.Handle(handlers, podLabel)
}
