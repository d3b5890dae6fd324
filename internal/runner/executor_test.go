package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// A fakeCase is a case of two records.
type fakeCase struct {
	host, name string
	do         func(context.Context) error
}

func (c fakeCase) At() record.Place { return record.Place{Host: c.host} }
func (c fakeCase) Title() string    { return c.name }

func (c fakeCase) records(status record.Status) []record.Record {
	return []record.Record{{Case: c.name, Impl: "a", At: c.At(), Status: status}, {Case: c.name, Impl: "b", At: c.At(), Status: status}}
}

func (c fakeCase) Unfinished(string) []record.Record { return c.records(record.Error) }

func (c fakeCase) Run(ctx context.Context, _ *cluster.Pool) ([]record.Record, error) {
	if c.do == nil {
		return c.records(record.OK), nil
	}
	return c.records(record.OK), c.do(ctx)
}

// A fakePlan hands out one case at a time, and keeps the records that it was last given.
type fakePlan struct {
	left  []fakeCase
	given []record.Record
}

func (s *fakePlan) Remaining() int { return len(s.left) }

func (s *fakePlan) Next(stored []record.Record) []suite.Case {
	s.given = stored
	if len(s.left) == 0 {
		return nil
	}
	c := s.left[0]
	s.left = s.left[1:]
	return []suite.Case{c}
}

func threeCases(host string, do func(context.Context) error) *fakePlan {
	return &fakePlan{left: []fakeCase{
		{host: host, name: "x", do: do},
		{host: host, name: "y", do: do},
		{host: host, name: "z", do: do},
	}}
}

func executorStoringIn(journal *[]record.Record) Executor {
	return Executor{
		Workers:   new(cluster.Pool),
		Timeout:   time.Minute,
		Resumable: true,
		Starting:  func(suite.Case, int, int) {},
		Keep: func(records []record.Record) ([]record.Record, error) {
			*journal = append(*journal, records...)
			return *journal, nil
		},
	}
}

func TestLanesRunAtOnceAndBeforeTheRest(t *testing.T) {
	const hosts = 50
	var journal []record.Record
	var barrier sync.WaitGroup
	barrier.Add(hosts)
	s := executorStoringIn(&journal)
	for i := range hosts {
		host := fmt.Sprint("n", i)
		awaitAllLanes := sync.OnceFunc(func() {
			barrier.Done()
			barrier.Wait()
		})
		plan := threeCases(host, func(context.Context) error {
			awaitAllLanes()
			return nil
		})
		s.Lanes = append(s.Lanes, Lane{[]string{host}, []suite.Plan{plan}})
	}
	var shown []int
	var total int
	s.Show = func(records []record.Record) { shown = append(shown, len(records)) }
	s.Starting = func(_ suite.Case, _, all int) { total = all }
	last := &fakePlan{}
	if err := s.Run(t.Context(), nil, last); err != nil || len(last.given) != 6*hosts || total != 3*hosts {
		t.Fatalf("%v; the last suite was given %d records, and there were %d cases", err, len(last.given), total)
	}
	if own := s.Lanes[7].Suites[0].(*fakePlan).given; len(own) != 6 || own[0].At.Host != "n7" {
		t.Errorf("a lane was given %v", own)
	}
	if !slices.Equal(shown, slices.Repeat([]int{6}, hosts)) {
		t.Errorf("records were shown in groups of %v", shown)
	}
}

func TestAJournalCutAnywhereIsResumedToTheSameRecords(t *testing.T) {
	execute := func(journal []record.Record) (_ []record.Record, ran int) {
		s := executorStoringIn(&journal)
		later := &deferredPlan{workers: s.Workers}
		parts := [][]suite.Plan{{notePlan(record.Record{Case: "note"}), threeCases("", nil)}, nil}
		later.plan = func([]record.Record) (next []suite.Plan) {
			next, parts = parts[0], parts[1:]
			return next
		}
		s.Lanes = []Lane{{[]string{"n1"}, []suite.Plan{threeCases("n1", nil)}}}
		s.Starting = func(suite.Case, int, int) { ran++ }
		if err := s.Run(t.Context(), journal, later); err != nil {
			t.Fatal(err)
		}
		return journal, ran
	}
	whole, cases := execute(nil)
	if len(whole) != 13 || cases != 7 {
		t.Fatalf("%d records from %d cases", len(whole), cases)
	}
	for cut := range len(whole) + 1 {
		done := len(slices.DeleteFunc(slices.Clone(whole[:cut]), func(r record.Record) bool { return r.Ends == "" }))
		if resumed, ran := execute(slices.Clone(whole[:cut])); fmt.Sprint(resumed) != fmt.Sprint(whole) || ran != cases-done {
			t.Errorf("cut after %d records, it ran %d cases and left %v", cut, ran, resumed)
		}
	}
}

func TestAnInterruptedCaseLeavesNoTrace(t *testing.T) {
	var journal []record.Record
	ctx, interrupt := context.WithCancel(t.Context())
	cases := threeCases("n1", nil)
	cases.left[1].do = func(context.Context) error { interrupt(); return ctx.Err() }
	if err := executorStoringIn(&journal).Run(ctx, nil, cases); !errors.Is(err, context.Canceled) || len(journal) != 2 {
		t.Errorf("%v, with %v", err, journal)
	}
}

func TestAFullDiskStopsEveryLane(t *testing.T) {
	full := errors.New("full")
	s := executorStoringIn(nil)
	s.Keep = func([]record.Record) ([]record.Record, error) { return nil, full }
	s.Lanes = []Lane{
		{[]string{"n1"}, []suite.Plan{threeCases("n1", nil)}},
		{[]string{"n2"}, []suite.Plan{threeCases("n2", func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() })}},
	}
	if err := s.Run(t.Context(), nil); err != full {
		t.Errorf("got %v", err)
	}
}
