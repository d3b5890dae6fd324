package moe

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/suite/rankjob"
)

// A worker is bootstrapped once, and gets the other requests for each configuration.
// A reply that is a list has an entry for each of the worker's ranks.
const (
	bootstrap rankjob.Bootstrap[device.DispatcherConfig, peerList] = "moe"

	prepare       cluster.Method[phased[prepareRequest], []string]   = "moe.prepare"
	join          cluster.Method[phased[[]string], none]             = "moe.join"
	openDense     cluster.Method[phased[string], string]             = "moe.open-dense"
	poisonOutputs cluster.Method[phased[checkScope], none]           = "moe.poison-outputs"
	runSchedule   cluster.Method[phased[device.Schedule], runResult] = "moe.run"
	check         cluster.Method[phased[checkScope], []mismatches]   = "moe.check"
	leave         cluster.Method[phased[none], none]                 = "moe.leave"
)

type none struct{}

// A phased request comes with the name of its phase, which completes the sentence "rank 3 was lost while ...".
type phased[T any] struct {
	Phase string
	Body  T
}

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

// A runResult has an outcome for each of the worker's ranks, or else an overflow.
type runResult struct {
	Outcomes []device.RankResult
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
	handlePhased(handlers, prepare, w.prepare)
	handlePhased(handlers, join, w.join)
	handlePhased(handlers, openDense, w.openDense)
	handlePhased(handlers, poisonOutputs, func(scope checkScope) (none, error) {
		return none{}, w.eachRank(func(_ int, s *rankState) { s.poisonOutputs(scope) })
	})
	handlePhased(handlers, runSchedule, w.run)
	handlePhased(handlers, check, func(scope checkScope) ([]mismatches, error) {
		found := make([]mismatches, len(w.ranks))
		return found, w.eachRank(func(i int, s *rankState) { found[i] = s.check(scope) })
	})
	handlePhased(handlers, leave, func(none) (none, error) { return none{}, w.dispatcher.Leave() })
}

// handlePhased adds a handler that first enters the request's phase.
func handlePhased[T, Reply any](handlers cluster.Handlers, method cluster.Method[phased[T], Reply], handle func(T) (Reply, error)) {
	method.Handle(handlers, func(request phased[T]) (Reply, error) {
		cluster.EnterPhase(request.Phase)
		return handle(request.Body)
	})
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
	return w.dispatcher.Prepare(workload.Layer)
}

// join maps the other ranks' buffers, and loads the inputs.
func (w *rankWorker) join(keys []string) (none, error) {
	if err := w.dispatcher.Join(keys); err != nil {
		return none{}, err
	}
	for i, s := range w.ranks {
		s.memory = w.dispatcher.Memory(i)
	}
	return none{}, w.eachRank(func(_ int, s *rankState) { s.load() })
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
	outcomes, err := w.dispatcher.Run(schedule)
	if overflow, is := errors.AsType[*device.OverflowError](err); is {
		return runResult{Overflow: overflow}, nil
	}
	if stalled, is := errors.AsType[*device.StallError](err); is && uint(stalled.Awaited) < uint(len(w.hosts)) {
		err = fmt.Errorf("%w; rank %d is on %s", err, stalled.Awaited, w.hosts[stalled.Awaited])
	}
	return runResult{Outcomes: outcomes}, err
}
