package cpu

import (
	"runtime"
	"time"

	"ridgeline/internal/backend/cpu/collective"
	"ridgeline/internal/backend/cpu/mesh"
	"ridgeline/internal/backend/cpu/simd"
	"ridgeline/internal/device"
	"ridgeline/internal/inventory"
)

// A team is one rank.
type team struct {
	*mesh.Mesh
	seat device.Rank
	isa  *simd.ISA
	// areas are device.Input, device.Output and spare. A page costs nothing until it is touched.
	areas        [3]*mapping
	world, group *collective.Circle
	partner      int
	// bound is the last call that was made, since binding takes longer than a small call does.
	bound     device.Collective
	algorithm string
	run       func()
	// greatest is Max's call, made once because a barrier must be quick.
	greatest collective.Call
}

// spare takes the input of a MulSum once it has been multiplied.
const spare device.BufferKind = 2

// OpenCommunicator pins the calling goroutine, which must make every later call too.
func OpenCommunicator(e device.CommConfig) (device.Communicator, error) {
	t, err := openTeam(e)
	if err != nil {
		return nil, err
	}
	return t, nil
}

func openTeam(e device.CommConfig) (t *team, err error) {
	t = &team{seat: e.LocalRanks[0]}
	if t.isa, err = chosenISA(); err != nil {
		return nil, err
	}
	if t.seat.Device >= 0 {
		runtime.LockOSThread()
		_ = inventory.SetAffinity(t.seat.Device) // a rank that cannot be pinned still works
	}
	if t.Mesh, err = mesh.Listen(e); err != nil {
		return nil, err
	}
	for i := range t.areas {
		if t.areas[i], err = newMapping(int(e.BufferBytes)); err != nil {
			t.Close()
			return nil, err
		}
	}
	value := device.Bytes(make([]float64, 1))
	t.greatest = collective.Call{Send: value, Receive: value, Combine: t.isa.Combiner(simd.Combination{DType: device.F64, Reduction: device.Max})}
	return t, nil
}

func (t *team) Connect(peers []device.Peer) (device.TransportInfo, error) {
	var everyone, group []int
	spread, groupSpread := !t.Shared, !t.Shared
	for rank, p := range peers {
		elsewhere := p.Node != peers[t.seat.ID].Node
		everyone, spread = append(everyone, rank), spread || elsewhere
		if p.Group == t.seat.Group {
			group, groupSpread = append(group, rank), groupSpread || elsewhere
		}
	}
	t.world = collective.NewCircle(t.Mesh, everyone, t.seat.ID, spread)
	t.group = collective.NewCircle(t.Mesh, group, t.seat.GroupRank, groupSpread)
	return device.TransportInfo{}, t.Mesh.Connect(peers)
}

func (t *team) Memory(int) device.RankMemory { return t }
func (t *team) Pair(partners []int)          { t.partner, t.bound = partners[0], device.Collective{} }

func (t *team) bytes(r device.Region) []byte {
	return t.areas[r.Buffer].bytes[r.Offset*r.DType.Size():][:r.Len*r.DType.Size()]
}

func (t *team) Fill(r device.Region, p device.Pattern) error {
	p.Fill(r.DType, t.bytes(r))
	return nil
}

func (t *team) Check(r device.Region, p device.Pattern) (device.CheckResult, error) {
	return p.Check(r.DType, t.bytes(r)), nil
}

func (t *team) bind(c device.Collective) (name string, run func()) {
	send, receive := c.Regions(t.seat)
	call := &collective.Call{Send: t.bytes(send), Receive: t.bytes(receive), Root: c.Root}
	if c.Operation == device.Swap && t.partner == t.seat.ID {
		return "", func() {}
	} else if c.Operation == device.Swap {
		return "direct", func() { t.Exchange(t.partner, call.Send, t.partner, call.Receive, nil, nil) }
	}
	algorithm := t.group.Choose(c.Operation, max(len(call.Send), len(call.Receive)))
	run = func() { algorithm.Run(t.group, call) }
	if !c.Operation.Reduces() {
		return algorithm.Name, run
	}
	combination, reduce := simd.Combination{DType: c.DType, Reduction: c.Reduction}, run
	switch c.Reduction {
	case device.MulSum:
		input, multiply := call.Send, collective.Multiplier(t.isa, c.DType, t.seat.Scalar())
		combination.Reduction, call.Send = device.Sum, t.areas[spare].bytes[:len(input)]
		run = func() { multiply(call.Send, input); reduce() }
	case device.Avg:
		combination.Reduction = device.Sum
		if average := collective.Averager(t.isa, c.DType, t.seat.GroupSize); c.Operation != device.Reduce || t.seat.GroupRank == c.Root {
			run = func() { reduce(); average(call.Receive) }
		}
	}
	if t.group.StreamsResults(c.Operation, call) && c.Reduction != device.Avg {
		call.Combine = t.isa.CombinerBypass(combination)
	} else {
		call.Combine = t.isa.Combiner(combination)
	}
	return algorithm.Name + "-" + t.isa.Name, run
}

func (t *team) Run(c device.Collective) (string, error) {
	_, err := t.Time(c, 1)
	return t.algorithm, err
}

func (t *team) Time(c device.Collective, calls int) ([]time.Duration, error) {
	if c != t.bound {
		t.bound = c
		t.algorithm, t.run = t.bind(c)
	}
	start := time.Now()
	for range calls {
		t.run()
	}
	return []time.Duration{time.Since(start)}, t.Err
}

func (t *team) Max(value float64) (float64, error) {
	held := device.View[float64](t.greatest.Send)
	held[0] = value
	t.world.Choose(device.AllReduce, len(t.greatest.Send)).Run(t.world, &t.greatest)
	return held[0], t.Err
}

func (t *team) Close() {
	t.Mesh.Close()
	for _, area := range t.areas {
		area.free()
	}
}
