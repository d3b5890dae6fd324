package simulated

import (
	"math/rand/v2"
	"slices"

	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric"
)

// A Kind of fault.
type Kind string

// A DeadPort is active and carries nothing, and a DownPort says that it is down.
const (
	SlowNIC       Kind = "slow NIC"
	SlowSending   Kind = "NIC slow to send"
	SlowReceiving Kind = "NIC slow to receive"
	SlowHost      Kind = "slow host"
	DeadPort      Kind = "dead port"
	DownPort      Kind = "port down"
	Unreachable   Kind = "unreachable node"
	SlowPath      Kind = "slow path"
	SlowUnderLoad Kind = "NIC slow under load"
	SlowGPU       Kind = "slow GPU"
)

// Planted are the kinds of fault that Plant uses.
var Planted = []Kind{SlowNIC, SlowSending, SlowReceiving, SlowHost, DeadPort, DownPort, Unreachable}

// A Fault is at a port, or at a host where it has no device.
type Fault struct {
	Kind Kind
	At   record.Place
	// Other is the second end of a slow path.
	Other record.Place
	// Speed is the share of its healthy speed that is left.
	Speed float64
	// From is the step at which it starts. At 0 it is there for preflight.
	From int
}

// Plant puts faults on distinct nodes, of each kind in turn, slowed by 15 to 90%. Half of the unreachable nodes go mid-run.
func (f *Fleet) Plant(count int) {
	random := rand.New(rand.NewPCG(f.Seed, 0))
	for i, node := range random.Perm(f.Nodes)[:count] {
		fault := Fault{Kind: Planted[(i+int(f.Seed))%len(Planted)], At: Port(node, random.IntN(f.Rails)), Speed: 0.10 + 0.75*random.Float64()}
		if fault.Kind == SlowHost || fault.Kind == Unreachable {
			fault.At.Device = ""
		}
		if fault.Kind == Unreachable && random.IntN(2) == 0 {
			fault.From = 1 + random.IntN(6)
		}
		f.Faults = append(f.Faults, fault)
	}
}

// has reports whether a fault of that kind at that place has started.
func (w *simulation) has(kind Kind, at record.Place) bool {
	return slices.ContainsFunc(w.faults[at.Host], func(f Fault) bool { return f.Kind == kind && f.At == at && w.step >= f.From })
}

// speed returns the share of its healthy speed that a trial reaches in one direction. The worst fault on the way decides it.
func (w *simulation) speed(t fabric.Trial, from, to record.Place, exclusive bool) float64 {
	speed := 1.0
	for _, f := range slices.Concat(w.faults[from.Host], w.faults[to.Host]) {
		if w.step < f.From {
			continue
		}
		atEnd := f.At == from || f.At == to
		var slows bool
		switch f.Kind {
		case DeadPort:
			if atEnd {
				return 0
			}
		case SlowHost:
			slows = true
		case SlowNIC:
			slows = atEnd
		case SlowSending:
			slows = f.At == from
		case SlowReceiving:
			slows = f.At == to
		case SlowPath:
			slows = atEnd && (f.Other == from || f.Other == to)
		case SlowUnderLoad:
			slows = atEnd && !exclusive
		case SlowGPU:
			slows = atEnd && !t.FromHost
		}
		if slows {
			speed = min(speed, f.Speed)
		}
	}
	return speed
}

// NamedBy reports whether a finding of the right kind blames the fault's place, and nothing else.
func (f Fault) NamedBy(finding record.Finding) bool {
	switch f.Kind {
	case SlowPath:
		namesBothEnds := len(finding.At) == 2 && slices.Contains(finding.At, f.At) && slices.Contains(finding.At, f.Other)
		return finding.Kind == "path" && finding.Level == record.Fail && namesBothEnds
	case SlowUnderLoad:
		return finding.Kind == "congestion" && slices.Equal(finding.At, []record.Place{f.At})
	case SlowHost, Unreachable:
		return finding.Kind == "host" && finding.Level == record.Fail && slices.Equal(finding.At, []record.Place{f.At})
	}
	return finding.Kind == "device" && finding.Level == record.Fail && slices.Equal(finding.At, []record.Place{f.At})
}

// FalselyBlamed lists the healthy parts that the findings blame, at any level.
func (f Fleet) FalselyBlamed(findings []record.Finding) (healthy []record.Place) {
	for _, finding := range findings {
		for _, at := range finding.At {
			isHere := func(fault Fault) bool {
				return fault.At == at || fault.Other == at || fault.At == record.Place{Host: at.Host}
			}
			if !slices.ContainsFunc(f.Faults, isHere) {
				healthy = append(healthy, at)
			}
		}
	}
	return healthy
}

// Rounds counts a run's rounds, retests included, and its steps: the turns in which measurements ran together.
func Rounds(run record.Run) (rounds, steps int) {
	busy := map[record.Place]bool{}
	for i := range run.Records {
		r := &run.Records[i]
		if !r.OnLink() || r.Status == record.Skipped {
			continue
		}
		ends := []record.Place{r.At, *r.Peer}
		if r.Attempt > 0 {
			ends[0].Device, ends[1].Device = "", ""
		}
		if r.Round > rounds || busy[ends[0]] || busy[ends[1]] {
			clear(busy)
			steps++
		}
		rounds = r.Round
		busy[ends[0]] = true
		busy[ends[1]] = true
	}
	return rounds, steps
}
