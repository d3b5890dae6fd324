package moe

import (
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/moe/results"
)

// Definition is the suite, for the registry.
var Definition = suite.Definition{Suite: results.Suite, Rules: results.Rules, Views: results.Views}
