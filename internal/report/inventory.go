package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"ridgeline/internal/report/human"
	"ridgeline/internal/result"
	"ridgeline/internal/shell"
)

// runArticles say how each run was started, and on what.
func runArticles(runs []result.Run) (articles []article) {
	for _, run := range filter(runs, measured) {
		a := article{Title: "About this run", Subtitle: run.Name}
		if severalRuns(runs) {
			a = article{Title: "About " + run.Name}
		}
		if run.Manifest == nil {
			a.Parts = []part{{Note: "There is no run.json beside these records, so the command and the inventory are not known."}}
			articles = append(articles, a)
			continue
		}
		a.Parts = []part{{Facts: manifestFacts(*run.Manifest)}}
		for _, node := range run.Manifest.Inventory {
			for _, device := range node.Devices {
				heading := placeName(result.Place{Host: node.Host, Device: device.Name})
				a.Parts = append(a.Parts, part{Heading: heading, Facts: deviceFacts(node, device)})
			}
		}
		articles = append(articles, a)
	}
	return articles
}

func known(facts []fact) []fact { return filter(facts, func(f fact) bool { return f.Value != "" }) }

func manifestFacts(m result.Manifest) []fact {
	facts := []fact{{Name: "command", Value: shell.Line(m.Command...), Code: true}, {Name: "version", Value: m.Version}, {Name: "seed", Value: fmt.Sprint(m.Seed)}}
	if !m.Started.IsZero() {
		facts = append(facts, fact{Name: "started", Value: m.Started.Format("2006-01-02 15:04:05 MST")})
		if !m.Finished.IsZero() {
			facts = append(facts, fact{Name: "took", Value: m.Finished.Sub(m.Started).Round(100 * time.Millisecond).String()})
		}
	}
	return known(facts)
}

func deviceFacts(node result.Node, device result.Device) []fact {
	facts := []fact{{Name: "model", Value: device.Model}, {Name: "system", Value: human.Join(" ", node.OS, node.Arch, node.Kernel)}}
	if device.MemoryBytes > 0 {
		facts = append(facts, fact{Name: "memory", Value: human.SI(float64(device.MemoryBytes), "B")})
	}
	for _, name := range slices.Sorted(maps.Keys(device.Facts)) {
		facts = append(facts, fact{Name: strings.ReplaceAll(name, "_", " "), Value: device.Facts[name]})
	}
	return known(facts)
}
