package health

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/kernellog"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/health/results"
)

const workerName = "health"

// A watcher reads the nodes' state before a run, their kernel logs after each suite, and their state again at the end.
// It implements suite.Watcher.
type watcher struct {
	request
	workers *cluster.Pool
	devices []string
	nodes   []*watchedNode
	byHost  map[string]*watchedNode
	// stored has the keys of the good records that a resumed run has already.
	stored map[recordKey]bool
}

// A watchedNode is one node, with its first snapshot and the state that later reads need.
type watchedNode struct {
	host   string
	agents []*cluster.Agent
	first  snapshot
	err    error
	gpus   gpuSelection
	// lastLine is where the next scan of the kernel log starts. storedLines are the log lines already in a resumed run's records.
	lastLine    string
	storedLines []string
	// xidAgents have a worker that collects Xids through NVML.
	xidAgents []*cluster.Agent
}

// A recordKey identifies one of the suite's records, so that a resumed run does not store it twice.
type recordKey struct {
	at     record.Place
	name   string
	params results.Params
}

func keyOf(r *record.Record) recordKey {
	return recordKey{r.At, r.Case, record.ParamsAs[results.Params](r)}
}

// watch takes the first snapshot of all nodes at once, and returns their watcher.
func watch(ctx context.Context, r request, run suite.RunState) *watcher {
	byHost := map[string]*watchedNode{}
	w := &watcher{request: r, workers: run.Workers, devices: run.Devices, byHost: byHost, stored: map[recordKey]bool{}}
	for _, agent := range run.Workers.Agents() {
		if byHost[agent.Host] == nil {
			byHost[agent.Host] = &watchedNode{host: agent.Host}
			w.nodes = append(w.nodes, byHost[agent.Host])
		}
		byHost[agent.Host].agents = append(byHost[agent.Host].agents, agent)
	}
	for i := range run.Earlier {
		earlier := &run.Earlier[i]
		if node := byHost[earlier.At.Host]; node != nil && earlier.Suite == results.Name && earlier.Status == record.OK {
			w.stored[keyOf(earlier)] = true
			node.storedLines = append(node.storedLines, results.LinesOf(earlier)...)
		}
	}
	forEach(w.nodes, func(node *watchedNode) []record.Record {
		node.first, node.err = w.read(ctx, node)
		if node.err == nil && w.HasLoad {
			w.startXids(ctx, node)
		}
		return nil
	})
	return w
}

// forEach calls do for all the nodes at once, and returns their records in the nodes' order.
func forEach(nodes []*watchedNode, do func(*watchedNode) []record.Record) []record.Record {
	records := make([][]record.Record, len(nodes))
	var group sync.WaitGroup
	for i, node := range nodes {
		group.Go(func() { records[i] = do(node) })
	}
	group.Wait()
	return slices.Concat(records...)
}

// call sends one request to a new worker on the node's host, outside any container.
// It then ends the worker, since one of its threads may be stuck in a driver.
func call[In, Out any](
	ctx context.Context, agent *cluster.Agent, timeout time.Duration, method cluster.Method[In, Out], in In,
) (out Out, err error) {
	// The worker has its own deadlines, whose errors name the query that hung. This longer one covers a worker that hangs entirely.
	limit := 6*timeout + time.Minute
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("its state could not be read within %v", limit))
	defer cancel()
	defer agent.Release(workerName)
	worker, err := agent.HostWorker(workerName)
	if err != nil {
		return out, err
	}
	return method.Call(ctx, worker, in)
}

func (w *watcher) logRequest(node *watchedNode) kernellog.ScanRequest {
	return kernellog.ScanRequest{After: node.lastLine, UseSudo: w.IsStage && node.hasLog()}
}

// read takes a node's snapshot. Under a launcher such as srun, each task may have access to different GPUs,
// so the node's other tasks are asked for the GPUs that the first cannot query.
func (w *watcher) read(ctx context.Context, node *watchedNode) (snapshot, error) {
	noGPUs := slices.Equal(w.devices, []string{suite.AllCPUs.Kind})
	s, err := call(ctx, node.agents[0], w.Timeout, readNode, nodeRequest{request: w.request, NoGPUs: noGPUs, Log: w.logRequest(node)})
	if err != nil {
		return s, err
	}
	node.lastLine = s.Log.Last
	if noGPUs || s.System.Grant.By == "" {
		return s, nil
	}
	others := make([]inventory.DriverState, len(node.agents)-1)
	errs := make([]error, len(others))
	var group sync.WaitGroup
	for i, agent := range node.agents[1:] {
		group.Go(func() { others[i], errs[i] = call(ctx, agent, w.Timeout, readGPUs, w.Timeout) })
	}
	group.Wait()
	for i, other := range others {
		if errs[i] != nil {
			return s, errs[i]
		}
		s.addGPUs(other)
	}
	return s, nil
}

// Setup returns the records of the first snapshots, and inventory entries for the nodes that are not among those described.
func (w *watcher) Setup(described []record.Node) (setup suite.Setup, err error) {
	entries := map[string]*record.Node{}
	for i := range described {
		entries[described[i].Host] = &described[i]
	}
	for _, node := range w.nodes {
		isInRun := !slices.ContainsFunc(w.workers.Unreached(), func(u cluster.Unreached) bool { return u.Host == node.host })
		if node.err != nil {
			if isInRun {
				setup.Notes = append(setup.Notes, node.errorRecord(results.Start, node.err))
			}
			continue
		}
		node.gpus, err = selectGPUs(node.first, entries[node.host], w.devices)
		if err != nil && len(w.nodes) > 1 {
			err = fmt.Errorf("on %s, %w", node.host, err)
		}
		if err != nil {
			return setup, err
		}
		reading := node.first.reading(node.host, &node.gpus)
		setup.Notes = append(setup.Notes, w.newRecords(node, reading, results.Start)...)
		if entries[node.host] == nil && isInRun {
			setup.Nodes = append(setup.Nodes, inventoryEntry(node.first.System, reading))
		}
	}
	if !w.IsStage {
		for _, unreached := range w.workers.Unreached() {
			note := results.Unreachable(unreached.Host, unreached.Why.Error(), cluster.IsSetupError(unreached.Why))
			setup.Notes = append(setup.Notes, note)
		}
	}
	return setup, nil
}

// newRecords returns the records of a reading that the run has not stored yet.
// A resumed run scans the kernel log from boot, so any line that is not stored was logged while the run was stopped.
func (w *watcher) newRecords(node *watchedNode, reading results.Node, when string) []record.Record {
	records := slices.DeleteFunc(reading.Records(when), func(r record.Record) bool { return w.stored[keyOf(&r)] })
	if when == results.Start && len(records) == 0 {
		when = results.Resumed
	}
	lines := slices.DeleteFunc(reading.Log.Lines, func(line string) bool { return slices.Contains(node.storedLines, line) })
	return append(records, results.LogRecords(node.host, results.Log{When: when, Lines: lines, Overrun: reading.Log.Overrun})...)
}

func (node *watchedNode) errorRecord(when string, err error) record.Record {
	r := results.Unread(node.host, when, err.Error())
	if node.agents[0].Lost() {
		r.Details = map[string]string{record.DetailLostHost: node.host}
	}
	return r
}

// After returns a case that reads what the kernel logged during a suite, on one host, or on all if host is "".
// It returns nil if no such node has a readable log or a source of Xid events.
func (w *watcher) After(suiteName, host string) suite.Case {
	nodes := w.nodes
	if host != "" {
		nodes = []*watchedNode{w.byHost[host]}
	}
	nodes = partition.Filter(nodes, func(node *watchedNode) bool { return node.err == nil && (node.hasLog() || node.xidAgents != nil) })
	if nodes == nil {
		return nil
	}
	read := func(ctx context.Context, node *watchedNode) []record.Record {
		if !node.hasLog() {
			return results.LogRecords(node.host, results.Log{When: suiteName, Lines: w.xidLines(ctx, node)})
		}
		scan, err := call(ctx, node.agents[0], w.Timeout, readLog, w.logRequest(node))
		// A failed scan loses nothing: the next starts from the same line, and End reports a node that does not answer.
		if err != nil || scan.Unread != "" {
			return nil
		}
		node.lastLine = scan.Last
		return results.LogRecords(node.host, scan.log(suiteName))
	}
	return laterCase{host: host, title: "kernel log", nodes: nodes, read: read}
}

func (node *watchedNode) hasLog() bool { return node.first.Log.Unread == "" }

// End returns a case that takes every node's snapshot again, after the last suite.
func (w *watcher) End() suite.Case {
	nodes := slices.DeleteFunc(slices.Clone(w.nodes), func(node *watchedNode) bool { return node.err != nil })
	return laterCase{title: "health, again", nodes: nodes, read: func(ctx context.Context, node *watchedNode) []record.Record {
		s, err := w.read(ctx, node)
		switch {
		case ctx.Err() != nil:
			return nil // a resumed run reads it
		case err != nil:
			return []record.Record{node.errorRecord(results.End, err)}
		}
		reading := s.reading(node.host, &node.gpus)
		if !node.hasLog() {
			reading.Log.Lines = w.xidLines(ctx, node)
		}
		return w.newRecords(node, reading, results.End)
	}}
}

// A laterCase is a suite.Case that reads some nodes again, all at once. It declares no records, so a resumed run always repeats it.
type laterCase struct {
	host, title string
	nodes       []*watchedNode
	read        func(context.Context, *watchedNode) []record.Record
}

func (c laterCase) At() record.Place                { return record.Place{Host: c.host} }
func (c laterCase) Title() string                   { return c.title }
func (laterCase) Unfinished(string) []record.Record { return nil }
func (laterCase) SetsOwnDeadlines()                 {}

// Run reads each node that is still connected. A lost node already has a record that says so.
func (c laterCase) Run(ctx context.Context, _ *cluster.Pool) ([]record.Record, error) {
	return forEach(c.nodes, func(node *watchedNode) []record.Record {
		if !node.agents[0].Connected() {
			return nil
		}
		return c.read(ctx, node)
	}), nil
}
