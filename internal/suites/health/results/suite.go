// Package results reads the health suite's records: their types, findings and views. It measures nothing.
package results

import (
	"ridgeline/internal/compare"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
)

// Name is the suite's name, in records and on the command line.
const Name = "health"

// The cases. A reading of a node is a record for each of its parts, and then one for the host.
const (
	caseHost = "host"
	caseGPU  = "gpu"
	casePort = "port"
	casePCIe = "pcie"
	caseLog  = "log"
)

// The values of Params.When. A scan of the kernel log may also have the name of the suite that it follows.
const (
	Start   = "start"
	End     = "end"
	Resumed = "resumed"
)

// Params tell the records of one part apart.
type Params struct {
	When string `json:"when"`
	// Link is the address of the port above a PCIe link.
	Link string `json:"link,omitempty"`
}

func never(*record.Record) bool { return false }

// Suite describes the records.
var Suite = record.Suite{
	Name:        Name,
	Title:       "Health",
	Scope:       record.NodeState,
	IsMonitored: never,
	IsCase:      isCase,
}

// isCase counts each host, GPU and port once.
func isCase(r *record.Record) bool {
	isPart := r.Case == caseHost || r.Case == caseGPU || r.Case == casePort
	return r.Status != record.OK || isPart && record.ParamsAs[Params](r).When == Start
}

// Rules judge the records.
var Rules = judge.Suite{
	Suite: Suite,
	// A part's state explains its speed, so it comes before that.
	Checks:      []judge.Check{{Order: judge.OrderWrongResults + 1, Find: findings}},
	Reproduce:   func(*judge.Command, judge.Run, record.Record) {},
	Headlines:   headlines,
	PartOf:      partOf,
	Inventories: inventories,
	OfOneDevice: never,
	HasBaseline: never,
	Matching:    compare.Matching{Ignores: func(*record.Record) bool { return true }},
}
