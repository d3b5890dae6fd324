package fabric

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/record"
)

// A Trial is one point on one link. One-way traffic flows From one rail To the other.
type Trial struct {
	Point
	From, To *Rail
	// FromHost uses host memory, even where there are GPUs.
	FromHost bool
}

type trialID struct {
	Point
	from, to record.Place
}

func (t Trial) id() trialID { return trialID{t.Point, t.From.Place, t.To.Place} }

// A hangID is the same for both directions, since either needs the other for its acknowledgements.
type hangID struct {
	test string
	a, b *Rail
}

func (t Trial) hangID() hangID {
	if t.From.of.place < t.To.of.place {
		return hangID{t.Test, t.From, t.To}
	}
	return hangID{t.Test, t.To, t.From}
}

// A Bout is trials of one point, in one direction between two hosts, that run at once.
type Bout struct {
	Trials             []Trial
	engine             engine
	Duration, Deadline time.Duration
	// Alone is set for a retest, which has its hosts to itself.
	Alone bool
	// Heading introduces the raw output in the logs.
	Heading string
}

// A Report is what came of a bout.
type Report struct {
	// Outcomes are in the order of the trials.
	Outcomes []Outcome
	// Notes are records of the nodes themselves: their kernel logs, and their loss.
	Notes []record.Record
}

// An Outcome has either metrics or a fault.
type Outcome struct {
	Metrics                  map[string]float64
	Fault                    *Fault
	FromCounters, ToCounters string
	Labels, Warnings         []string
}

// A Runner measures. Bouts that have no host in common may run at once.
type Runner interface {
	Run(ctx context.Context, bout Bout) Report
}

// A step is the case: bouts on pairs of hosts, all at once.
type step struct {
	*Plan
	title          string
	round, attempt int
	// trials gives each pair's.
	trials func() [][]Trial
	notes  []record.Record
}

func (s *step) At() record.Place { return record.Place{} }

func (s *step) Title() string {
	if s.round == 0 {
		return s.title
	}
	return fmt.Sprintf("round %d, %s", s.round, s.title)
}

// SetsOwnDeadlines is because each process has a deadline, and one's costs no other its result.
func (s *step) SetsOwnDeadlines() {}

// Unfinished leaves no trace of a step that was interrupted, so that a resumed run does it again.
func (s *step) Unfinished(string) []record.Record { return nil }

func (s *step) Run(ctx context.Context, _ *cluster.Pool) ([]record.Record, error) {
	if s.trials == nil {
		return s.notes, nil
	}
	started := time.Now().UTC().Truncate(time.Millisecond)
	var (
		records, skipped []record.Record
		bouts            []Bout
	)
	stamp := func(r record.Record) record.Record {
		r.Started, r.Round, r.Attempt = started, s.round, s.attempt
		return r
	}
	for _, trials := range s.trials() {
		trials = slices.DeleteFunc(slices.Clone(trials), func(t Trial) bool {
			if s.hung[t.hangID()] && s.attempt == 0 {
				skipped = append(skipped, stamp(s.afterHang(t)))
			}
			return s.hung[t.hangID()] || t.From.of.lost || t.To.of.lost || slices.Contains(t.From.of.refused, t.Test) || slices.Contains(t.To.of.refused, t.Test)
		})
		if len(trials) > 0 {
			bouts = append(bouts, Bout{
				Trials: trials, engine: s.request.engine(), Duration: s.request.duration(), Deadline: s.request.deadline(trials[0].Point),
				Alone: s.attempt > 0, Heading: fmt.Sprintf("%s, %s", started.Format(time.RFC3339), s.Title()),
			})
		}
	}
	reports := make([]Report, len(bouts))
	var all sync.WaitGroup
	for i, bout := range bouts {
		all.Go(func() { reports[i] = s.runner.Run(ctx, bout) })
	}
	all.Wait()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	notes := s.notes
	for i, report := range reports {
		for k, t := range bouts[i].Trials {
			outcome := report.Outcomes[k]
			if records = append(records, stamp(s.record(t, outcome))); outcome.Fault != nil && outcome.Fault.Hung {
				s.hung[t.hangID()] = true
			}
		}
		for _, note := range report.Notes {
			if notes = append(notes, stamp(note)); note.Case == record.Unreachable {
				s.byHost[note.At.Host].lost = true
			}
		}
	}
	return slices.Concat(records, skipped, notes), nil
}
