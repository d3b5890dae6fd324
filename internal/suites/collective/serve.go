package collective

import (
	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/suite/rankjob"
)

// A worker is bootstrapped once, and then gets measureCall any number of times.
const (
	bootstrap   rankjob.Bootstrap[device.CommConfig, []device.Peer] = "collective"
	measureCall cluster.Method[order, []report]                     = "collective.measure"
)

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
	openCommunicator := func(config device.CommConfig) (address string, err error) {
		t = trial{seats: config.LocalRanks}
		if t.team, err = open(config); err != nil {
			return "", err
		}
		return t.team.Address(), nil
	}
	connect := func(peers []device.Peer) (rankjob.Connection, error) {
		info, err := t.team.Connect(peers)
		return rankjob.Connection{TransportInfo: info}, err
	}
	bootstrap.Handle(handlers, openCommunicator, connect)
	measureCall.Handle(handlers, t.run)
}
