// Package results reads the roofline suite's records: their types, findings and views. It measures nothing.
package results

import "ridgeline/internal/record"

// Suite describes the records.
var Suite = record.Suite{
	Name:   record.Roofline,
	Title:  "Roofline",
	Scope:  record.PerDevice,
	IsCase: func(r *record.Record) bool { return !r.Supplied() },
}
