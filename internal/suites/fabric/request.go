// Package fabric tests the links between nodes, with perftest, through libibverbs or over TCP. It retests what is slow until it can
// name the part at fault.
//
// A rail is one tested port of a node, which meets the same port of other nodes. A point is one test at one message size and QP count.
// CVS is AMD's Cluster Validation Suite, whose files it reads. A vPOD is CVS's name for a group of nodes whose GPUs share a scale-up
// network, as AMD's afmctl tool reports it.
package fabric

import (
	"cmp"
	"slices"
	"time"

	"ridgeline/internal/format/cvs"
	"ridgeline/internal/format/perftest"
	"ridgeline/internal/format/topology"
	"ridgeline/internal/inventory/rdma"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/fabric/pairing"
	"ridgeline/internal/suites/fabric/results/switches"
	"ridgeline/internal/suites/fabric/tcp"
)

// The engines.
const (
	Perftest = "perftest"
	Verbs    = "verbs"
	TCP      = "tcp"
)

// Tests lists every test of every engine.
var Tests = slices.Concat(perftest.BandwidthTools, perftest.LatencyTools, []string{tcp.Bandwidth, tcp.Latency})

// A Request is what the user asked for. A field that is zero takes its value from the config, or else its default.
type Request struct {
	Engine, Pairing string
	Tests           []string
	Sizes           []int64
	QPs             []int
	Duration        time.Duration
	// Deadline is the time limit of each process, or 0 for the engine's default.
	Deadline time.Duration
	// Include, if set, has the only ports to test, and Exclude those to leave out.
	Include, Exclude []string
	// Interface is the one to test, should the engine be tcp.
	Interface string
	// Port is the first rail's TCP port.
	Port     int
	GIDIndex *int
	// These are the class of service, or nil for what NCCL's settings give on each node.
	TrafficClass, ServiceLevel, PKeyIndex *int
	// PerftestArgs are added to each of perftest's commands.
	PerftestArgs []string
	// RDMA rules out TCP, if Engine is still "".
	RDMA      bool
	Tolerance float64
	// Config is the file in the format of AMD's Cluster Validation Suite (CVS), or nil.
	Config *cvs.Config
	// Topology is the file that says which switch each node is on, or nil. Preflight sets the Leaves of Network from it.
	Topology *topology.File
	Network  record.Network
	// RailOnly says that no traffic passes from one rail to another.
	RailOnly bool
	// Pods has each host's vPOD label from the cluster file.
	Pods map[string]string

	// Focus, if set, keeps the pairs that have one of these hosts, and a few others to compare them with.
	Focus map[string]bool
	// Baselines are those of the run that this one retests. They replace the ones that this run's own links would give.
	Baselines []record.Baseline
	// Earlier are the records of the run that this one resumes.
	Earlier []record.Record
}

// Resolve fills in what the config and the tests imply, and checks the request. Engine stays "" if it depends on what the nodes have.
func (r Request) Resolve() (Request, error) {
	if err := r.resolveEngine(); err != nil {
		return r, err
	}
	if c := r.Config; c != nil {
		r.Pairing = cmp.Or(r.Pairing, c.Pairing)
		r.Duration = cmp.Or(r.Duration, c.Duration)
		r.Port = cmp.Or(r.Port, c.Port)
		r.GIDIndex = cmp.Or(r.GIDIndex, &c.GIDIndex)
		r.Sizes = orDefault(r.Sizes, c.Sizes)
		r.QPs = orDefault(r.QPs, c.QPs)
	}
	r.Pairing = cmp.Or(r.Pairing, pairing.Adaptive)
	r.GIDIndex = cmp.Or(r.GIDIndex, new(rdma.AutoGID))
	points, _ := r.points(r.Engine)
	switch duration := r.duration(); {
	case len(points) == 0:
		return r, suite.BadInputf("the config's two test lists are empty, so there is nothing to run")
	case len(points) > maxPoints:
		return r, suite.BadInputf("the tests, sizes and QP counts make %d points, and the limit is %d", len(points), maxPoints)
	case r.Deadline > 0 && r.Deadline <= duration:
		return r, suite.BadInputf("--timeout %v would end every test, since each runs for %v; give a shorter --duration", r.Deadline, duration)
	}
	// While TCP may yet be the engine, the points must suit it.
	if r.Engine == "" && !r.RDMA {
		return r, tcpEngine{}.checkPoints(points)
	}
	return r, r.engine().checkPoints(points)
}

// resolveEngine sets Engine or RDMA where the other fields imply them, and refuses a request whose fields conflict.
func (r *Request) resolveEngine() error {
	if r.PerftestArgs != nil {
		r.Engine = cmp.Or(r.Engine, Perftest)
		if r.Engine != Perftest {
			return suite.BadInputf("--perftest-arg is not for the %s engine", r.Engine)
		}
	}
	for _, test := range r.Tests {
		overTCP := testTypes[test].verb == verbTCP
		if overTCP && !r.RDMA {
			r.Engine = cmp.Or(r.Engine, TCP)
		}
		if overTCP != (r.Engine == TCP) {
			return suite.BadInputf("--test %s is not a test of the %s engine", test, r.engine().name())
		}
		r.RDMA = !overTCP
	}
	r.RDMA = r.RDMA || r.Config != nil && r.Engine != TCP
	return nil
}

const maxPoints = 10_000

// orDefault returns chosen, unless it is empty.
func orDefault[T any](chosen, fallback []T) []T {
	if len(chosen) > 0 {
		return chosen
	}
	return fallback
}

// duration returns how long each bandwidth test runs.
func (r Request) duration() time.Duration { return r.engine().duration(r.Duration) }

// deadline returns the time limit of each process that runs the point.
func (r Request) deadline(p Point) time.Duration {
	return cmp.Or(r.Deadline, r.engine().deadline(p, r.duration()))
}

// Expectations are what the run is to be judged by.
func (r Request) Expectations() record.Expectations {
	e := record.Expectations{Tolerance: r.Tolerance, Network: r.Network}
	if r.Config != nil {
		e.SetThresholds(r.Config.Thresholds, r.Config.Verify)
	}
	return e
}

// PodsFromNodes reports whether the pairing needs each node's vPOD from afmctl, rather than from the cluster file.
func (r Request) PodsFromNodes() bool {
	if r.Config == nil {
		return pairing.NeedsPods(r.Pairing) && len(r.Pods) == 0
	}
	return pairing.NeedsPods(r.Pairing) && r.Config.PodSource != "cluster_file"
}

// tree returns the switches over each host. Before preflight, it goes by the hosts' names alone.
func (r Request) tree(hosts []string) pairing.Tree {
	leaves := r.Network.Leaves
	if leaves == nil && r.Topology != nil {
		leaves = r.Topology.Leaves(topology.NodesNamed(hosts))
	}
	if leaves == nil {
		return nil
	}
	return switches.NewTree(leaves).Branch
}

// Schedule pairs the hosts. fromNodes has their vPOD labels, and is used only if PodsFromNodes.
func (r Request) Schedule(hosts []string, fromNodes map[string]string) (pairing.Schedule, error) {
	pods := r.Pods
	if r.PodsFromNodes() {
		pods = fromNodes
	}
	for _, host := range hosts {
		if pairing.NeedsPods(r.Pairing) && pods[host] == "" {
			return pairing.Schedule{}, suite.BadInputf("%s takes its labels from the cluster file, where %s has no vpod_id", r.Pairing, host)
		}
	}
	s, err := pairing.Make(r.Pairing, hosts, pods, r.tree(hosts))
	if err != nil {
		return s, suite.BadInput{Cause: err}
	}
	if r.Focus == nil {
		return s, nil
	}
	for i := range s.Rounds {
		// A few pairs without a focused host stay, for comparison.
		controls := 4
		s.Rounds[i] = slices.DeleteFunc(s.Rounds[i], func(p pairing.Pair) bool {
			if r.Focus[p.Server] || r.Focus[p.Client] {
				return false
			}
			controls--
			return controls < 0
		})
	}
	return s, nil
}
