package judge

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
)

// Require lists what a run must measure. A retest must measure each part that failed, whether or not its inventory still has it.
func (f *Failures) Require(m *record.Manifest) []record.Requirement {
	if f == nil {
		return Require(m)
	}
	var required []record.Requirement
	for _, r := range Require(m) {
		if !f.Has(r.Suite) {
			continue
		}
		if !isGroupSuite(r.Suite) {
			r.Devices = slices.DeleteFunc(r.Devices, func(name string) bool { return !f.Covers(r.Suite, r.Host, record.Device{Name: name}) })
		}
		if len(r.Devices) > 0 {
			required = append(required, r)
		}
	}
	for _, suite := range selectionOf(f.parent).suites {
		if f.Has(suite) {
			required = append(required, f.owed(suite, len(m.Inventory))...)
		}
	}
	return required
}

// owed are the parts of the failed run that a retest on so many nodes must clear in one suite.
func (f *Failures) owed(suite string, nodeCount int) (required []record.Requirement) {
	scope := f.suites[suite]
	hosts := maps.Clone(scope.hosts)
	// A node cannot show by itself that it no longer slows a group.
	if scope.whole || isGroupSuite(suite) && nodeCount == 1 {
		for host := range scope.nodes {
			hosts[host] = true
		}
	}
	parts := map[string]map[string]record.Identity{}
	owe := func(at record.Place, identity record.Identity) {
		if parts[at.Host] == nil {
			parts[at.Host] = map[string]record.Identity{}
		}
		parts[at.Host][at.Device] = cmp.Or(parts[at.Host][at.Device], identity)
	}
	for at, identity := range scope.parts {
		if isMeasurable(suite, at.Device) {
			owe(at, identity)
		}
	}
	for _, at := range f.devicesOfDoubtedNodes(suite) {
		owe(at, scope.identityOf(at))
	}
	for _, host := range slices.Sorted(maps.Keys(hosts)) {
		r := record.Requirement{Suite: suite, Host: host, Devices: slices.Sorted(maps.Keys(parts[host])), Identities: parts[host]}
		maps.DeleteFunc(r.Identities, func(_ string, identity record.Identity) bool { return identity == record.Identity{} })
		required = append(required, r)
	}
	return required
}

// isMeasurable is false of a whole node, and of what the fabric's preflight names without testing it as a port.
func isMeasurable(suite, device string) bool {
	if suite == record.Fabric {
		return device != "" && device != "rdma" && !strings.HasPrefix(device, "gpu") && kindOf(device) != record.AnyGPU
	}
	return device != ""
}

// devicesOfDoubtedNodes are all that the failed run required of each node that is repeated whole, and the GPUs that it lacked.
func (f *Failures) devicesOfDoubtedNodes(suite string) (places []record.Place) {
	scope := f.suites[suite]
	required := f.parent.Required
	if required == nil {
		required = Require(f.parent)
	}
	for _, r := range required {
		_, doubted := scope.parts[record.Place{Host: r.Host}]
		for _, device := range r.Devices {
			if r.Suite == suite && (doubted || scope.whole) {
				places = append(places, record.Place{Host: r.Host, Device: device})
			}
		}
	}
	if !isDeviceSuite(suite) {
		return places
	}
	for host, wanted := range f.wantedGPUs {
		for i := len(scope.nodes[host].GPUs()); i < wanted; i++ {
			places = append(places, record.Place{Host: host, Device: device.GPUName(i)})
		}
	}
	return places
}
