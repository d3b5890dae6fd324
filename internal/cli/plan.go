package cli

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/stage"
	"ridgeline/internal/suite"
)

// A plan is a run that has been accepted.
type plan struct {
	inventory []record.Node
	// notes are the records of what is left out.
	notes []record.Record
	// lanes, resumable and lost are a stage.Stage's.
	lanes        []stage.Lane
	suites       []suite.Plan
	resumable    bool
	lost         func(host, during string) record.Record
	expectations record.Expectations
	parent       string
	// failed is what a retest repeats of its parent, and otherwise nil.
	failed *judge.Failures
	// records is how many to make room for at once, since growing a long list doubles it for a moment.
	records int
	// begun, if set, is told the run's directory before the first case.
	begun func(record.Directory)
}

// A planner is given the records of the run that is being resumed, if one is.
type planner func(workers *cluster.Pool, earlier []record.Record) (plan, error)

// addInventory joins what another suite knows of the nodes.
func (p *plan) addInventory(nodes []record.Node) {
	index := map[string]int{}
	for i, node := range p.inventory {
		index[node.Host] = i
	}
	for _, node := range nodes {
		if i, known := index[node.Host]; known {
			node.Devices = append(p.inventory[i].Devices, node.Devices...)
			node.Bus = p.inventory[i].Bus
			if facts := p.inventory[i].Facts; facts != nil {
				maps.Copy(facts, node.Facts)
				node.Facts = facts
			}
			p.inventory[i] = node
		} else {
			p.inventory = append(p.inventory, node)
		}
	}
}

// rejoin drops the notes that a resumed run has already, and marks it unfinished while it goes on.
func (p *plan) rejoin(run record.Run) error {
	type note struct {
		at     record.Place
		reason string
	}
	noted := map[note]bool{}
	for i := range run.Records {
		if r := &run.Records[i]; r.Peer == nil {
			noted[note{r.At, r.Reason}] = true
		}
	}
	p.notes = slices.DeleteFunc(p.notes, func(r record.Record) bool { return noted[note{r.At, r.Reason}] })
	// A node that was down at first needs its models known, to be compared.
	for _, node := range p.inventory {
		i := slices.IndexFunc(run.Manifest.Inventory, func(n record.Node) bool { return n.Host == node.Host })
		if i < 0 {
			run.Manifest.Inventory = append(run.Manifest.Inventory, node)
		} else if len(run.Manifest.Inventory[i].Devices) == 0 {
			run.Manifest.Inventory[i] = node
		}
	}
	// What the run began with is still required, though a part may have gone since.
	required := slices.Concat(run.Manifest.Required, registry.Judge().Require(run.Manifest, p.failed))
	run.Manifest.Required = partition.Firsts(required, func(r record.Requirement) string { return fmt.Sprint(r) })
	run.Manifest.Finished = time.Time{}
	return record.Directory(run.Name).WriteJSON(record.ManifestFile, run.Manifest)
}
