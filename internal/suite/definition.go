package suite

import (
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// A Definition is all that the rest of the program knows of a suite.
type Definition struct {
	record.Suite
	Rules judge.Suite
	Views view.Suite
}
