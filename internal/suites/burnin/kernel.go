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
	"ridgeline/internal/inventory/kernellog"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

const (
	logWorker = "kernel-log"
	// logPatience allows for dmesg's own deadline.
	logPatience = 15 * time.Second
	// mostLines bounds a record.
	mostLines = 5
)

// A kernelLog is one node's. It has a worker of its own, since a device's may be the very thing that hung.
type kernelLog struct {
	// worker is nil where the log cannot be read.
	worker *cluster.Worker
	burns  []*burn
	// lines wait for their device's next record.
	lines map[record.Place][]string
}

// kernelLogs are by host.
type kernelLogs map[string]*kernelLog

func openKernelLogs(ctx context.Context, agents map[string]*cluster.Agent, burns []*burn) kernelLogs {
	ctx, cancel := context.WithTimeout(ctx, logPatience)
	defer cancel()
	logs := kernelLogs{}
	var opening sync.WaitGroup
	for _, ofNode := range partition.By(burns, func(b *burn) string { return b.at.Host }) {
		host, log := ofNode[0].at.Host, &kernelLog{burns: ofNode, lines: map[record.Place][]string{}}
		logs[host] = log
		opening.Go(func() {
			if log.worker, _ = agents[host].HostWorker(logWorker); log.worker != nil { // the records say if it is not watched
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

// annotate gives each device's first record what the kernel has said of it. It outlives ctx, to explain an interrupted run too.
func (logs kernelLogs) annotate(ctx context.Context, records []record.Record) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), logPatience)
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

func (l *kernelLog) read(ctx context.Context) {
	if l.worker == nil {
		return
	}
	logged, err := suite.ReadLog.Call(ctx, l.worker, struct{}{})
	if l.sort(logged.Matches); err != nil || logged.Unread != "" && logged.Unread != kernellog.ErrOverrun.Error() {
		l.worker = nil
	} else if len(logged.Matches) > 0 {
		l.mark(ctx)
	}
}

// sort drops what is about no device under test, such as a network port or another job's GPU.
func (l *kernelLog) sort(matches []kernellog.Match) {
	for _, match := range matches {
		for _, b := range l.burns {
			if concerns(match, b.device) && len(l.lines[b.at]) < mostLines {
				l.lines[b.at] = append(l.lines[b.at], match.Line)
			}
		}
	}
}

func concerns(match kernellog.Match, dev device.Info) bool {
	if dev.Kind == device.CPU {
		return slices.Contains([]string{kernellog.MachineCheck, kernellog.RAS}, match.Kind) && !strings.Contains(match.Line, "amdgpu")
	}
	// An Xid's address has no function.
	slot, _, _ := strings.Cut(dev.Facts["pci"], ".")
	return slot != "" && strings.Contains(strings.ToLower(match.Line), slot)
}

func (l *kernelLog) annotate(records []record.Record) {
	for _, r := range records {
		if lines := l.lines[r.At]; lines != nil {
			r.Details[record.DetailKernelLog] = strings.Join(lines, "\n")
			delete(l.lines, r.At)
		}
		if l.worker != nil && r.Case == r.Load() {
			r.Details[record.DetailWatched] = human.Join(",", r.Details[record.DetailWatched], record.KernelLog)
		}
	}
}
