package runner

import (
	"context"
	"slices"
	"sync"
	"testing"

	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

func TestThePlansOfAStepRunAtOnce(t *testing.T) {
	const gpus = 8
	var barrier sync.WaitGroup
	barrier.Add(gpus)
	var together []suite.Plan
	for range gpus {
		awaitAll := sync.OnceFunc(func() {
			barrier.Done()
			barrier.Wait()
		})
		together = append(together, threeCases("n1", func(context.Context) error {
			awaitAll()
			return nil
		}))
	}
	before, after := threeCases("n1", nil), &fakePlan{}
	var journal []record.Record
	var shown []int
	e := executorStoringIn(&journal)
	e.Show = func(records []record.Record) { shown = append(shown, len(records)) }
	e.Lanes = []Lane{{Hosts: []string{"n1"}, Suites: []suite.Plan{suite.Steps{{before}, together, {after}}}}}
	if err := e.Run(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	const each = 6 // three cases of two records
	if given := together[3].(*fakePlan).given; len(given) != 2*each {
		t.Errorf("a plan was given %d records, and should have the earlier step's and its own", len(given))
	}
	if len(after.given) != each*(1+gpus) || len(journal) != len(after.given) {
		t.Errorf("the last step was given %d of %d records", len(after.given), len(journal))
	}
	if !slices.Equal(shown, []int{2, 2, 2, each * gpus}) {
		t.Errorf("records were shown in groups of %v", shown)
	}
}

func TestAStageEndsWithItsLastLane(t *testing.T) {
	var journal []record.Record
	var storedAtEnd []int
	ends := stageEnds{ended: func(string) { storedAtEnd = append(storedAtEnd, len(journal)) }}
	e := executorStoringIn(&journal)
	for _, host := range []string{"n1", "n2", "n3"} {
		e.Lanes = append(e.Lanes, Lane{Hosts: []string{host}, Suites: []suite.Plan{threeCases(host, nil), ends.marker("a")}})
	}
	if err := e.Run(t.Context(), nil); err != nil || !slices.Equal(storedAtEnd, []int{18}) {
		t.Errorf("%v; the stage ended with %v records stored", err, storedAtEnd)
	}
}
