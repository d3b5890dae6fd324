package judge

import (
	"cmp"
	"strconv"

	"ridgeline/internal/record"
)

// A Fleet is what is known of a run's devices. It decides which of them are each other's peers.
type Fleet struct {
	run Run
	// Models and Busy are by device. A busy one was seen doing someone else's work.
	Models map[record.Place]string
	Busy   map[record.Place]bool
	// sharesMachine marks the hosts that share their CPU with another host of the run.
	sharesMachine map[string]bool
	// powerLimits are in watts, by device, and highestPowerLimits by model.
	powerLimits        map[record.Place]float64
	highestPowerLimits map[string]float64
}

// unknownModel is the model given to GPUs whose journal names none, so that they are still compared with each other.
const unknownModel = "model unknown"

// NewFleet reads the inventory, and completes it from the records.
func NewFleet(run Run) *Fleet {
	fleet := &Fleet{
		run:                run,
		Models:             run.Models(),
		Busy:               busyDevices(run),
		sharesMachine:      map[string]bool{},
		powerLimits:        map[record.Place]float64{},
		highestPowerLimits: map[string]float64{},
	}
	for _, node := range run.Inventory() {
		fleet.sharesMachine[node.Host] = node.Facts[record.FactMachine] != ""
		for _, gpu := range node.GPUs() {
			watts, _ := strconv.ParseFloat(gpu.Facts[record.PowerLimitW], 64) // unknown is 0
			fleet.powerLimits[record.Place{Host: node.Host, Device: gpu.Name}] = watts
		}
	}
	for i := range run.Records {
		r := &run.Records[i]
		deviceInfo := run.suite(r.Suite).DeviceInfo
		if deviceInfo == nil {
			continue
		}
		model, watts := deviceInfo(r)
		if watts > 0 {
			fleet.powerLimits[r.At] = watts
		}
		fleet.Models[r.At] = cmp.Or(fleet.Models[r.At], model)
	}
	for i := range run.Records {
		r := &run.Records[i]
		if run.suites.isLocal(r.Suite) && fleet.Models[r.At] == "" && !r.Imported() && run.IsGPU(r.At.Device) {
			fleet.Models[r.At] = unknownModel
		}
	}
	for at, watts := range fleet.powerLimits {
		model := fleet.Models[at]
		fleet.highestPowerLimits[model] = max(fleet.highestPowerLimits[model], watts)
	}
	return fleet
}

// fleetForExpectations knows only the inventory's models, since those are the ones that an expectations file names.
func fleetForExpectations(run Run) *Fleet {
	fleet := NewFleet(run)
	fleet.Models = run.Models()
	return fleet
}

// busyDevices returns those that were seen doing someone else's work, which only some suites look for.
func busyDevices(run Run) map[record.Place]bool {
	busy := map[record.Place]bool{}
	for i := range run.Records {
		r := &run.Records[i]
		if !run.suites.isPairs(r.Suite) && r.WasBusy() {
			busy[r.At] = true
		}
	}
	return busy
}

// peerGroups groups the wanted records that are ok, leaving out the results of a busy device.
func (fleet *Fleet) peerGroups(wanted func(*record.Record) bool) []*peerGroup {
	groups := record.GroupPeers(fleet.run.Records, fleet.Models, func(r *record.Record) bool {
		if r.Status != record.OK || !wanted(r) {
			return false
		}
		return !fleet.Busy[r.At] || !fleet.run.ofOneDevice(r)
	})
	return Map(groups, func(group *record.PeerGroup) *peerGroup { return &peerGroup{PeerGroup: *group} })
}

// hasPeers reports whether the judge compares a record with those of other devices.
func (fleet *Fleet) hasPeers(r *record.Record) bool {
	return fleet.run.ofOneDevice(r) && !matches(fleet.run.suite(r.Suite).FindsOwnOutliers, r) && fleet.isComparable(r.At)
}

// isComparableLoad reports whether a record is a sustained load that can be compared with those of other devices.
func (fleet *Fleet) isComparableLoad(r *record.Record) bool {
	return matches(fleet.run.suite(r.Suite).IsLoad, r) && fleet.isComparable(r.At) && !fleet.Busy[r.At]
}

// isComparable reports whether a device can be compared with others.
// Its model must be known, and a CPU must not be shared with another host.
func (fleet *Fleet) isComparable(at record.Place) bool {
	sharedCPU := isCPU(at.Device) && fleet.sharesMachine[at.Host]
	return fleet.Models[at] != "" && !sharedCPU
}
