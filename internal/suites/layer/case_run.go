package layer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/expertjob"
	"ridgeline/internal/suite/placement"
)

// A caseRun is the coordinator's side of a case, from its allocation to its last check.
type caseRun struct {
	*Case
	ctx context.Context
	// bound is the recipe whose kernel the workers hold, or nil. They hold one at a time, so that a case needs only the largest's memory.
	bound *measurement
}

// A measurement is all that was found of one recipe. Its times are in seconds, and are 0 for a stage that the layer lacks.
type measurement struct {
	recipe device.Recipe
	// failure is the record of a recipe that could not run, or was wrong. Nothing more is measured of it.
	failure *record.Record
	// bindings has an entry for each worker.
	bindings []binding
	// turn is what each of the recipe's turns launches. whole has a sample for each.
	turn                            timeRequest
	whole                           measure.Series
	exchange, products, castWeights float64
	// normal and outliers are the checks of each kind of input, with an entry for each rank.
	normal, outliers []rankCheck
}

func (m *measurement) isOK() bool { return m.failure == nil }

// callAll sends every worker the same request, and returns their replies. doing names the phase.
func callAll[Request, Reply any](s *caseRun, method expertjob.Method[Request, Reply], doing string, body Request) ([]Reply, error) {
	return method.CallAll(s.ctx, &s.job.Job, doing+" "+s.Title(), body)
}

// run checks each recipe on the inputs with outliers, times the recipes in turns on the normal inputs, and checks each again.
func (s *caseRun) run() ([]record.Record, error) {
	if !s.job.Started() {
		if err := s.job.start(s.ctx); err != nil {
			return nil, err
		}
	}
	started := time.Now()
	if _, err := callAll(s, load, "loading", s.spec); err != nil {
		return nil, err
	}
	var all []*measurement
	for _, recipe := range s.job.request.recipes() {
		m := &measurement{recipe: recipe}
		if err := s.checkWithOutliers(m); err != nil {
			return nil, err
		}
		all = append(all, m)
	}
	timed := partition.Filter(all, (*measurement).isOK)
	if err := s.timeInTurns(timed); err != nil {
		return nil, err
	}
	for _, m := range timed {
		if err := s.timeStages(m); err != nil {
			return nil, err
		}
		if err := s.checkTurn(m); err != nil {
			return nil, err
		}
	}
	return s.records(all, started), s.unbind()
}

// bind gives the workers a recipe's kernel in place of the last, with its weights cast.
func (s *caseRun) bind(m *measurement) error {
	if s.bound == m {
		return nil
	}
	if err := s.unbind(); err != nil {
		return err
	}
	keys, err := callAll(s, prepare, "preparing", m.recipe)
	if err != nil {
		return err
	}
	s.bound = m
	m.bindings, err = callAll(s, bind, "binding", slices.Concat(keys...))
	return err
}

func (s *caseRun) unbind() error {
	if s.bound == nil {
		return nil
	}
	s.bound = nil
	_, err := callAll(s, unbind, "unbinding", expertjob.Empty{})
	return err
}

// checkWithOutliers checks a recipe's first launch. A recipe that the device lacks gets an error record, and the others still run.
func (s *caseRun) checkWithOutliers(m *measurement) error {
	reasons, err := callAll(s, whyUnsupported, "preparing", m.recipe)
	if err != nil {
		return err
	}
	if reason := cmp.Or(reasons...); reason != "" {
		m.failure = new(s.record(m.recipe, record.Error, reason))
		return nil
	}
	if err := s.bind(m); err != nil {
		return err
	}
	if m.outliers, err = s.launchAndCheck(true, 1); err != nil {
		return err
	}
	if isWrong(m.outliers) {
		m.failure = new(s.classify(s.wrongRecord(m, "with outliers, ", m.outliers)))
	}
	return nil
}

// checkTurn checks what a run of back-to-back launches leaves, like those that were timed.
func (s *caseRun) checkTurn(m *measurement) (err error) {
	if m.normal, err = s.launchAndCheck(false, m.turn.Untimed+m.turn.Timed); err != nil {
		return err
	}
	if isWrong(m.normal) {
		m.failure = new(s.classify(s.wrongRecord(m, suite.AfterTiming, m.normal)))
	}
	return nil
}

// launchAndCheck sets the inputs, poisons the outputs, launches the layer so many times, and returns each rank's check.
func (s *caseRun) launchAndCheck(outliers bool, launches int) ([]rankCheck, error) {
	if _, err := callAll(s, reset, "resetting", outliers); err != nil {
		return nil, err
	}
	if _, err := callAll(s, timeStage, "running", timeRequest{Stage: stageWhole, Untimed: launches}); err != nil {
		return nil, err
	}
	checks, err := callAll(s, check, "checking", expertjob.Empty{})
	return slices.Concat(checks...), err
}

// classify repeats a wrong launch on a GPU that our kernels are untested on, to tell a bug of ours from a fault of the card.
func (s *caseRun) classify(r record.Record) record.Record {
	// One rank's kernel writes into another's memory, so any untested card may be the cause.
	untested := slices.IndexFunc(s.job.Ranks, func(r *placement.Rank) bool { return !suite.KernelsTestedOn(r.Info) })
	if untested < 0 {
		return r
	}
	r.Status, r.Reason = suite.WrongResult{
		Device: s.job.Ranks[untested].Info,
		Reason: r.Reason,
		Repeat: func() error {
			_, err := callAll(s, timeStage, "repeating", timeRequest{Stage: stageWhole, Untimed: 1})
			return err
		},
		Bits: func() (string, error) {
			checks, err := callAll(s, check, "checking", expertjob.Empty{})
			return fmt.Sprint(checks), err
		},
	}.Classify()
	return r
}
