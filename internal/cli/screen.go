package cli

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/render"
	"ridgeline/internal/suite"
)

// heartbeat is how often a log that is not a terminal hears what is running.
const heartbeat = 10 * time.Second

// A screen shows a run as it goes: rows on stdout, and progress on stderr.
type screen struct {
	// table is nil under --json.
	table        *render.Table
	severalNodes bool
	// current names the running case.
	current  atomic.Value
	progress *mpb.Progress
	bar      *mpb.Bar
	closed   chan struct{}
	beating  sync.WaitGroup
}

func (in *invocation) watch(inventory []record.Node, json bool) *screen {
	s := &screen{severalNodes: len(inventory) > 1, closed: make(chan struct{})}
	s.current.Store("")
	var rows io.Writer = stoppingWriter{in.stdout, in.stop}
	if terminalWidth(in.stderr) > 0 {
		s.progress = mpb.New(mpb.WithOutput(in.stderr), mpb.WithWidth(24), mpb.WithRefreshRate(250*time.Millisecond))
		s.bar = s.progress.AddBar(0, mpb.BarRemoveOnComplete(), mpb.AppendDecorators(
			decor.Elapsed(decor.ET_STYLE_GO), decor.Any(func(decor.Statistics) string { return fmt.Sprint("  ", s.current.Load()) })))
		if terminalWidth(in.stdout) > 0 {
			rows = s.progress // which prints them above the bar
		}
	} else {
		s.beating.Go(func() { s.beat(in.stderr) })
	}
	if !json {
		s.table = render.NewTable(rows, styleFor(in.stdout), registry.Views(), inventory)
	}
	return s
}

func (s *screen) beat(log io.Writer) {
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			fmt.Fprintln(log, "ridgeline: running", s.current.Load())
		case <-s.closed:
			return
		}
	}
}

func (s *screen) starting(c suite.Case, ended, total int) {
	s.current.Store(fmt.Sprintf("%d of %d: %s", ended+1, total, strings.TrimSpace(s.where(c.At())+" "+c.Title())))
	if s.table != nil {
		s.table.Reached(c.At().Host)
	}
	if s.bar != nil {
		s.bar.SetTotal(int64(total), false)
		s.bar.SetCurrent(int64(ended))
	}
}

func (s *screen) where(at record.Place) string {
	if s.severalNodes && at.Device != "" {
		return at.String()
	}
	return at.Device
}

func (s *screen) show(records []record.Record) {
	if s.table != nil {
		_ = s.table.Add(records...) // the journal has them, and the summary reports a stdout that takes nothing
	}
}

func (s *screen) close() {
	if s.table != nil {
		s.table.Flush()
	}
	close(s.closed)
	s.beating.Wait()
	if s.bar != nil {
		s.bar.SetTotal(-1, true)
		s.progress.Wait()
	}
}
