package cpu

import (
	"cmp"
	"runtime"
	"strconv"

	"ridgeline/internal/node"
	"ridgeline/internal/op"
)

// Glance describes the CPUs that this process may use, without starting a thread on any.
func Glance() (op.Info, node.CPUs, error) {
	isa, err := chosenISA()
	if err != nil {
		return op.Info{}, nil, err
	}
	m, err := survey("/", node.Affinity(), 0)
	return m.describe(isa.Name), m.cpus, err
}

func (m *machine) describe(isa string) op.Info {
	info := op.Info{
		Name: op.CPU, Kind: op.CPU, Model: cmp.Or(cpuModel(), runtime.GOARCH+" CPU"), Threads: len(m.cpus),
		Facts: map[string]string{"isa": isa, "arch": runtime.GOARCH, "cores": strconv.Itoa(m.cpus.Cores())},
	}
	if memory, ok := node.ReadMemory(m.root); ok {
		info.MemoryBytes, info.FreeBytes = memory.Total, memory.Free
	}
	return info
}
