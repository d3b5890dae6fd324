package burnin

import (
	"errors"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/burnin/results"
)

// A device's worker keeps its runner from one request to the next.
const (
	prepareMethod cluster.Method[config, prepareResult]         = "burn-in.prepare"
	runMethod     cluster.Method[interval, intervalResult]      = "burn-in.run"
	settleMethod  cluster.Method[time.Duration, coolDownResult] = "burn-in.settle"
	// mapInboxesMethod maps the buffers in which other GPUs receive this one's copies. It comes before those copies.
	mapInboxesMethod cluster.Method[[]device.SharedMemory, int] = "burn-in.map-inboxes"
)

var errNotPrepared = errors.New("this worker has no burn-in under way")

// Serve adds the suite's requests to a worker's handlers.
func Serve(handlers cluster.Handlers, open suite.Opener) {
	var current *runner
	prepareMethod.Handle(handlers, func(c config) (result prepareResult, err error) {
		dev, err := open(c.Name, c.Threads)
		if err != nil {
			return result, err
		}
		current, result, err = newRunner(c, dev)
		return result, err
	})
	runMethod.Handle(handlers, func(request interval) (intervalResult, error) {
		if current == nil || current.workloads[request.Load] == nil {
			return intervalResult{}, errNotPrepared
		}
		return current.run(request), nil
	})
	mapInboxesMethod.Handle(handlers, func(inboxes []device.SharedMemory) (int, error) {
		if current == nil || current.workloads[results.BurnPeerCopy] == nil {
			return 0, errNotPrepared
		}
		return current.mapInboxes(inboxes)
	})
	settleMethod.Handle(handlers, func(longest time.Duration) (coolDownResult, error) {
		if current == nil {
			return coolDownResult{}, errNotPrepared
		}
		r := current
		current = nil
		defer r.monitor.Close()
		r.Close()
		return waitUntilCool(r.monitor, r.cold.TemperatureC, longest), nil
	})
}
