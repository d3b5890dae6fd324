package burnin

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/human"
	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/kernellog"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/burnin/results"
)

const (
	// logWorker names the worker that reads the log.
	logWorker = "kernel-log"
	// logTimeout allows for dmesg's own deadline.
	logTimeout = 15 * time.Second
	// maxLogLines is the most lines of one topic that a record holds.
	maxLogLines = 5
)

// A kernelLog watches one node's kernel log. It has a worker of its own, since a device's worker may hang together with the device.
type kernelLog struct {
	// worker is nil where the log cannot be read.
	worker   *cluster.Worker
	sessions []*session
	// lines holds each device's log lines until they are added to its next record.
	lines map[record.Place][]kernellog.Match
}

// kernelLogs has each node's kernelLog, by host.
type kernelLogs map[string]*kernelLog

// openKernelLogs starts to watch the log of each node that has a session.
func openKernelLogs(ctx context.Context, workers *cluster.Pool, sessions []*session) kernelLogs {
	agents := map[string]*cluster.Agent{}
	for _, agent := range workers.Nodes() {
		agents[agent.Host] = agent
	}
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	logs := kernelLogs{}
	var opening sync.WaitGroup
	for _, ofNode := range partition.By(sessions, func(s *session) string { return s.at.Host }) {
		host := ofNode[0].at.Host
		log := &kernelLog{sessions: ofNode, lines: map[record.Place][]kernellog.Match{}}
		logs[host] = log
		opening.Go(func() {
			log.worker, _ = agents[host].HostWorker(logWorker) // the records say if the log is not watched
			if log.worker != nil {
				log.mark(ctx)
			}
		})
	}
	opening.Wait()
	return logs
}

func (l *kernelLog) mark(ctx context.Context) {
	if _, err := suite.MarkLog.Call(ctx, l.worker, struct{}{}); err != nil {
		l.worker.Kill()
		l.worker = nil
	}
}

// annotate adds the kernel's lines about each device to that device's first record.
// It goes on after ctx has ended, so that an interrupted run gets them too.
func (logs kernelLogs) annotate(ctx context.Context, records []record.Record) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), logTimeout)
	defer cancel()
	var reading sync.WaitGroup
	for _, ofNode := range partition.By(records, func(r record.Record) string { return r.At.Host }) {
		log := logs[ofNode[0].At.Host]
		reading.Go(func() {
			log.read(ctx)
			log.annotate(ofNode)
		})
	}
	reading.Wait()
}

// read collects the lines since the last mark. It stops watching a log that can no longer be read.
func (l *kernelLog) read(ctx context.Context) {
	if l.worker == nil {
		return
	}
	logged, err := suite.ReadLog.Call(ctx, l.worker, struct{}{})
	l.assign(logged.Matches)
	unreadable := logged.Unread != "" && logged.Unread != kernellog.ErrOverrun.Error()
	if err != nil || unreadable {
		l.worker = nil
	} else if len(logged.Matches) > 0 {
		l.mark(ctx)
	}
}

// assign queues each line for the device that it concerns. It drops the rest, such as those about a network port or another job's GPU.
func (l *kernelLog) assign(matches []kernellog.Match) {
	for _, match := range matches {
		hasItsTopic := func(held kernellog.Match) bool { return held.Topic() == match.Topic() }
		for _, s := range l.sessions {
			if concerns(match, s.device) && len(partition.Filter(l.lines[s.at], hasItsTopic)) < maxLogLines {
				l.lines[s.at] = append(l.lines[s.at], match)
			}
		}
	}
}

// concerns reports whether a line of the kernel log is about the device.
func concerns(match kernellog.Match, dev device.Info) bool {
	if device.ClassOf(dev.Kind) == device.ClassCPU {
		return slices.Contains([]string{kernellog.MachineCheck, kernellog.RAS}, match.Kind) && !strings.Contains(match.Line, "amdgpu")
	}
	// An Xid line gives the PCI address without its function number.
	slot := inventory.PCISlot(dev.Facts[device.FactPCI])
	return slot != "" && strings.Contains(strings.ToLower(match.Line), slot)
}

func (l *kernelLog) annotate(records []record.Record) {
	for _, r := range records {
		var lines []string
		for _, match := range l.lines[r.At] {
			lines = append(lines, match.Line)
		}
		if lines != nil {
			r.Details[results.DetailKernelLog] = strings.Join(lines, "\n")
			delete(l.lines, r.At)
		}
		if l.worker != nil && results.IsWholeLoad(&r) {
			r.Details[results.DetailWatched] = human.Join(",", r.Details[results.DetailWatched], record.KernelLog)
		}
	}
}
