package record

import (
	"fmt"
	"net/url"
	"path"
	"strings"
)

// Names on the records of links between nodes. docs/results.md defines each.
const (
	// Fabric is the suite of these records. Every run also uses it for the records that say a node was lost, or has come back.
	Fabric = "fabric"

	// These cases exist beside those named after perftest's tools. Their records have no peer, and are never ok.
	Unreachable = "unreachable"
	Preflight   = "preflight"
	KernelLog   = "kernel_log"
	// Counters is the case of a port whose error counters rose between the start of the run and its end.
	Counters = "counters"
	// AcrossRails is the case of two rails that were not tested with each other, since no traffic passes between them.
	AcrossRails = "across_rails"

	GBits      = "gbit_s"
	MPackets   = "mpps"
	LatencyAvg = "lat_avg_us"
	LatencyMin = "lat_min_us"
	LatencyMax = "lat_max_us"
	LatencyDev = "lat_stdev_us"
	LatencyP99 = "lat_p99_us"
	// These metrics hold the user's threshold. A record that has neither has no threshold.
	ExpectedGBits   = "expected_gbit_s"
	ExpectedLatency = "expected_lat_avg_us"
	// CeilingGBits is the most that the link can carry. It is the sum of both directions if the result is.
	CeilingGBits = "ceiling_gbit_s"

	// Keys of Record.Details.
	DetailRemedy       = "remedy"
	DetailCause        = "cause"
	DetailCounters     = "counters"
	DetailPeerCounters = "peer_counters"

	// CauseSetup marks an error that says nothing of the link, such as a port in use. CausePart marks a part found broken in preflight.
	CauseSetup = "setup"
	CausePart  = "part"

	// HostMemory is the param "memory" where no GPU's is used.
	HostMemory = "host"

	LabelSoftwareRDMA = "software-rdma"
	LabelSimulated    = "simulated"
)

// OnLink reports whether the record is a measurement of a link, or an attempt at one.
func (r *Record) OnLink() bool { return r.Suite == Fabric && r.Peer != nil }

// IsLatency tells a fabric test's kind from its name.
func IsLatency(test string) bool { return strings.HasSuffix(test, "_lat") }

// SetProblem sets the record's reason to the problem followed by its remedy. It also stores the remedy alone in the details.
func (r *Record) SetProblem(problem, remedy string) {
	r.Reason = problem
	if remedy == "" {
		return
	}
	if r.Details == nil {
		r.Details = map[string]string{}
	}
	r.Reason += ". " + remedy
	r.Details[DetailRemedy] = remedy
}

// Problem returns the record's reason without the remedy.
func (r *Record) Problem() string { return strings.TrimSuffix(r.Reason, ". "+r.Details[DetailRemedy]) }

// LinkValue is a link's bandwidth, or its average latency.
func (r *Record) LinkValue() (value float64, measured bool) {
	return r.byKind(GBits, LatencyAvg)
}

// Threshold is the user's limit on the LinkValue.
func (r *Record) Threshold() (limit float64, hasThreshold bool) {
	return r.byKind(ExpectedGBits, ExpectedLatency)
}

// byKind returns the first of two metrics for a bandwidth test, and the second for a latency test.
func (r *Record) byKind(bandwidth, latency string) (value float64, present bool) {
	name := bandwidth
	if IsLatency(r.Case) {
		name = latency
	}
	value, present = r.Metrics[name]
	return value, present
}

// MissesThreshold reports whether a link's result is worse than the user's threshold. A result equal to it passes.
func (r *Record) MissesThreshold() bool {
	limit, hasThreshold := r.Threshold()
	if !hasThreshold || r.Status != OK {
		return false
	}
	value, _ := r.LinkValue()
	return IsLatency(r.Case) && value > limit || !IsLatency(r.Case) && value < limit
}

// Impossible says why a link's result cannot be true, or is "".
func (r *Record) Impossible() string {
	const beyondAnyPort = 10_000 // Gbit/s
	// A ceiling may be only 0.85 of a PCIe link's rate, so a true result can exceed it by up to this factor.
	const beyondCeiling = 1.2
	value, measured := r.LinkValue()
	switch ceiling := r.Metrics[CeilingGBits]; {
	case !measured:
		return "there is no result"
	case !(value > 0):
		return fmt.Sprintf("a result of %g is impossible", value)
	case IsLatency(r.Case):
	case ceiling > 0 && value > beyondCeiling*ceiling:
		return fmt.Sprintf("%.4g Gbit/s is impossible on a link whose ceiling is %.4g", value, ceiling)
	case value > beyondAnyPort:
		return fmt.Sprintf("%.4g Gbit/s is impossible on any port", value)
	}
	return ""
}

// QuotesKernelLog reports whether the record holds lines of the kernel log.
// Such a record is evidence, and is not counted as a case.
func (r *Record) QuotesKernelLog() bool { return r.Case == KernelLog && r.Status != Skipped }

// LinkLog is the file, within a run directory, that holds both sides' output for every point between two ports.
func LinkLog(a, b Place) string {
	name := func(p Place) string { return url.QueryEscape(p.Host) + "," + url.QueryEscape(p.Device) }
	first, second := name(a), name(b)
	return path.Join(LogFolder, Fabric, min(first, second), max(first, second)+".log")
}
