package fabric

import (
	"ridgeline/internal/cluster"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/fabric/install"
	"ridgeline/internal/suites/fabric/results"
	"ridgeline/internal/suites/fabric/station"
)

// Definition is the suite, for the registry.
var Definition = suite.Definition{
	Suite:   results.Suite,
	Rules:   results.Rules,
	Views:   results.Views,
	Command: newCommand,
	Stage:   newRunStage,
	Serve: func(handlers cluster.Handlers, backends suite.Backends) {
		station.Serve(handlers, backends.ManagedGPUs)
		install.Serve(handlers)
	},
	CheckNode: doctorChecks,
}
