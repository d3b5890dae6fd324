package layer

import (
	"math"
	"slices"
	"time"

	"ridgeline/internal/measure"
)

const (
	// budgetTurns is how many turns a recipe's budget is cut into. It is the fewest that the harness takes.
	budgetTurns = 12
	// untimedShare is the start of a turn, in which a power-capped GPU settles at the recipe's clock.
	// That clock then swings by some percent within tens of milliseconds, so the timed part is the longer.
	untimedShare = 0.3
	// maxTurnCalls shortens the turns of a layer that is too brief to reach the power cap.
	maxTurnCalls = 192
)

// timeInTurns samples the whole layer in each recipe, in turns, so that drift does not pass for a speedup.
// The stages are timed apart, since a lighter one would raise a power-capped clock.
func (s *caseRun) timeInTurns(recipes []*measurement) error {
	if _, err := callAll(s, reset, "resetting", false); err != nil {
		return err
	}
	var callers []measure.Caller
	for _, m := range recipes {
		m.turn = timeRequest{Stage: stageWhole, Untimed: 1, Timed: 1}
		// The harness would count the binding as part of each call, so a turn keeps its own numbers of calls.
		call := func(int, int) ([][]float64, error) { return s.takeTurn(m) }
		callers = append(callers, measure.Caller{Budget: s.job.request.Budget, Call: call})
	}
	samples, err := measure.TakeTurns(callers...)
	for i, parts := range samples {
		recipes[i].whole = parts[0].Series
	}
	return err
}

// takeTurn binds a recipe, takes one sample, and sizes the next turn by it.
func (s *caseRun) takeTurn(m *measurement) ([][]float64, error) {
	if err := s.bind(m); err != nil {
		return nil, err
	}
	sample, err := s.sample(m.turn)
	if err != nil {
		return nil, err
	}
	calls := min(s.job.request.Budget.Seconds()/budgetTurns/sample[0][0], maxTurnCalls)
	m.turn.Untimed = max(int(math.Round(calls*untimedShare)), 1)
	m.turn.Timed = max(int(math.Round(calls))-m.turn.Untimed, 1)
	return sample, nil
}

// sample returns the mean of some back-to-back calls, on the rank that took longest, as a measure.Caller's one sample.
func (s *caseRun) sample(request timeRequest) ([][]float64, error) {
	seconds, err := callAll(s, timeStage, "timing", request)
	if err != nil {
		return nil, err
	}
	return [][]float64{{slices.Max(seconds)}}, nil
}

// timeStages binds a recipe, and times each of its stages alone.
func (s *caseRun) timeStages(m *measurement) error {
	if err := s.bind(m); err != nil {
		return err
	}
	// A stage works on what a whole launch has left.
	if _, err := s.sample(timeRequest{Stage: stageWhole, Untimed: 1}); err != nil {
		return err
	}
	stages := m.bindings[0].Stages
	var callers []measure.Caller
	for _, part := range stages {
		callers = append(callers, s.stageCaller(part, s.job.request.Budget/8))
	}
	samples, err := measure.TakeTurns(callers...)
	seconds := map[stage]*float64{stageExchange: &m.exchange, stageProducts: &m.products, stageCastWeights: &m.castWeights}
	for i, parts := range samples {
		*seconds[stages[i]] = measure.Median(parts[0].Seconds)
	}
	return err
}

func (s *caseRun) stageCaller(part stage, budget time.Duration) measure.Caller {
	return measure.Caller{Budget: budget, Call: func(untimed, timed int) ([][]float64, error) {
		return s.sample(timeRequest{Stage: part, Untimed: untimed, Timed: timed})
	}}
}
