package collective

import (
	"os"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/suite/placement"
)

// A worker gets these in this order, and the last any number of times.
const (
	enrol       cluster.Method[device.CommConfig, entry]            = "collective.enrol"
	connect     cluster.Method[[]device.Peer, device.TransportInfo] = "collective.connect"
	measureCall cluster.Method[order, []report]                     = "collective.measure"
)

type entry struct {
	PID  int
	Card string
}

type order struct {
	Call   device.Collective
	Seed   uint64
	Checks int
	Pace   measure.Pace
	// Partners are by seat.
	Partners []int
}

// A report is one rank's.
type report struct {
	Algorithm string
	// Seconds is one call's time, in each sample of so many Calls.
	Seconds []float64
	Calls   int
	// Wrong counts elements over all the checks, and Flaw describes the first.
	Wrong int64
	Flaw  string
	// Digest covers every result that was checked.
	Digest uint64
}

// Serve adds the suite's requests to a worker's handlers.
func Serve(handlers cluster.Handlers, open func(device.CommConfig) (device.Communicator, error)) {
	var t trial
	enrol.Handle(handlers, func(e device.CommConfig) (_ entry, err error) {
		cluster.EnterPhase(placement.Starting)
		t = trial{seats: e.LocalRanks}
		if t.team, err = open(e); err != nil {
			return entry{}, err
		}
		return entry{os.Getpid(), t.team.Address()}, nil
	})
	connect.Handle(handlers, func(peers []device.Peer) (device.TransportInfo, error) {
		cluster.EnterPhase(placement.Connecting)
		return t.team.Connect(peers)
	})
	measureCall.Handle(handlers, t.run)
}
