//go:build long

package moe

import (
	"testing"

	"ridgeline/internal/suite/placement"
)

func TestEveryScenarioOnEachTransport(t *testing.T) {
	checkScenariosOnTheCPU(t, map[string]cpuLayout{
		"shm":   {Placement: Placement{Ranks: 4}, hosts: 1, iterations: 10_000, transport: "shm"},
		"tcp":   {Placement: Placement{Ranks: 2, Transport: placement.TCP}, hosts: 1, iterations: 10_000, transport: "tcp"},
		"hosts": {Placement: Placement{Ranks: 4}, hosts: 4, iterations: 50, transport: "tcp"},
	})
}
