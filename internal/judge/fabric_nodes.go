package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/blame"
	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/result"
)

// brokenParts needed no figure to be found.
func (f *fabric) brokenParts() (findings []result.Finding) {
	broken := slices.DeleteFunc(f.notes(result.Preflight), func(r *result.Record) bool { return r.Details[result.DetailCause] != result.CausePart })
	for _, same := range partition.By(append(f.notes(result.Unreachable), broken...), recordPlace) {
		r := same[0]
		finding := result.Finding{
			Level: result.Fail, Kind: blame.Device, At: []result.Place{r.At}, Summary: fmt.Sprintf("%v failed preflight", r.At),
			Evidence: partition.Keys(same, (*result.Record).Problem), Remedy: r.Details[result.DetailRemedy], Reproduce: f.withPartner(r.At.Host),
		}
		if r.At.Device == "" {
			finding.Kind = kindHost
		}
		if r.Case == result.Unreachable {
			finding.Summary = r.At.Host + " cannot be reached"
		}
		if hardware := f.hardware(finding.At); hardware != "" {
			finding.Evidence = append(finding.Evidence, hardware)
		}
		findings = append(findings, finding)
	}
	return findings
}

func (f *fabric) kernelLogs() (findings []result.Finding) {
	matches := slices.DeleteFunc(f.notes(result.KernelLog), func(r *result.Record) bool { return r.Status == result.Skipped })
	for _, same := range partition.By(matches, recordPlace) {
		at := same[0].At
		findings = append(findings, result.Finding{
			Level: result.Fail, Kind: "kernel-log", At: []result.Place{at}, Summary: fmt.Sprintf("the kernel of %v reported a fault during a test", at),
			Evidence: partition.Keys(same, (*result.Record).Problem), Reproduce: f.withPartner(at.Host),
			Remedy: "Read the node's whole kernel log around these lines, and give it to the vendor of the device that they name.",
		})
	}
	return findings
}

// setUp gathers what stopped or may colour the tests, with one finding for all the nodes that share a problem.
func (f *fabric) setUp() (findings []result.Finding) {
	type problem struct {
		at           result.Place
		text, remedy string
	}
	var problems []problem
	for _, r := range append(f.notes(result.Preflight), f.notes(result.KernelLog)...) {
		if r.Case == result.Preflight && r.Details[result.DetailCause] != result.CausePart || r.Case == result.KernelLog && r.Status == result.Skipped {
			problems = append(problems, problem{r.At, r.Problem(), r.Details[result.DetailRemedy]})
		}
	}
	for _, node := range f.manifest.Inventory {
		for _, caution := range node.Cautions {
			problems = append(problems, problem{result.Place{Host: node.Host}, caution.Text, caution.Remedy})
		}
	}
	// What follows a semicolon is a node's own detail.
	gist := func(p problem) string { return strings.SplitN(p.text, "; ", 2)[0] }
	for _, same := range partition.By(problems, gist) {
		places := partition.Keys(same, func(p problem) result.Place { return p.at })
		finding := unplaced(result.Warn, "set-up", same[0].text, same[0].remedy)
		finding.Evidence, finding.Reproduce = []string{"on " + placeList(places)}, f.withPartner(places[0].Host)
		findings = append(findings, finding)
	}
	return findings
}

// traits are what a port should have in common with the same port of every other node.
var traits = []struct {
	fact, name string
	level      result.Level
	remedy     string
}{
	{result.FactRate, "rate", result.Fail, "Check the cable or optics, and the speed that the switch port is set to."},
	{result.FactPCIe, "PCIe link", result.Fail, "Reseat the card and its riser, and check the slot's settings in the BIOS."},
	{result.FactMTU, "MTU", result.Warn, "Set the same MTU on every node and switch port."},
	{result.FactFirmware, "firmware", result.Warn, "Bring every NIC to one version."},
}

// oddOnesOut compares each tested port with those of its name.
func (f *fabric) oddOnesOut() (findings []result.Finding) {
	var tested []result.Place
	for _, node := range f.manifest.Inventory {
		for _, port := range f.ports[node.Host] {
			if port.Facts[result.FactRail] != "" {
				tested = append(tested, result.Place{Host: node.Host, Device: port.Name})
			}
		}
	}
	rails := partition.By(tested, func(at result.Place) string { return at.Device })
	for _, trait := range traits {
		value := func(at result.Place) string { return f.fact(at, trait.fact) }
		var odd []result.Place
		lines := map[result.Place]string{}
		for _, rail := range rails {
			camps := partition.By(slices.DeleteFunc(slices.Clone(rail), func(at result.Place) bool { return value(at) == "" }), value)
			slices.SortStableFunc(camps, func(a, b []result.Place) int {
				return cmp.Or(len(b)-len(a), slices.Compare(numbersIn(value(b[0])), numbersIn(value(a[0]))))
			})
			for i := 1; i < len(camps); i++ {
				for _, at := range camps[i] {
					odd, lines[at] = append(odd, at), fmt.Sprintf("%v has %s, where %d of %s have %s",
						at, value(at), len(camps[0]), human.Plural(len(rail), "node"), value(camps[0][0]))
				}
			}
		}
		for _, places := range partition.By(odd, hostOf) {
			findings = append(findings, result.Finding{
				Level: trait.level, Kind: "differs", At: places, Summary: fmt.Sprintf("the %s of %s differs from the fleet's", trait.name, placeList(places)),
				Evidence: append(each(places, func(at result.Place) string { return lines[at] }), f.hardware(places)),
				Remedy:   trait.remedy, Reproduce: f.withPartner(places[0].Host),
			})
		}
	}
	return findings
}

// numbersIn lets the faster or newer of two equal camps be taken as the norm.
func numbersIn(text string) []string {
	return each(strings.FieldsFunc(text, func(r rune) bool { return r < '0' || r > '9' }), func(digits string) string { return fmt.Sprintf("%020s", digits) })
}
