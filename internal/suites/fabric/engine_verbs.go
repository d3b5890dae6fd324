package fabric

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"ridgeline/internal/format/cvs"
	"ridgeline/internal/format/perftest"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/fabric/endpoint"
	"ridgeline/internal/suites/fabric/results"
	"ridgeline/internal/suites/fabric/verbs"
)

// verbsEngine measures RDMA links with the verbs package. It has the same tests, defaults and record params as perftestEngine.
type verbsEngine struct{}

func (verbsEngine) name() string { return Verbs }

func (verbsEngine) defaults(config *cvs.Config) engineDefaults {
	return perftestEngine{}.defaults(config)
}

func (verbsEngine) checkPoints(points []Point) error {
	for _, p := range points {
		if p.Bytes > verbs.MaxBytes || p.QPs > verbs.MaxQPs {
			return suite.BadInputf("the verbs engine takes messages of up to %d GiB, and up to %d QPs", verbs.MaxBytes>>30, verbs.MaxQPs)
		}
	}
	return nil
}

func (verbsEngine) duration(requested time.Duration) time.Duration {
	return cmp.Or(requested, 2*time.Second)
}

func (verbsEngine) deadline(_ Point, duration time.Duration) time.Duration {
	return duration + startupAllowance
}

func (verbsEngine) startupTime() time.Duration { return 100 * time.Millisecond }

func (verbsEngine) includedPorts(r Request) []string { return r.Include }

func (verbsEngine) checkNode(p *preflight, n *node, s HostInfo) { p.checkRDMANode(n, s) }

func (verbsEngine) checkFleet(p *preflight) { p.compareNodes() }

func (verbsEngine) ends(t Trial, duration time.Duration) (server, client endpoint.End) {
	test := verbs.Test{
		Verb:          verbs.Verb(t.verb),
		Latency:       t.IsLatency(),
		Bytes:         int(t.Bytes),
		QPs:           t.QPs,
		Bidirectional: t.Bidirectional,
		Duration:      duration,
	}
	// The buffers and QPs are sized for the run's largest test, so that one connection serves every test.
	layout := verbs.Layout{
		MaxBytes:    max(t.From.layout.MaxBytes, test.Bytes),
		MaxQPs:      max(t.From.layout.MaxQPs, test.QPs, 1),
		TargetBytes: min(t.From.layout.TargetBytes, t.To.layout.TargetBytes),
	}
	return t.verbsEnds(test, layout)
}

// verbsEnds returns the two ends of a test on the trial's link. They use host memory unless the GPU is NVIDIA's.
func (t Trial) verbsEnds(test verbs.Test, layout verbs.Layout) (server, client endpoint.End) {
	end := func(rail *Rail, isClient bool) endpoint.End {
		config := verbs.Config{Device: rail.port.Device, Port: rail.port.Number, GIDIndex: rail.gid, Class: rail.class, Layout: layout}
		if memory := t.memoryOf(rail); memory.Kind == perftest.CUDA {
			config.GPU = rail.gpuAddress
			config.DMABuf = memory.Dmabuf
			config.DataDirect = memory.DataDirect
		}
		return endpoint.End{RDMA: rail.port, CPUs: rail.cpus, Verbs: &endpoint.VerbsEnd{Config: config, Test: test, IsClient: isClient}}
	}
	serverRail, clientRail := t.serverAndClient()
	return end(serverRail, false), end(clientRail, true)
}

// causeOrder lists the kinds of fault so that a cause comes before its effects. For example, an end with a fault in its set-up stops
// answering, and the other end then reports a dead path.
var causeOrder = []verbs.Cause{verbs.Corrupt, verbs.Setup, verbs.DeadPath, verbs.Peer}

// diagnose returns a side's fault, unless the other side has one that explains it.
func (verbsEngine) diagnose(e trialOutput, s side) *Fault {
	own := s.Verbs.Fault
	if own == nil {
		return nil
	}
	for _, other := range e.bothSides() {
		if f := other.Verbs.Fault; f != nil && slices.Index(causeOrder, f.Cause) < slices.Index(causeOrder, own.Cause) {
			return nil
		}
	}
	fault := &Fault{Problem: fmt.Sprintf("the %s %s on %v failed: %s", e.Test, s.role, s.at, own.Problem), Remedy: own.Remedy}
	if own.Cause != verbs.DeadPath {
		return fault
	}
	fault.Hung = true
	fault.OnLink = e.From.Host != e.To.Host
	if !fault.OnLink {
		fault.NoAnswer = true
		fault.Remedy = "Where each rail is a network of its own, a node's ports cannot reach each other. " +
			"Test with a second node, or name with --nic the ports that share a network."
	}
	return fault
}

func (verbsEngine) metrics(e trialOutput) (map[string]float64, *Fault) {
	server, client := e.server.Verbs.Reading, e.client.Verbs.Reading
	var metrics map[string]float64
	if e.IsLatency() {
		var us []float64
		for _, latency := range client.Latencies {
			us = append(us, latency.Seconds()*1e6)
		}
		metrics = latencyMetrics(us)
	} else {
		metrics = bandwidthMetrics(server.BytesPerSecond+client.BytesPerSecond, e.Bytes)
		metrics[results.Stall] = float64(max(server.Stall, client.Stall).Microseconds())
		if samples := summedSamples(client.Samples, server.Samples, e.Bidirectional); samples != nil {
			metrics[results.SlowestGBits] = slices.Min(samples) * 8 / 1e9
		}
	}
	metrics[results.VerifiedBytes] = float64(server.Verified + client.Verified)
	return metrics, nil
}

// summedSamples returns the link's rate in each interval of the test, over both directions. It returns nil if a sending end completed
// too few messages to have samples.
func summedSamples(client, server []float64, bidirectional bool) []float64 {
	if !bidirectional {
		return client
	}
	if len(client) != len(server) {
		return nil
	}
	sum := slices.Clone(client)
	for i := range sum {
		sum[i] += server[i]
	}
	return sum
}

func (verbsEngine) describe(params *results.Params, kind recordKind) []string {
	return perftestEngine{}.describe(params, kind)
}

// stallWarning returns a warning if the traffic stopped for a time, and otherwise nil.
func stallWarning(p Point, metrics map[string]float64) []string {
	if stall, stalled := results.StallOf(metrics, p.Bytes, p.QPs); stalled {
		return []string{fmt.Sprintf("nothing completed for %v, of a link that averaged %.4g Gbit/s", stall, metrics[record.GBits])}
	}
	return nil
}
