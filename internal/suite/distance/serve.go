package distance

import (
	"ridgeline/internal/cluster"
	"ridgeline/internal/suite"
)

// Serve adds the suite's requests to a worker's handlers.
func Serve(cluster.Handlers, suite.Opener) {}
