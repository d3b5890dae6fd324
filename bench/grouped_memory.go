package main

import (
	"errors"
	"time"

	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/groupedgemm"
	"ridgeline/internal/worker"
)

// watched is a command, with what it held of the GPU's memory beyond a worker's empty context.
type watched struct {
	finished
	held []holding
}

type holding struct {
	at    time.Time
	bytes int64
}

// watch reads the card's free memory, so it needs the card to itself.
func (a arena) watch(args []string) (w watched, err error) {
	device, err := openGPU(a.target.Name)
	if err != nil {
		return w, err
	}
	defer device.Close()
	surveys, err := worker.SurveyDevices(a.ctx, a.workers, worker.Selection{Devices: []string{a.target.Name}})
	if a.workers.ReleaseAll(); err != nil {
		return w, err
	}
	idle, done := surveys[0].Targets[0].FreeBytes, make(chan struct{})
	go func() {
		defer close(done)
		w.finished, err = a.command(args...)
	}()
	for ticks := time.Tick(50 * time.Millisecond); ; {
		select {
		case <-done:
			return w, err
		case <-ticks:
			w.held = append(w.held, holding{time.Now(), idle - device.Info().FreeBytes})
		}
	}
}

// memory is the most that was held for a shape. Its ratio is the allowance over that.
func (w watched) memory(c groupedgemm.Case) (outcome, error) {
	var first, last time.Time
	next := time.Now()
	for _, r := range w.Records {
		switch ours := shapeOf(r) == c.Shape; {
		case r.Started.IsZero():
		case ours && first.IsZero():
			first, last = r.Started, r.Started
		case ours:
			last = r.Started
		case !first.IsZero() && r.Started.Before(next):
			next = r.Started
		}
	}
	// The next shape allocates before its records start. By half way there, this one's last recipe has all of its scratch.
	end, most := last.Add(next.Sub(last)/2), int64(0)
	for _, h := range w.held {
		if h.at.After(first) && h.at.Before(end) {
			most = max(most, h.bytes)
		}
	}
	if _, err := w.mxfp8(c.Shape, record.FwdBwd); err != nil {
		return outcome{}, err
	} else if most == 0 {
		return outcome{}, errors.New("no memory was seen in use")
	}
	// A, W and Y are bf16, and each has a gradient.
	allowed := 2 * float64(2*2*(c.M*c.K+c.G*c.N*c.K+c.M*c.N))
	return outcome{float64(most) / 1e9, allowed / 1e9, measure.Summary{Median: allowed / float64(most)}, "twice the operands and results"}, nil
}
