package cpu

import (
	"errors"
	"fmt"
	"time"

	"ridgeline/internal/backend/cpu/collective"
	"ridgeline/internal/backend/cpu/mesh"
	"ridgeline/internal/backend/cpu/moe"
	"ridgeline/internal/device"
)

// A shuttle is one rank. Its team has the links, the barrier and the dense all-to-all.
type shuttle struct {
	team  *team
	layer *moe.Rank
	// dense is the baseline's two buffers.
	dense   [2]*mapping
	variant string
}

// OpenDispatcher pins the calling goroutine, which must make every later call too.
func OpenDispatcher(p device.DispatcherConfig) (device.Dispatcher, error) {
	if len(p.LocalRanks) != 1 {
		return nil, fmt.Errorf("a process is one CPU rank, not %d", len(p.LocalRanks))
	}
	p.BufferBytes, p.Shared = 0, p.Shared && mesh.CanShare
	t, err := openTeam(p.CommConfig)
	if err != nil {
		return nil, err
	}
	t.Patience = p.Timeout
	return &shuttle{team: t}, nil
}

func (s *shuttle) Address() string             { return s.team.Address() }
func (s *shuttle) Baselines() map[string]error { return map[string]error{device.DenseOurs: nil} }
func (s *shuttle) Memory(int) device.Memory    { return bytewise(s.layer.Tensors()) }

func (s *shuttle) Connect(peers []device.Peer) (device.TransportInfo, error) {
	wiring, err := s.team.Connect(peers)
	near := 0
	for rank := range peers {
		if s.team.Shares(rank) {
			near++
		}
	}
	switch near {
	case len(peers):
		s.variant = "direct-"
	case 1:
		s.variant = "packed-"
	default:
		s.variant = "direct+packed-"
	}
	s.variant += s.team.isa.Name
	return wiring, err
}

// Prepare's key is empty: memory is handed over on links whose ends have proved themselves.
func (s *shuttle) Prepare(l device.Layer) (keys []string, err error) {
	s.release()
	if l.Ranks != s.team.Ranks {
		return nil, fmt.Errorf("a layer of %d ranks does not fit a job of %d", l.Ranks, s.team.Ranks)
	}
	if s.layer, err = moe.Prepare(s.team.Mesh, s.team.isa, l); err != nil {
		return nil, err
	}
	return []string{""}, nil
}

func (s *shuttle) Join([]string) error { return s.layer.Join() }

func (s *shuttle) OpenDense(baseline string, chunkBytes int64) (send, receive []device.Memory, err error) {
	if baseline != device.DenseOurs {
		return nil, nil, device.Unsupportedf("a CPU has no %s all-to-all", baseline)
	}
	s.closeDense()
	for i := range s.dense {
		if s.dense[i], err = newMapping(int(chunkBytes) * s.team.Ranks); err != nil {
			s.closeDense()
			return nil, nil, err
		}
	}
	return []device.Memory{bytewise(s.dense[0].bytes)}, []device.Memory{bytewise(s.dense[1].bytes)}, nil
}

func (s *shuttle) Run(script device.Schedule) ([]device.RankResult, error) {
	if s.layer == nil || !s.layer.Joined() {
		return nil, errors.New("the ranks have not joined a layer")
	}
	times := make([]time.Duration, 0, len(script.Ops))
	for _, move := range script.Ops {
		start := time.Now()
		if err := s.make(move); err != nil {
			return nil, err
		}
		if move.Timed {
			times = append(times, time.Since(start))
		}
	}
	outcome := device.RankResult{Times: times, Dispatched: s.layer.Dispatched, Combined: s.layer.Combined, StagingBytes: s.layer.StagingBytes(), Variant: s.variant}
	return []device.RankResult{outcome}, s.layer.Trouble()
}

func (s *shuttle) make(move device.Op) error {
	switch move.Kind {
	case device.Pause:
		if move.Rank == s.team.seat.ID {
			time.Sleep(move.Delay)
		}
	case device.Barrier:
		s.layer.Settle()
		_, _ = s.team.Max(0) // its error is the team's
	case device.Dense:
		if move.Baseline != device.DenseOurs || s.dense[0] == nil {
			return fmt.Errorf("the %s all-to-all is not open", move.Baseline)
		}
		s.layer.Settle()
		call := collective.Call{Send: s.dense[0].bytes, Receive: s.dense[1].bytes}
		s.team.world.Choose(device.AllToAll, len(call.Send)).Run(s.team.world, &call)
	default:
		return s.layer.Do(move.Kind, move.Batch)
	}
	return s.team.Err
}

func (s *shuttle) Leave() error {
	s.closeDense()
	if s.layer != nil {
		s.layer.Leave()
	}
	return nil
}

func (s *shuttle) closeDense() {
	for i, buffer := range s.dense {
		buffer.free()
		s.dense[i] = nil
	}
}

func (s *shuttle) release() {
	s.closeDense()
	if s.layer != nil {
		s.layer.Close()
		s.layer = nil
	}
}

func (s *shuttle) Close() {
	s.release()
	s.team.Close()
}
