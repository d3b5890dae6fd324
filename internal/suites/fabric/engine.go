package fabric

import (
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"ridgeline/internal/format/cvs"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/endpoint"
	"ridgeline/internal/suites/fabric/results"
)

// An engine is a way to measure a link: perftest, our own use of libibverbs, or TCP. Pairing, retests and records are the same for
// every engine.
//
// A point is one test at one message size and QP count. A trial is one point on one link. A rail is one tested port of a node, which
// meets the same port of other nodes.
type engine interface {
	// name is the value of --engine, and the Impl of the engine's records.
	name() string

	// defaults returns what to run where the request does not choose. config may be nil.
	defaults(config *cvs.Config) engineDefaults
	// checkPoints returns a suite.BadInput if the engine cannot run one of the points.
	checkPoints(points []Point) error
	// duration returns how long a bandwidth test runs. requested is 0 for the default.
	duration(requested time.Duration) time.Duration
	// deadline returns the default time limit of a process that runs the point.
	deadline(p Point, duration time.Duration) time.Duration
	// startupTime estimates what a test takes beside its duration.
	startupTime() time.Duration

	// includedPorts returns the names of the only ports to test, or none for the default choice.
	includedPorts(r Request) []string
	// checkNode runs preflight on a reachable node. It adds the rails that can be tested, and notes each problem.
	checkNode(p *preflight, n *node, s HostInfo)
	// checkFleet runs the checks that compare nodes, after checkNode has seen them all.
	checkFleet(p *preflight)

	// ends returns what the two workers of a trial are to run. The caller sets the server's TCP port.
	ends(t Trial, duration time.Duration) (server, client endpoint.End)
	// diagnose explains the failure of one side, or returns nil to leave that to the checks that all engines share.
	diagnose(e trialOutput, s side) *Fault
	// metrics returns the result of a trial whose two sides ended cleanly.
	metrics(e trialOutput) (map[string]float64, *Fault)
	// describe adds the engine's params to those of a link's record, and returns its labels.
	describe(params *results.Params, kind recordKind) (labels []string)
}

// engineDefaults are an engine's default tests, and the message size and QP count of its bandwidth tests.
type engineDefaults struct {
	tests []string
	bytes int64
	qps   int
}

var engines = map[string]engine{Perftest: perftestEngine{}, Verbs: verbsEngine{}, TCP: tcpEngine{}}

// engineNamed returns the engine of that name. Until preflight has chosen one, the name is "", and it returns perftest.
func engineNamed(name string) engine {
	if e, known := engines[name]; known {
		return e
	}
	return perftestEngine{}
}

func (r Request) engine() engine { return engineNamed(r.Engine) }

// startupAllowance is how long past its duration a process may run by default. It allows for a GPU's start-up, and is the same as in
// AMD's Cluster Validation Suite.
const startupAllowance = time.Minute

// bandwidthMetrics returns the metrics of a rate, for messages of that size.
func bandwidthMetrics(bytesPerSecond float64, messageBytes int64) map[string]float64 {
	return record.MetricsOf(results.BandwidthMetrics{GBits: bytesPerSecond * 8 / 1e9, MPackets: bytesPerSecond / float64(messageBytes) / 1e6})
}

// latencyMetrics summarises latencies in microseconds, which it sorts.
func latencyMetrics(us []float64) map[string]float64 {
	if len(us) == 0 {
		return map[string]float64{}
	}
	slices.Sort(us)
	mean, deviation := stat.MeanStdDev(us, nil)
	return record.MetricsOf(results.LatencyMetrics{
		Mean:   mean,
		StdDev: deviation,
		Min:    us[0],
		Max:    us[len(us)-1],
		P99:    stat.Quantile(0.99, stat.Empirical, us, nil),
	})
}
