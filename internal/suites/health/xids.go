package health

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"ridgeline/internal/cluster"
	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/kernellog"
	"ridgeline/internal/partition"
)

// startXids starts a worker that holds NVML open until the run ends. Its Xid events replace a kernel log that cannot be read.
// Holding NVML open also keeps GPUs without persistence mode from resetting their error counters between suites.
func (w *watcher) startXids(ctx context.Context, node *watchedNode) {
	driver := node.first.NVIDIA
	isHung := driver.HungIn != "" || slices.ContainsFunc(driver.GPUs, func(gpu inventory.GPUState) bool { return gpu.HungIn != "" })
	if len(driver.GPUs) == 0 || isHung {
		return
	}
	node.xidAgents = node.agents[:1]
	if node.first.IsDivided {
		node.xidAgents = node.agents
	}
	w.xidLines(ctx, node)
}

// xidLines returns the Xids since its last call, formatted as kernel log lines.
// It ignores errors, since the final snapshot reports a driver that does not answer.
func (w *watcher) xidLines(ctx context.Context, node *watchedNode) (lines []string) {
	ctx, cancel := context.WithTimeout(ctx, 2*w.Timeout)
	defer cancel()
	ask := func(agent *cluster.Agent) []kernellog.XidEvent {
		worker, err := agent.LastingWorker(workerName)
		if err != nil {
			return nil
		}
		events, _ := readXids.Call(ctx, worker, struct{}{})
		return events
	}
	events := make([][]kernellog.XidEvent, len(node.xidAgents))
	var group sync.WaitGroup
	for i, agent := range node.xidAgents {
		group.Go(func() { events[i] = ask(agent) })
	}
	group.Wait()
	for _, event := range partition.Unique(slices.Concat(events...)) {
		lines = append(lines, fmt.Sprintf("NVML: Xid (PCI:%s): %d", event.Address, event.Code))
	}
	return lines
}
