package fabric

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"ridgeline/internal/format/cvs"
	"ridgeline/internal/inventory"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/fabric/endpoint"
	"ridgeline/internal/suites/fabric/results"
	"ridgeline/internal/suites/fabric/tcp"
)

const maxStreams = 128

// tcpEngine measures links with the tcp package, and needs nothing installed. A point's QPs count its streams.
type tcpEngine struct{}

func (tcpEngine) name() string { return TCP }

func (tcpEngine) defaults(*cvs.Config) engineDefaults {
	return engineDefaults{tests: []string{tcp.Bandwidth, tcp.Latency}, bytes: 128 << 10, qps: 1}
}

func (tcpEngine) checkPoints(points []Point) error {
	for _, p := range points {
		if p.Bytes > tcp.MaxBytes || p.QPs > maxStreams {
			return suite.BadInputf("the tcp engine takes messages of up to %d MiB, and up to %d streams", tcp.MaxBytes>>20, maxStreams)
		}
	}
	return nil
}

func (tcpEngine) duration(requested time.Duration) time.Duration {
	return cmp.Or(requested, time.Second)
}

func (tcpEngine) deadline(_ Point, duration time.Duration) time.Duration {
	return duration + startupAllowance
}

func (tcpEngine) startupTime() time.Duration { return 100 * time.Millisecond }

func (tcpEngine) includedPorts(r Request) []string {
	if r.Interface != "" {
		return []string{r.Interface}
	}
	return r.Include
}

// checkNode makes a rail of each included interface, or by default of the one at which the other nodes reach this one.
func (tcpEngine) checkNode(p *preflight, n *node, s HostInfo) {
	if len(p.Include) == 0 {
		i, address := p.contactAddress(s, p.Exclude)
		if address.IsValid() && (!address.IsLoopback() || len(p.Exclude) == 0) {
			n.addTCPRail(i, address)
		} else {
			n.addProblem(record.CauseSetup, "", "no interface is left that has an address", "Name one with --nic.")
		}
	}
	for _, name := range p.Include {
		for _, port := range s.Ports {
			if name == port.Name && port.Netdev != "" {
				name = port.Netdev
			}
		}
		n.ports = append(n.ports, name)
		i := slices.IndexFunc(s.Interfaces, func(i inventory.Interface) bool { return i.Name == name && len(i.Addresses) > 0 })
		if i < 0 {
			n.addProblem(record.CausePart, name, name+" is absent, down or without an address", "Bring it up, and give it an address.")
		} else if n.rail(name) == nil && !slices.Contains(p.Exclude, name) {
			n.addTCPRail(s.Interfaces[i], s.Interfaces[i].Addresses[0])
		}
	}
}

func (n *node) addTCPRail(i inventory.Interface, address netip.Addr) {
	facts := map[string]string{record.FactAddress: address.String(), record.FactMTU: fmt.Sprint(i.MTU), record.FactPCI: i.PCI}
	if i.SpeedGbit > 0 {
		facts[record.FactRate] = fmt.Sprintf("%g Gbit/s", i.SpeedGbit)
	}
	n.addRail(&Rail{Place: record.Place{Device: i.Name}, address: address.String()}, "network interface", facts)
}

func (tcpEngine) checkFleet(*preflight) {}

func (tcpEngine) ends(t Trial, duration time.Duration) (server, client endpoint.End) {
	serverRail, clientRail := t.serverAndClient()
	test := &tcp.Test{Name: t.Test, Bytes: int(t.Bytes), Streams: t.QPs, Bidirectional: t.Bidirectional, Duration: duration}
	rand.Read(test.Secret[:])
	server = endpoint.End{TCP: test, Interface: serverRail.Device, Address: serverRail.address}
	client = endpoint.End{TCP: test, Interface: clientRail.Device, Address: clientRail.address, Server: serverRail.address}
	return server, client
}

// diagnose counts any failure against the link, unless we stopped that side because the other had failed.
func (tcpEngine) diagnose(e trialOutput, s side) *Fault {
	if s.Failure == "" || s.Cancelled {
		return nil
	}
	return &Fault{
		Problem: fmt.Sprintf("the %s %s on %v failed: %s", e.Test, s.role, s.at, s.Failure),
		Remedy: "Check the route, MTU and firewall between the two. " +
			"The fabric command's --port fixes the port, so that a firewall can allow it.",
		OnLink: true,
	}
}

// metrics gives a latency as half a round trip, as perftest does.
func (tcpEngine) metrics(e trialOutput) (map[string]float64, *Fault) {
	if !e.IsLatency() {
		return bandwidthMetrics(e.server.Reading.BytesPerSecond+e.client.Reading.BytesPerSecond, e.Bytes), nil
	}
	var us []float64
	for _, seconds := range e.client.Reading.RoundTrips {
		us = append(us, seconds*1e6/2)
	}
	return latencyMetrics(us), nil
}

func (tcpEngine) describe(*results.Params, recordKind) []string { return []string{record.LabelTCP} }
