package results

import (
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// Answers returns the headline tiles for one device's records.
func Answers(records []record.Record) []view.Tile { return study{records: records}.answers() }
