package fabric

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"time"

	"ridgeline/internal/format/cvs"
	"ridgeline/internal/format/perftest"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/endpoint"
	"ridgeline/internal/suites/fabric/results"
)

// perftestEngine measures RDMA links with perftest's programs. Its preflight is in preflight_rdma.go and preflight_fleet.go.
type perftestEngine struct{}

func (perftestEngine) name() string { return Perftest }

func (perftestEngine) defaults(config *cvs.Config) engineDefaults {
	tests := []string{"ib_write_bw", "ib_send_lat"}
	if config != nil {
		tests = slices.Concat(config.BandwidthTests, config.LatencyTests)
	}
	return engineDefaults{tests: tests, bytes: 64 << 10, qps: 4}
}

func (perftestEngine) checkPoints([]Point) error { return nil }

// duration rounds up to whole seconds, which is what perftest takes. perftest measures only the middle half of that time.
func (perftestEngine) duration(requested time.Duration) time.Duration {
	seconds := cmp.Or(requested, 4*time.Second).Seconds()
	return time.Duration(math.Ceil(seconds)) * time.Second
}

// deadline gives a latency test enough time for its thousand iterations on a software device.
func (perftestEngine) deadline(p Point, duration time.Duration) time.Duration {
	if p.IsLatency() {
		return time.Minute
	}
	return duration + startupAllowance
}

func (perftestEngine) startupTime() time.Duration { return 2 * time.Second }

func (perftestEngine) includedPorts(r Request) []string { return r.Include }

func (perftestEngine) checkNode(p *preflight, n *node, s HostInfo) { p.checkRDMANode(n, s) }

func (perftestEngine) checkFleet(p *preflight) { p.compareNodes() }

func (perftestEngine) ends(t Trial, duration time.Duration) (server, client endpoint.End) {
	serverRail, clientRail := t.serverAndClient()
	address := serverRail.node.address
	ip, _ := netip.ParseAddr(address) // a missing address is not IPv6
	end := func(rail *Rail) endpoint.End {
		command := &perftest.Command{
			Tool:          t.Test,
			Device:        rail.port.Device,
			IBPort:        rail.port.Number,
			GPU:           t.memoryOf(rail),
			GIDIndex:      rail.gid,
			Bidirectional: t.Bidirectional,
			Seconds:       int(duration.Seconds()),
			Bytes:         t.Bytes,
			QPs:           t.QPs,
			SRD:           rail.capabilities.SRD,
			TrafficClass:  rail.class.TrafficClass,
			ServiceLevel:  rail.class.ServiceLevel,
			PKeyIndex:     rail.class.PKeyIndex,
			IPv6:          ip.Is6(),
		}
		// EFA's link layer is not Ethernet, so perftest would use no GID.
		if command.SRD {
			command.GIDIndex = max(rail.gid, 0)
		}
		return endpoint.End{RDMA: rail.port, CPUs: rail.cpus, Perftest: command}
	}
	server = end(serverRail)
	client = end(clientRail)
	client.Server = address
	return server, client
}

func (perftestEngine) diagnose(trialOutput, side) *Fault { return nil }

// metrics reads the client's output, since the client prints a table in every test.
func (perftestEngine) metrics(e trialOutput) (map[string]float64, *Fault) {
	output, err := perftest.Parse(e.client.Stdout)
	var row perftest.Row
	if err == nil {
		row, err = output.Row(e.Bytes)
	}
	if err == nil {
		return row.Metrics, nil
	}
	// A link that carries nothing gives a row of zeros.
	badRow, hasRow := errors.AsType[perftest.RowError](err)
	return nil, &Fault{
		Problem: fmt.Sprintf("%s ended cleanly, but %v", e.Test, err),
		Remedy:  e.readLogRemedy(),
		OnLink:  hasRow && !badRow.Cut && !e.IsLatency(),
	}
}

func (perftestEngine) describe(params *results.Params, kind recordKind) []string {
	params.Memory = kind.memory
	params.TrafficClass = kind.class.TrafficClass
	params.ServiceLevel = kind.class.ServiceLevel
	params.PKeyIndex = kind.class.PKeyIndex
	if kind.memory == record.HostMemory {
		return []string{record.LabelHostMemory}
	}
	params.DMABuf = &kind.dmabuf
	return nil
}
