package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/shell"
	"ridgeline/internal/view"
)

// runSections say how each run was started, and on what.
func runSections(runs []record.Run) (articles []view.Section) {
	for _, run := range view.Filter(runs, view.HasMeasurements) {
		a := view.Section{Title: "About this run", Subtitle: run.Name}
		if view.SeveralRuns(runs) {
			a = view.Section{Title: "About " + run.Name}
		}
		if run.Manifest == nil {
			a.Blocks = []view.Block{{Note: "There is no run.json beside these records, so the command and the inventory are not known."}}
			articles = append(articles, a)
			continue
		}
		a.Blocks = []view.Block{{Facts: manifestFacts(*run.Manifest)}}
		a.Blocks = append(a.Blocks, inventoryParts(run.Manifest.Inventory)...)
		articles = append(articles, a)
	}
	return articles
}

func manifestFacts(m record.Manifest) []view.Fact {
	facts := []view.Fact{{Name: "command", Value: shell.Line(m.RedactedCommand()...), Code: true}, {Name: "version", Value: m.Version}, {Name: "seed", Value: fmt.Sprint(m.Seed)}}
	if !m.Started.IsZero() {
		facts = append(facts, view.Fact{Name: "started", Value: m.Started.Format("2006-01-02 15:04:05 MST")})
		if !m.Finished.IsZero() {
			facts = append(facts, view.Fact{Name: "took", Value: m.Finished.Sub(m.Started).Round(100 * time.Millisecond).String()})
		}
	}
	return view.KnownFacts(append(facts, view.Fact{Name: "repeats", Value: m.Parent}))
}

// An item is a device of a node, or with no device the node's own software.
type item struct {
	at    record.Place
	model string
	facts []view.Fact
}

const (
	mostInventoryParts = 48
	mostOpenKinds      = 4
	mostValues         = 3
)

// inventoryParts folds the devices that have the same name and model. Ports are in the fabric's map.
func inventoryParts(inventory []record.Node) (parts []view.Block) {
	var items []item
	for _, node := range inventory {
		if len(node.Facts) > 0 || slices.ContainsFunc(node.Devices, record.Device.IsPort) {
			items = append(items, item{at: record.Place{Host: node.Host}, facts: deviceFacts(node, record.Device{Facts: node.Facts})})
		}
		for _, device := range node.Devices {
			if !device.IsPort() {
				items = append(items, item{record.Place{Host: node.Host, Device: device.Name}, device.Model, deviceFacts(node, device)})
			}
		}
	}
	kinds := partition.By(items, func(i item) [2]string { return [2]string{i.at.Device, i.model} })
	for _, alike := range kinds[:min(len(kinds), mostInventoryParts)] {
		hosts := view.Distinct(alike, func(i item) string { return i.at.Host })
		parts = append(parts, view.Block{Heading: human.Join(" ", view.HostList(hosts), alike[0].at.Device), Facts: foldFacts(alike), Folded: len(kinds) > mostOpenKinds})
	}
	if more := view.CutNote(mostInventoryParts, len(kinds), "kinds of device"); more != "" {
		parts = append(parts, view.Block{Note: more + " " + record.ManifestFile + " has them all."})
	}
	return parts
}

// foldFacts says which hosts have which value, where they differ.
func foldFacts(alike []item) (folded []view.Fact) {
	type hostFact struct {
		host string
		view.Fact
	}
	var all []hostFact
	for _, i := range alike {
		for _, f := range i.facts {
			all = append(all, hostFact{i.at.Host, f})
		}
	}
	for _, named := range partition.By(all, func(f hostFact) string { return f.Name }) {
		values := partition.By(named, func(f hostFact) string { return f.Value })
		slices.SortStableFunc(values, func(a, b []hostFact) int { return len(b) - len(a) })
		var texts []string
		for _, same := range values[:min(len(values), mostValues)] {
			hosts := view.Distinct(same, func(f hostFact) string { return f.host })
			texts = append(texts, same[0].Value+view.UnlessZero(len(alike)-len(same), " on "+view.HostList(hosts)))
		}
		folded = append(folded, view.Fact{Name: named[0].Name, Value: strings.Join(texts, "; ") + view.AndMore(len(values)-mostValues)})
	}
	return folded
}

func deviceFacts(node record.Node, device record.Device) []view.Fact {
	facts := []view.Fact{{Name: "model", Value: device.Model}, {Name: "system", Value: human.Join(" ", node.OS, node.Arch, node.Kernel)}}
	if device.MemoryBytes > 0 {
		facts = append(facts, view.Fact{Name: "memory", Value: human.SI(float64(device.MemoryBytes), "B")})
	}
	return append(view.KnownFacts(facts), namedFacts(device.Facts)...)
}

func namedFacts(values map[string]string) (facts []view.Fact) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		facts = append(facts, view.Fact{Name: strings.ReplaceAll(name, "_", " "), Value: values[name]})
	}
	return view.KnownFacts(facts)
}
