package collective

import (
	"fmt"
	"time"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/measure"
)

// A trial is a worker's side of the suite. It takes the same steps whatever its checks find, as its peers cannot know.
type trial struct {
	team  device.Communicator
	seats []device.Rank
	// tables are by seat, and are kept while the type and the reduction stay the same.
	tables []tables
}

func (t *trial) run(o order) ([]report, error) {
	if o.Partners != nil {
		t.team.Pair(o.Partners)
	}
	reports := make([]report, len(t.seats))
	// Even with no check there is one call, so that what NCCL sets up on first use stays out of a graph.
	for round := range max(o.Checks, 1) {
		cluster.EnterPhase("checking " + title(o.Call))
		scenes, err := t.load(o, round)
		if err != nil {
			return nil, err
		}
		algorithm, err := t.team.Run(o.Call)
		if err == nil && o.Checks > 0 {
			err = t.check(scenes, reports)
		}
		if err != nil {
			return nil, err
		}
		for i := range reports {
			reports[i].Algorithm = algorithm
		}
	}

	scenes, err := t.load(o, -1)
	if err != nil {
		return nil, err
	}
	phase := "timing " + title(o.Call)
	seconds, calls, err := measure.Lockstep{
		Pace: o.Pace,
		Time: func(calls int) ([]time.Duration, error) { return t.team.Time(o.Call, calls) },
		// Each barrier is a step, so a rank that never reaches one falls behind those that wait in it.
		Max: func(value float64) (float64, error) {
			cluster.EnterPhase(phase)
			return t.team.Max(value)
		},
	}.Sample()
	if err != nil {
		return nil, err
	}
	for i := range reports {
		reports[i].Seconds, reports[i].Calls = seconds[i], calls
	}
	if o.Checks == 0 {
		return reports, nil
	}
	cluster.EnterPhase("checking " + title(o.Call) + " again")
	// In place, each timed call has fed on the one before, so the last check needs a fresh input and a call of its own.
	if o.Call.InPlace {
		if scenes, err = t.load(o, -2); err == nil {
			_, err = t.team.Run(o.Call)
		}
		if err != nil {
			return nil, err
		}
	}
	return reports, t.check(scenes, reports)
}

// load gives each round other data, so that a result left over from one cannot pass in the next.
func (t *trial) load(o order, round int) (scenes []scene, err error) {
	if t.tables == nil {
		t.tables = make([]tables, len(t.seats))
	}
	for i, seat := range t.seats {
		if want := (recipe{o.Call.DType, o.Call.Reduction, seat.GroupSize, o.Seed}); t.tables[i].recipe != want {
			t.tables[i] = want.tables(seat.GroupRank)
		}
		key := device.Hash(device.Hash(o.Seed, uint64(o.Call.Bytes)), uint64(round))
		partner := 0
		if o.Partners != nil {
			partner = o.Partners[i]
		}
		s := t.tables[i].stage(o.Call, seat, partner, key)
		for _, span := range s.before {
			if err := t.team.Memory(i).Fill(span.Region, span.Pattern); err != nil {
				return nil, err
			}
		}
		scenes = append(scenes, s)
	}
	return scenes, nil
}

func (t *trial) check(scenes []scene, reports []report) error {
	for i, s := range scenes {
		r := &reports[i]
		for _, span := range s.after {
			tally, err := t.team.Memory(i).Check(span.Region, span.Pattern)
			if err != nil {
				return err
			}
			if span.what == theResult {
				r.Digest = device.Hash(r.Digest, tally.Digest)
			}
			if r.Wrong += tally.Wrong; tally.Wrong > 0 && r.Flaw == "" {
				r.Flaw = span.describe(tally)
			}
		}
	}
	return nil
}

func (s span) describe(t device.CheckResult) string {
	class := s.Class(t.First)
	want := s.DType.Text(s.Low[class])
	if s.High[class] != s.Low[class] {
		want = fmt.Sprintf("from %s to %s", want, s.DType.Text(s.High[class]))
	}
	return fmt.Sprintf("element %d of %s is %s, and should be %s", s.index+t.First, s.what, s.DType.Text(t.Got), want)
}
