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

// These say how often the running case is logged when stderr is not a terminal: beside the tables, and beside the stages' lines.
const (
	heartbeat      = 10 * time.Second
	stageHeartbeat = time.Minute
)

// A screen shows a run as it goes: any rows on stdout, and progress on stderr. It implements runner.Progress.
// Progress is a bar on a terminal, and lines elsewhere.
type screen struct {
	in           *invocation
	severalNodes bool
	// table is set by listRows, and stages by followStages.
	table  *render.Table
	stages *stageLog
	// current names the running case.
	current atomic.Value
	// progress and bar are nil unless stderr is a terminal.
	progress *mpb.Progress
	bar      *mpb.Bar
	closed   chan struct{}
	logger   sync.WaitGroup
}

func newScreen(in *invocation, inventory []record.Node) *screen {
	s := &screen{in: in, severalNodes: len(inventory) > 1, closed: make(chan struct{})}
	s.current.Store("")
	if terminalWidth(in.stderr) > 0 {
		s.progress = mpb.New(mpb.WithOutput(in.stderr), mpb.WithWidth(24), mpb.WithRefreshRate(250*time.Millisecond))
	}
	return s
}

// listRows makes the screen print each record.
func (s *screen) listRows(inventory []record.Node) {
	var rows io.Writer = stoppingWriter{s.in.stdout, s.in.stop}
	if s.progress != nil && terminalWidth(s.in.stdout) > 0 {
		rows = s.progress // which prints them above the bar
	}
	s.table = render.NewTable(rows, styleFor(s.in.stdout), registry.Views(), inventory)
}

// followStages makes the screen report wrong results at once, and in a log the end of each stage.
func (s *screen) followStages() {
	s.stages = newStageLog(s.in.stderr)
	if s.progress != nil {
		s.stages.out = s.progress
	}
}

// start begins to show progress. The caller must then close the screen.
func (s *screen) start() {
	if s.progress == nil {
		s.logger.Go(s.logProgress)
		return
	}
	runningCase := decor.Any(func(decor.Statistics) string { return fmt.Sprint("  ", s.current.Load()) })
	s.bar = s.progress.AddBar(0, mpb.BarRemoveOnComplete(), mpb.AppendDecorators(decor.Elapsed(decor.ET_STYLE_GO), runningCase))
}

// logProgress logs the running case at intervals, until the screen is closed.
func (s *screen) logProgress() {
	interval := heartbeat
	if s.stages != nil {
		interval = stageHeartbeat
	}
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			s.in.log(fmt.Sprint("running ", s.current.Load()))
		case <-s.closed:
			return
		}
	}
}

// Starting shows that a case begins, after `ended` of the total have finished.
func (s *screen) Starting(c suite.Case, ended, total int) {
	s.current.Store(oneLine(fmt.Sprintf("%d of %d: %s", ended+1, total, strings.TrimSpace(s.where(c.At())+" "+c.Title()))))
	if s.table != nil {
		s.table.Reached(c.At().Host)
	}
	if s.bar != nil {
		s.bar.SetTotal(int64(total), false)
		s.bar.SetCurrent(int64(ended))
	}
}

// where names a device, with its host if the run has several nodes.
func (s *screen) where(at record.Place) string {
	if s.severalNodes && at.Device != "" {
		return at.String()
	}
	return at.Device
}

func (s *screen) Show(records []record.Record) {
	if s.table != nil {
		_ = s.table.Add(records...) // the journal has them, and the summary reports a failed write to stdout
	}
	if s.stages != nil {
		s.stages.add(records)
	}
}

// StageEnded logs nothing on a terminal, where the bar shows progress and the overview needs the room.
func (s *screen) StageEnded(suiteName string) {
	if s.stages != nil && s.bar == nil {
		s.stages.end(suiteName)
	}
}

func (s *screen) Close() {
	if s.table != nil {
		s.table.Flush()
	}
	close(s.closed)
	s.logger.Wait()
	if s.bar != nil {
		s.bar.SetTotal(-1, true)
		s.progress.Wait()
	}
}
