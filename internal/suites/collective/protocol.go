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
	measureCall cluster.Method[measureRequest, []rankResult]        = "collective.measure"
	// transportLog returns the worker's device.Communicator.TransportLog.
	transportLog cluster.Method[struct{}, []string] = "collective.transport-log"
)

// A measureRequest has a worker check and time one call.
type measureRequest struct {
	Call   device.Collective
	Seed   uint64
	Checks int
	Pace   measure.LockstepConfig
	// Slots is how many of the buffers' slots the timed calls rotate through.
	Slots int
	// Partners has the partner of each of the worker's ranks in a Swap.
	Partners []int
}

func (r measureRequest) inSlot(slot int) measureRequest {
	r.Call = r.Call.InSlot(slot)
	return r
}

// A rankResult is one rank's times for a call, and the outcome of its checks.
type rankResult struct {
	Algorithm string
	// Seconds has the time of one call in each sample. Calls is the number of calls in a sample.
	Seconds []float64
	Calls   int
	// Wrong counts the wrong elements over all the checks, and FirstMismatch describes the first.
	Wrong         int64
	FirstMismatch string
	// Digest is a hash of every result that was checked, by which ranks are compared.
	Digest uint64
}

// Serve adds the suite's requests to a worker's handlers.
func Serve(handlers cluster.Handlers, open func(device.CommConfig) (device.Communicator, error)) {
	var w rankWorker
	openCommunicator := func(config device.CommConfig) (address string, err error) {
		w = rankWorker{localRanks: config.LocalRanks}
		w.comm, err = open(config)
		if err != nil {
			return "", err
		}
		return w.comm.Address(), nil
	}
	connect := func(peers []device.Peer) (rankjob.Connection, error) {
		info, err := w.comm.Connect(peers)
		return rankjob.Connection{TransportInfo: info}, err
	}
	bootstrap.Handle(handlers, openCommunicator, connect)
	measureCall.Handle(handlers, w.run)
	transportLog.Handle(handlers, func(struct{}) ([]string, error) { return w.comm.TransportLog(), nil })
}
