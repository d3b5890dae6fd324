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
	bootstrap rankjob.Bootstrap[device.DispatcherConfig, directory] = "moe"

	prepare   cluster.Method[order[preparation], []string]   = "moe.prepare"
	join      cluster.Method[order[[]string], none]          = "moe.join"
	openDense cluster.Method[order[string], string]          = "moe.open-dense"
	arm       cluster.Method[order[scene], none]             = "moe.arm"
	runScript cluster.Method[order[device.Schedule], report] = "moe.run"
	check     cluster.Method[order[scene], []flaws]          = "moe.check"
	leave     cluster.Method[order[none], none]              = "moe.leave"
)

type none struct{}

// An order names its phase, as a sentence about a lost rank has it.
type order[T any] struct {
	Phase string
	Body  T
}

// A directory is by rank.
type directory struct {
	Peers []device.Peer
	Hosts []string
}

type preparation struct {
	Workload workload
	// Reach is the census's.
	Reach []int
}

type report struct {
	Outcomes []device.RankResult
	Overflow *device.OverflowError
}

// A porter is a worker's side of the suite.
type porter struct {
	shuttle device.Dispatcher
	places  []device.Rank
	hosts   []string
	seats   []*seat
}

// Serve adds the suite's requests to a worker's handlers.
func Serve(handlers cluster.Handlers, open func(device.DispatcherConfig) (device.Dispatcher, error)) {
	p := new(porter)
	openDispatcher := func(config device.DispatcherConfig) (address string, err error) {
		*p = porter{places: config.LocalRanks}
		if p.shuttle, err = open(config); err != nil {
			return "", err
		}
		return p.shuttle.Address(), nil
	}
	bootstrap.Handle(handlers, openDispatcher, p.connect)
	obey(handlers, prepare, p.prepare)
	obey(handlers, join, p.join)
	obey(handlers, openDense, p.openDense)
	obey(handlers, arm, func(sc scene) (none, error) { return none{}, p.eachSeat(func(_ int, s *seat) { s.arm(sc) }) })
	obey(handlers, runScript, p.run)
	obey(handlers, check, func(sc scene) ([]flaws, error) {
		found := make([]flaws, len(p.seats))
		return found, p.eachSeat(func(i int, s *seat) { found[i] = s.check(sc) })
	})
	obey(handlers, leave, func(none) (none, error) { return none{}, p.shuttle.Leave() })
}

func obey[T, Reply any](handlers cluster.Handlers, method cluster.Method[order[T], Reply], handle func(T) (Reply, error)) {
	method.Handle(handlers, func(o order[T]) (Reply, error) {
		cluster.EnterPhase(o.Phase)
		return handle(o.Body)
	})
}

func (p *porter) eachSeat(do func(index int, s *seat)) (err error) {
	var all sync.WaitGroup
	for i, s := range p.seats {
		all.Go(func() { do(i, s) })
	}
	all.Wait()
	for _, s := range p.seats {
		err = cmp.Or(err, s.err)
	}
	return err
}

func (p *porter) connect(all directory) (c rankjob.Connection, err error) {
	if c.TransportInfo, err = p.shuttle.Connect(all.Peers); err != nil {
		return c, err
	}
	p.hosts, c.Unavailable = all.Hosts, map[string]string{}
	for baseline, err := range p.shuttle.Baselines() {
		if err != nil {
			c.Unavailable[baseline] = err.Error()
		}
	}
	return c, nil
}

func (p *porter) prepare(in preparation) ([]string, error) {
	w := in.Workload
	router, tensors := w.router(), w.Tensors()
	p.seats = nil
	for _, place := range p.places {
		reach := in.Reach[place.ID*w.LocalExperts():][:w.LocalExperts()]
		p.seats = append(p.seats, &seat{router: router, rank: place.ID, tensors: tensors, reach: reach, dense: map[string]denseBuffers{}})
	}
	return p.shuttle.Prepare(w.Layer)
}

func (p *porter) join(keys []string) (none, error) {
	if err := p.shuttle.Join(keys); err != nil {
		return none{}, err
	}
	for i, s := range p.seats {
		s.memory = p.shuttle.Memory(i)
	}
	return none{}, p.eachSeat(func(_ int, s *seat) { s.load() })
}

// openDense answers with its refusal, which costs the job only that baseline.
func (p *porter) openDense(baseline string) (refusal string, err error) {
	send, receive, err := p.shuttle.OpenDense(baseline, p.seats[0].chunkBytes())
	if err != nil {
		return err.Error(), nil
	}
	return "", p.eachSeat(func(i int, s *seat) {
		s.dense[baseline] = denseBuffers{send[i], receive[i]}
		s.loadDense(send[i])
	})
}

func (p *porter) run(script device.Schedule) (report, error) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	outcomes, err := p.shuttle.Run(script)
	if overflow, is := errors.AsType[*device.OverflowError](err); is {
		return report{Overflow: overflow}, nil
	} else if stalled, is := errors.AsType[*device.StallError](err); is && uint(stalled.Awaited) < uint(len(p.hosts)) {
		err = fmt.Errorf("%w; rank %d is on %s", err, stalled.Awaited, p.hosts[stalled.Awaited])
	}
	return report{Outcomes: outcomes}, err
}
