package runner

import (
	"sync"

	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// stageEnds tells when each stage of `run` has ended. One that runs in lanes has ended once the last lane is through it.
type stageEnds struct {
	// ended is given the stage's name. It is set before the first case.
	ended func(stage string)

	mu sync.Mutex
	// pending counts each stage's markers that have not been reached.
	pending map[string]int
}

// marker returns a plan with no cases, to follow one lane's part of a stage, or the whole stage.
func (s *stageEnds) marker(stage string) suite.Plan {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending == nil {
		s.pending = map[string]int{}
	}
	s.pending[stage]++
	return stageMarker{ends: s, stage: stage}
}

type stageMarker struct {
	ends  *stageEnds
	stage string
}

func (stageMarker) Remaining() int { return 0 }

func (m stageMarker) Next([]record.Record) []suite.Case {
	m.ends.mu.Lock()
	defer m.ends.mu.Unlock()
	m.ends.pending[m.stage]--
	if m.ends.pending[m.stage] == 0 {
		m.ends.ended(m.stage)
	}
	return nil
}
