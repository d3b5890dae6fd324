// Package endpoint is the part of the fabric suite that runs on each node, in a worker process. It inspects the node, and runs one end
// of the test on each rail, which is each tested port. It decides nothing, and can start only perftest's tools, amd-smi and afmctl.
package endpoint

import (
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/format/afm"
	"ridgeline/internal/format/perftest"
	"ridgeline/internal/inventory/rdma"
	"ridgeline/internal/suites/fabric/tcp"
)

// A test with perftest or TCP takes three requests: Listen to the server's node, Dial to the client's, and Collect to the server's
// again.
const (
	Listen  cluster.Method[Request, []Listener] = "fabric.listen"
	Dial    cluster.Method[Request, []Result]   = "fabric.dial"
	Collect cluster.Method[[]bool, []Result]    = "fabric.collect" // takes whether each rail's client failed

	// A test of the verbs engine is RunLinks to both nodes at once. A new link first takes OpenLinks and ConnectLinks.
	OpenLinks    cluster.Method[Request, []Result]  = "fabric.open-links"
	ConnectLinks cluster.Method[Request, []Result]  = "fabric.connect-links"
	RunLinks     cluster.Method[Request, []Result]  = "fabric.run-links"
	ClosePorts   cluster.Method[struct{}, struct{}] = "fabric.close-ports"

	Inspect cluster.Method[InspectRequest, Inspection] = "fabric.inspect"
	// Pod takes the path of AMD's afmctl tool, and returns which group of AMD GPUs (vPOD) the node is in.
	Pod cluster.Method[string, afm.Member] = "fabric.pod"
)

// A Request asks a node to run its ends of the rails that are tested together.
type Request struct {
	Tools Tools
	Ends  []End
	// Deadline bounds a server's start, and then each process's run.
	Deadline time.Duration
}

// An End is the server or the client of one rail's test. It has a perftest command, a test of the verbs engine, or a TCP test.
type End struct {
	Perftest *perftest.Command
	Verbs    *VerbsEnd
	// RDMA is the port whose counters are watched, and CPUs the cores near it.
	RDMA rdma.Port
	CPUs []int

	TCP                *tcp.Test
	Interface, Address string

	// Server is the address to dial. Port is the TCP port there, or 0 for a server that may choose.
	Server string
	Port   int
}

// A Listener is the state of a server after Listen. One that is not Ready has ended, and Collect says how.
type Listener struct {
	Ready bool
	Port  int
}

// A Result is how one end of one rail went.
type Result struct {
	Command, Stdout, Stderr string
	Reading                 tcp.Reading
	Verbs                   VerbsResult `json:",omitzero"`
	Took                    time.Duration
	// Failure says why it failed, or is "". The fields below classify it.
	Failure string
	// TimedOut says that we stopped it at its deadline, and Cancelled that we stopped it because the other end had failed.
	TimedOut, Cancelled bool
	// Killed says that a signal that was not ours ended it, and Crashed that the signal came from its own fault.
	Killed, Crashed bool
	// PortTaken says that a server's TCP port was in use, and Corrupt that data arrived changed.
	PortTaken, Corrupt bool
	// Counters lists the port's error counters that rose. WentDown is the RDMA port's state, if it is no longer active.
	Counters, WentDown string
}

// Serve adds the requests to a worker.
func Serve(handlers cluster.Handlers, managedGPUs func() (map[string]string, error), onGPU device.RDMAAllocator) {
	ports := &portSet{onGPU: onGPU, counters: map[string]map[string]uint64{}}
	OpenLinks.Handle(handlers, ports.open)
	ConnectLinks.Handle(handlers, ports.connect)
	RunLinks.Handle(handlers, ports.run)
	ClosePorts.Handle(handlers, ports.closeAll)
	var s serverSet
	Listen.Handle(handlers, s.listen)
	Dial.Handle(handlers, dial)
	Collect.Handle(handlers, s.collect)
	Inspect.Handle(handlers, func(request InspectRequest) (Inspection, error) { return request.inspect("/", managedGPUs), nil })
	Counters.Handle(handlers, readCounters)
	Pod.Handle(handlers, podMember)
}
