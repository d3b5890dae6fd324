package results

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file compares the ports' settings: rate, PCIe link, MTU and firmware.
// A rail is the same port on every node, such as each node's mlx5_3. Its standard is the value that its ports should all have.

// A portProperty is what a port should have in common with the same port of every other node.
type portProperty struct {
	fact, name string
	// isSpeed says that more is better, and that a port with less fails.
	isSpeed bool
	// mustMatch says that a difference is a fault of the set-up, with which the run cannot pass.
	mustMatch bool
	remedy    string
}

var portProperties = []portProperty{
	{fact: record.FactRate, name: "rate", isSpeed: true, remedy: "Check the cable or optics, and the speed that the switch port is set to."},
	{
		fact: record.FactPCIe, name: "PCIe link", isSpeed: true,
		remedy: "Reseat the card and its riser, and check the slot's settings in the BIOS.",
	},
	{fact: record.FactMTU, name: "MTU", mustMatch: true, remedy: "Set the same MTU on every node and switch port."},
	{fact: record.FactFirmware, name: "firmware", remedy: "Bring every NIC to one version."},
}

// leastStandardShare is the share of a rail's ports that must have a speed for it to be the standard, so that slower ports fail.
const leastStandardShare = 0.25

// A mismatchedPort differs from its rail's standard.
type mismatchedPort struct {
	at       record.Place
	evidence string
	// value is the port's own, and standard its rail's.
	value, standard string
	faster          bool
	// standardHost is a node whose port has the standard value.
	standardHost string
}

// mismatchedPorts compares each tested port with those of its name.
func (f *linkAnalysis) mismatchedPorts() (findings []record.Finding) {
	var tested []record.Place
	for _, node := range f.manifest.Inventory {
		for _, port := range f.ports[node.Host] {
			if port.Facts[record.FactRail] != "" {
				tested = append(tested, record.Place{Host: node.Host, Device: port.Name})
			}
		}
	}
	rails := partition.By(tested, func(at record.Place) string { return at.Device })
	type group struct {
		host   string
		faster bool
	}
	for _, property := range portProperties {
		var mismatched []mismatchedPort
		for _, rail := range rails {
			mismatched = append(mismatched, f.mismatchesOnRail(property, rail)...)
		}
		for _, ports := range partition.By(mismatched, func(p mismatchedPort) group { return group{p.at.Host, p.faster} }) {
			findings = append(findings, f.differs(property, ports))
		}
	}
	return findings
}

// mismatchesOnRail takes the commonest value as the standard, or a higher speed that enough ports have.
func (f *linkAnalysis) mismatchesOnRail(property portProperty, rail []record.Place) (mismatched []mismatchedPort) {
	value := func(at record.Place) string { return f.fact(at, property.fact) }
	known := slices.DeleteFunc(slices.Clone(rail), func(at record.Place) bool { return value(at) == "" })
	groups := partition.By(known, value)
	if len(groups) < 2 {
		return nil
	}
	slices.SortFunc(groups, func(a, b []record.Place) int {
		return cmp.Or(len(b)-len(a), slices.Compare(numbersIn(value(b[0])), numbersIn(value(a[0]))), cmp.Compare(value(a[0]), value(b[0])))
	})
	standard := groups[0]
	for _, ports := range groups {
		enough := float64(len(ports)) >= leastStandardShare*float64(len(known))
		if property.isSpeed && enough && exceeds(value(ports[0]), value(standard[0])) {
			standard = ports
		}
	}
	wanted := value(standard[0])
	for _, at := range known {
		if value(at) != wanted {
			evidence := fmt.Sprintf("%v has %s, where %d of %s have %s", at, value(at), len(standard), human.Plural(len(rail), "node"), wanted)
			faster := property.isSpeed && exceeds(value(at), wanted)
			mismatched = append(mismatched, mismatchedPort{
				at: at, evidence: evidence, value: value(at), standard: wanted, faster: faster, standardHost: standard[0].Host,
			})
		}
	}
	return mismatched
}

// mismatchSymptom gives each value that the ports have, and each standard of their rails.
func mismatchSymptom(ports []mismatchedPort) string {
	values := partition.Keys(ports, func(p mismatchedPort) string { return p.value })
	standards := partition.Keys(ports, func(p mismatchedPort) string { return p.standard })
	return strings.Join(values, " or ") + ", peers have " + strings.Join(standards, " or ")
}

// differs returns the finding on one node's mismatched ports. Either all of them are faster than the standard, or none is.
func (f *linkAnalysis) differs(property portProperty, ports []mismatchedPort) record.Finding {
	places := judge.Map(ports, func(p mismatchedPort) record.Place { return p.at })
	finding := record.Finding{
		Level: record.Warn, Incomplete: property.mustMatch, Kind: "differs", At: places,
		Summary:  judge.Summary(places, "%s %s", property.name, mismatchSymptom(ports)),
		Evidence: append(judge.Map(ports, func(p mismatchedPort) string { return p.evidence }), f.hardware(places)),
		Remedy:   property.remedy, Reproduce: f.command(nil, []record.Place{places[0], {Host: ports[0].standardHost}}),
	}
	if ports[0].faster {
		finding.Remedy = "It is faster than the rest. If they are built like it, they are the ones to repair."
	} else if property.isSpeed {
		finding.Level = record.Fail
	}
	return finding
}

// slowerRails compares the rails of one model within each node, which shows a rail that is slow on every node.
// It leaves out the ports that differ from the same port of other nodes, since mismatchedPorts names those.
func (f *linkAnalysis) slowerRails() []record.Finding {
	var slower []record.Place
	var evidence []string
	var symptom string
	rateOf := func(port record.Device) string { return port.Facts[record.FactRate] }
	type railRate struct{ name, rate string }
	nodesWith := map[railRate]int{}
	nodes := map[string]int{}
	rails := map[string][]record.Device{}
	for host, ports := range f.ports {
		rails[host] = partition.Filter(ports, func(port record.Device) bool { return port.Facts[record.FactRail] != "" && rateOf(port) != "" })
		for _, port := range rails[host] {
			nodesWith[railRate{port.Name, rateOf(port)}]++
			nodes[port.Name]++
		}
	}
	for _, node := range f.manifest.Inventory {
		modelOf := func(port record.Device) [2]string { return [2]string{port.Model, port.Facts[record.FactBoardID]} }
		for _, model := range partition.By(rails[node.Host], modelOf) {
			for _, port := range model {
				faster := partition.Filter(model, func(other record.Device) bool { return exceeds(rateOf(other), rateOf(port)) })
				isUsual := float64(nodesWith[railRate{port.Name, rateOf(port)}]) > (1-leastStandardShare)*float64(nodes[port.Name])
				// Without GPUs, half of the ports may be meant for storage.
				isOutnumbered := 2*len(faster) > len(model) || 2*len(faster) == len(model) && port.Facts[record.FactGPU] != ""
				if at := (record.Place{Host: node.Host, Device: port.Name}); isUsual && isOutnumbered && port.Model != "" {
					slower = append(slower, at)
					symptom = cmp.Or(symptom, fmt.Sprintf("rate %s, the other rails have %s", rateOf(port), rateOf(faster[0])))
					evidence = append(evidence, fmt.Sprintf("%v has %s, where %d of its node's %d ports of model %s have %s",
						at, rateOf(port), len(faster), len(model), port.Model, rateOf(faster[0])))
				}
			}
		}
	}
	if slower == nil {
		return nil
	}
	return []record.Finding{{
		Level: record.Fail, Kind: "differs", At: slower, Evidence: evidence, Reproduce: f.withPartner(slower[0].Host),
		Summary: judge.Summary(slower, "%s", symptom),
		Remedy: "Check the speed that this rail's switch ports are set to, and its cables. " +
			"If it is meant to be slower, leave it out with --exclude-nic.",
	}}
}

// exceeds reports whether a speed such as "32 GT/s x16" is above another in one of its numbers, and below it in none.
func exceeds(speed, other string) bool {
	a := numbersIn(decimalPlaces.ReplaceAllString(speed, ""))
	b := numbersIn(decimalPlaces.ReplaceAllString(other, ""))
	return !slices.Equal(a, b) && slices.EqualFunc(a, b, func(x, y string) bool { return x >= y })
}

var decimalPlaces = regexp.MustCompile(`\.\d+`)

// numbersIn returns each run of digits, padded so that they sort as numbers.
func numbersIn(text string) []string {
	runs := strings.FieldsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
	return judge.Map(runs, func(digits string) string { return fmt.Sprintf("%020s", digits) })
}
