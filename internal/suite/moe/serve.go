package moe

import (
	"ridgeline/internal/cluster"
	"ridgeline/internal/op"
)

// Serve adds the suite's requests to a worker's handlers.
func Serve(cluster.Handlers, func(op.Passage) (op.Shuttle, error)) {}
