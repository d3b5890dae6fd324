package burnin

import (
	"errors"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/suite"
)

// A device's worker keeps its furnace from one request to the next.
const (
	light  cluster.Method[order, readiness]       = "burn-in.light"
	stoke  cluster.Method[shift, stint]           = "burn-in.stoke"
	settle cluster.Method[time.Duration, cooling] = "burn-in.settle"
)

// Serve adds the suite's requests to a worker's handlers.
func Serve(handlers cluster.Handlers, open suite.Opener) {
	var lit *furnace
	errUnlit := errors.New("this worker has no burn-in under way")
	light.Handle(handlers, func(o order) (ready readiness, err error) {
		device, err := open(o.Name, o.Threads)
		if err == nil {
			lit, ready, err = newFurnace(o, device)
		}
		return ready, err
	})
	stoke.Handle(handlers, func(s shift) (stint, error) {
		if lit == nil || lit.fires[s.Load] == nil {
			return stint{}, errUnlit
		}
		return lit.stoke(s), nil
	})
	settle.Handle(handlers, func(longest time.Duration) (cooling, error) {
		if lit == nil {
			return cooling{}, errUnlit
		}
		f := lit
		lit = nil
		defer f.monitor.Close()
		f.putOut()
		return cool(f.monitor, f.cold.TemperatureC, longest), nil
	})
}
