package expertjob

import (
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/rankjob"
)

// A Case is a suite.Case that runs on the workers of one job.
type Case interface {
	suite.Case
	Job() *rankjob.Job
}

// A Queue is a suite.Plan that runs its cases in order, with one job's workers alive at a time. It ends early if a job breaks.
type Queue[C Case] struct {
	// Cases are those that Next has yet to return.
	Cases []C
	// running is the job of the last case that Next returned.
	running *rankjob.Job
}

// Next returns one case at a time. A case may be run again until the next is asked for.
func (q *Queue[C]) Next([]record.Record) []suite.Case {
	if q.Remaining() == 0 {
		return nil
	}
	c := q.Cases[0]
	if q.running != c.Job() {
		q.Stop()
	}
	q.running = c.Job()
	q.Cases = q.Cases[1:]
	return []suite.Case{c}
}

// Remaining counts the cases that Next has yet to return.
func (q *Queue[C]) Remaining() int {
	if q.running != nil && q.running.Broken {
		return 0
	}
	return len(q.Cases)
}

// Stop kills the workers of the last case that Next returned.
func (q *Queue[C]) Stop() {
	if q.running != nil {
		q.running.Stop()
	}
}
