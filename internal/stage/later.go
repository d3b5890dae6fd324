package stage

import (
	"context"

	"ridgeline/internal/cluster"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// Later is a suite that is planned only when its turn comes, from what the run has found by then.
type Later struct {
	Workers *cluster.Pool
	// Plan is asked again each time that the suites which it gave are done, until it gives none.
	Plan func(sofar []record.Record) []suite.Plan
	// Expected stands for the number of cases until then.
	Expected int

	suites []suite.Plan
}

// Next ends each suite's workers before the next one starts.
func (l *Later) Next(sofar []record.Record) []suite.Case {
	for l.Plan != nil {
		if len(l.suites) == 0 {
			if l.suites, l.Expected = l.Plan(sofar), 0; len(l.suites) == 0 {
				l.Plan = nil
			}
		} else if batch := l.suites[0].Next(sofar); len(batch) > 0 {
			return batch
		} else {
			l.suites = l.suites[1:]
			l.Workers.ReleaseAll()
		}
	}
	return nil
}

// Remaining counts the cases of the suites that have been planned.
func (l *Later) Remaining() int {
	cases := l.Expected
	for _, s := range l.suites {
		cases += s.Remaining()
	}
	return cases
}

// Notes is a suite that measures nothing, and gives these records.
func Notes(records ...record.Record) suite.Plan { return &notes{records} }

type notes struct{ records []record.Record }

func (n *notes) Remaining() int { return len(n.records) }

func (n *notes) Next([]record.Record) (cases []suite.Case) {
	for _, r := range n.records {
		cases = append(cases, note{r})
	}
	n.records = nil
	return cases
}

type note struct{ record record.Record }

func (note) At() record.Place                    { return record.Place{} }
func (note) Title() string                       { return "planning" }
func (n note) Unfinished(string) []record.Record { return []record.Record{n.record} }

func (n note) Run(context.Context, *cluster.Pool) ([]record.Record, error) {
	return n.Unfinished(""), nil
}
