package cli

import (
	"fmt"
	"io"
	"sync"
	"time"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/render"
	"ridgeline/internal/view"
)

// maxEarlyWrongResults bounds the devices whose first wrong result is printed before the overview.
const maxEarlyWrongResults = 3

// A stageLog is what `run` prints in place of its tables while it runs.
// It has a line for each stage, and for the first wrong results, which should not wait for the end of a long burn-in.
type stageLog struct {
	out     io.Writer
	suites  view.Suites
	started time.Time

	// mu guards the rest, since one lane may end a stage while another shows its records.
	mu      sync.Mutex
	tallies map[string]render.Tally
	wrongAt map[record.Place]bool
}

func newStageLog(out io.Writer) *stageLog {
	return &stageLog{
		out:     out,
		suites:  registry.Views(),
		started: time.Now(),
		tallies: map[string]render.Tally{},
		wrongAt: map[record.Place]bool{},
	}
}

func (l *stageLog) add(records []record.Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range records {
		r := &records[i]
		if l.suites.IsCase(r) {
			tally := l.tallies[r.Suite]
			tally.Add(r)
			l.tallies[r.Suite] = tally
		}
		if r.Status == record.Wrong && !l.wrongAt[r.At] && len(l.wrongAt) < maxEarlyWrongResults {
			l.wrongAt[r.At] = true
			l.print(human.Join(": ", "wrong result", view.Route(*r), r.Suite+" "+l.suites.CaseName(*r)))
		}
	}
}

func (l *stageLog) end(suiteName string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.print(fmt.Sprintf("%s ended at %v: %v", suiteName, time.Since(l.started).Round(time.Second), l.tallies[suiteName]))
}

func (l *stageLog) print(text string) { fmt.Fprintln(l.out, "ridgeline: "+oneLine(text)) }
