// Package stage has the former names of the runner's executor.
package stage

import "ridgeline/internal/runner"

// Stage is runner.Executor.
type Stage = runner.Executor

// RunCase is runner.RunCase.
var RunCase = runner.RunCase
