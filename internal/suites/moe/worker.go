package moe

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/suite/expertjob"
	"ridgeline/internal/suite/rankjob"
)

// A worker is bootstrapped once, and gets the other requests for each configuration.
// A reply that is a list has an entry for each of the worker's ranks.
const (
	bootstrap rankjob.Bootstrap[device.DispatcherConfig, peerList] = "moe"

	prepare       expertjob.Method[prepareRequest, []string]         = "moe.prepare"
	join          expertjob.Method[[]string, expertjob.Empty]        = "moe.join"
	openDense     expertjob.Method[string, string]                   = "moe.open-dense"
	poisonOutputs expertjob.Method[checkScope, expertjob.Empty]      = "moe.poison-outputs"
	runSchedule   expertjob.Method[device.Schedule, runResult]       = "moe.run"
	check         expertjob.Method[checkScope, []mismatches]         = "moe.check"
	leave         expertjob.Method[expertjob.Empty, expertjob.Empty] = "moe.leave"
)

// A peerList has each rank's address and host.
type peerList struct {
	Peers []device.Peer
	Hosts []string
}

type prepareRequest struct {
	Workload workload
	// MaxRows has the most rows that each expert receives in any batch.
	MaxRows []int
}

// A runResult has a result for each of the worker's ranks, or else an overflow.
type runResult struct {
	Results  []device.RankResult
	Overflow *device.OverflowError
}

// A rankWorker is a worker's side of the suite.
type rankWorker struct {
	dispatcher device.Dispatcher
	localRanks []device.Rank
	hosts      []string
	ranks      []*rankState
}

// Serve adds the suite's requests to a worker's handlers.
func Serve(handlers cluster.Handlers, open func(device.DispatcherConfig) (device.Dispatcher, error)) {
	w := new(rankWorker)
	openDispatcher := func(config device.DispatcherConfig) (address string, err error) {
		*w = rankWorker{localRanks: config.LocalRanks}
		if w.dispatcher, err = open(config); err != nil {
			return "", err
		}
		return w.dispatcher.Address(), nil
	}
	bootstrap.Handle(handlers, openDispatcher, w.connect)
	prepare.Handle(handlers, w.prepare)
	join.Handle(handlers, w.join)
	openDense.Handle(handlers, w.openDense)
	poisonOutputs.Handle(handlers, func(scope checkScope) (expertjob.Empty, error) {
		return expertjob.Empty{}, w.eachRank(func(_ int, s *rankState) { s.poisonOutputs(scope) })
	})
	runSchedule.Handle(handlers, w.run)
	check.Handle(handlers, func(scope checkScope) ([]mismatches, error) {
		found := make([]mismatches, len(w.ranks))
		return found, w.eachRank(func(i int, s *rankState) { found[i] = s.check(scope) })
	})
	leave.Handle(handlers, func(expertjob.Empty) (expertjob.Empty, error) { return expertjob.Empty{}, w.dispatcher.Leave() })
}

// eachRank runs do on all the worker's ranks at once, and returns the first of their errors.
func (w *rankWorker) eachRank(do func(index int, s *rankState)) (err error) {
	var all sync.WaitGroup
	for i, s := range w.ranks {
		all.Go(func() { do(i, s) })
	}
	all.Wait()
	for _, s := range w.ranks {
		err = cmp.Or(err, s.err)
	}
	return err
}

func (w *rankWorker) connect(all peerList) (c rankjob.Connection, err error) {
	if c.TransportInfo, err = w.dispatcher.Connect(all.Peers); err != nil {
		return c, err
	}
	w.hosts = all.Hosts
	c.Unavailable = map[string]string{}
	for baseline, err := range w.dispatcher.Baselines() {
		if err != nil {
			c.Unavailable[baseline] = err.Error()
		}
	}
	return c, nil
}

// prepare allocates the workload's buffers, and returns the keys by which the other ranks map them.
func (w *rankWorker) prepare(in prepareRequest) ([]string, error) {
	workload := in.Workload
	router := workload.router()
	tensors := workload.Tensors()
	w.ranks = nil
	for _, local := range w.localRanks {
		maxRows := in.MaxRows[local.ID*workload.LocalExperts():][:workload.LocalExperts()]
		w.ranks = append(w.ranks, &rankState{
			router:  router,
			rank:    local.ID,
			tensors: tensors,
			maxRows: maxRows,
			dense:   map[string]denseBuffers{},
		})
	}
	return w.dispatcher.Prepare(workload.DispatchShape)
}

// join maps the other ranks' buffers, and loads the inputs.
func (w *rankWorker) join(keys []string) (expertjob.Empty, error) {
	if err := w.dispatcher.Join(keys); err != nil {
		return expertjob.Empty{}, err
	}
	for i, s := range w.ranks {
		s.memory = w.dispatcher.Memory(i)
	}
	return expertjob.Empty{}, w.eachRank(func(_ int, s *rankState) { s.load() })
}

// openDense allocates and fills a baseline's buffers. A failure to allocate is a reply and not an error, so that it costs the
// job only that baseline.
func (w *rankWorker) openDense(baseline string) (refusal string, err error) {
	send, receive, err := w.dispatcher.OpenDense(baseline, w.ranks[0].chunkBytes())
	if err != nil {
		return err.Error(), nil
	}
	return "", w.eachRank(func(i int, s *rankState) {
		s.dense[baseline] = denseBuffers{send[i], receive[i]}
		s.loadDense(send[i])
	})
}

// run runs a schedule with the garbage collector off, so that it cannot disturb the timing.
func (w *rankWorker) run(schedule device.Schedule) (runResult, error) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	rankResults, err := w.dispatcher.Run(schedule)
	if overflow, is := errors.AsType[*device.OverflowError](err); is {
		return runResult{Overflow: overflow}, nil
	}
	if stalled, is := errors.AsType[*device.StallError](err); is && uint(stalled.Awaited) < uint(len(w.hosts)) {
		err = fmt.Errorf("%w; rank %d is on %s", err, stalled.Awaited, w.hosts[stalled.Awaited])
	}
	return runResult{Results: rankResults}, err
}
