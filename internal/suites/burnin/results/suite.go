// Package results reads the burn-in suite's records: their types, findings and views. It measures nothing.
package results

import "ridgeline/internal/record"

// Suite describes the records.
var Suite = record.Suite{
	Name:   record.BurnIn,
	Title:  "Burn-in",
	Scope:  record.PerNode,
	IsCase: func(r *record.Record) bool { return !r.IsWindow() },
}
