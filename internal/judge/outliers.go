package judge

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"ridgeline/internal/blame"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file finds outliers: devices that are slower than their peers, the other devices of the same model.
// A device is compared with the peers' baseline in each case.
// A healthy device also has a few slow cases by chance, which are called dips.
// A device fails only if its slow cases are too many, or too slow, to be dips.

// These are speeds, as shares of the baseline.
const (
	// A dip under deepShare is so rare that even one calls for a second measurement.
	deepShare = 0.5
	// No noise explains a result under GrossShare.
	GrossShare = 0.15
	// A device with only one case must be under loneShare to fail, since no other case can confirm it.
	loneShare = 0.85
)

// clearSigmas is how far under the baseline a case must be to count towards a failure, in standard deviations of the scatter between
// cases.
const clearSigmas = 5

// falseAlarms is the highest accepted probability that some device of a healthy fleet fails by chance.
const falseAlarms = 0.005

// A deviceResults is how one device compares with its peers.
type deviceResults struct {
	at record.Place
	// cases counts the device's cases that had a baseline. All implementations of a case count as one, since they are timed together.
	cases int
	// slow are worst first.
	slow []Shortfall
	// quoted is the one of those that a summary gives.
	quoted Shortfall
}

// casesUnder counts the slow cases that are under a share of their baseline.
func (d deviceResults) casesUnder(share float64) int {
	under := slices.DeleteFunc(slices.Clone(d.slow), func(s Shortfall) bool { return s.Share() >= share })
	return len(partition.Keys(under, func(s Shortfall) string { return caseOf(s.baseline) }))
}

// caseOf returns the key that the baselines of all the implementations of a case share.
func caseOf(baseline record.Baseline) string {
	baseline.Impl, baseline.Labels = "", nil
	return baseline.Subject()
}

// outliers names the devices that are slower than others of their model, or than those were in the run that this one retests.
func outliers(run Run) (findings []record.Finding) {
	fleet := NewFleet(run)
	groups := fleet.baselines(fleet.hasPeers)
	for _, ofModel := range partition.By(groups, func(g *peerGroup) string { return g.Model }) {
		devices := fleet.compareDevices(ofModel)
		noise := noiseOf(devices)
		noise.clearShare = 1 - clearSigmas*caseToCaseScatter(run, ofModel)
		for _, device := range devices {
			findings = append(findings, fleet.slowDevice(device, noise)...)
		}
		findings = append(findings, spreadFindings(run, ofModel, 2)...)
	}
	// A sustained load is long enough to count by itself. Its suite names the devices that are slow in it.
	for _, load := range fleet.baselines(fleet.isComparableLoad) {
		findings = append(findings, spreadFindings(run, []*peerGroup{load}, 1)...)
	}
	return findings
}

// compareDevices sorts the peer groups of one model into the results of each device.
func (fleet *Fleet) compareDevices(groups []*peerGroup) (devices []deviceResults) {
	index := map[record.Place]int{}
	for _, ofCase := range partition.By(groups, func(g *peerGroup) string { return caseOf(g.Baseline) }) {
		counted := map[record.Place]bool{}
		for _, group := range ofCase {
			for _, r := range group.Records {
				if _, known := index[r.At]; !known {
					index[r.At] = len(devices)
					devices = append(devices, deviceResults{at: r.At})
				}
				if !counted[r.At] {
					counted[r.At] = true
					devices[index[r.At]].cases++
				}
			}
			for _, s := range fleet.shortfalls(group) {
				device := &devices[index[s.At]]
				device.slow = append(device.slow, s)
			}
		}
	}
	for i, device := range devices {
		if device.slow != nil {
			devices[i].quoted = representative(device.slow)
		}
		slices.SortStableFunc(device.slow, func(a, b Shortfall) int { return cmp.Compare(a.Share(), b.Share()) })
	}
	return devices
}

// A noise is how many slow cases a healthy device of one model has by chance.
type noise struct {
	devices int
	// dips is the mean number of slow cases on a healthy device, and deepDips the mean number under deepShare.
	dips, deepDips float64
	// clearShare is the share of the baseline under which a slow case is clear of the scatter between cases.
	clearShare float64
}

// noiseOf estimates the noise from the devices of one model.
func noiseOf(devices []deviceResults) noise {
	// A small fleet may show no dip by luck, so it is taken to have had at least this many in all.
	const assumedDips = 0.15
	return noise{devices: len(devices), dips: dipsPerDevice(devices, 1, assumedDips), deepDips: dipsPerDevice(devices, deepShare, 0)}
}

// dipsPerDevice estimates the mean number of cases under a share of the baseline that a healthy device has.
// For a Poisson distribution, that is the number of devices with one such case over the number with none.
// Faulty devices have more, and so do not raise the estimate. If every device has slow cases, it returns the lowest count.
func dipsPerDevice(devices []deviceResults, share, assumed float64) float64 {
	counts := map[int]float64{}
	least := devices[0].cases
	for _, device := range devices {
		slow := device.casesUnder(share)
		counts[slow]++
		least = min(least, slow)
	}
	if least > 0 {
		return float64(least)
	}
	// One or two devices with a single slow case may have a fault in it.
	if counts[1] < 3 {
		return assumed / counts[0]
	}
	return counts[1] / counts[0]
}

// explains reports whether chance is likely enough to give some healthy device that many slow cases, at a mean of dips for each.
func (n noise) explains(slow, cases int, dips float64) bool {
	if dips == 0 {
		return false
	}
	chance := distuv.Binomial{N: float64(cases), P: min(dips/float64(cases), 0.99)}.Survival(float64(slow - 1))
	return chance*float64(n.devices) > falseAlarms
}

// isOutlier reports whether a device's slow cases are too many, or too slow, to be chance. needed is the fewest that confirm each other.
// One is not enough, since among a fleet's hundred thousand cases some dip by chance.
func (d deviceResults) isOutlier(n noise, needed int) bool {
	slow, deep := d.casesUnder(1), d.casesUnder(deepShare)
	isGPU := !isCPU(d.at.Device)
	switch {
	case slow == 0:
		return false
	case d.slow[0].Inherited:
		return slow >= needed || deep > 0 && isGPU
	case d.casesUnder(GrossShare) > 0 && isGPU:
		return true
	case d.cases == 1:
		return isGPU && d.casesUnder(loneShare) > 0
	case slow == d.cases && slow >= needed:
		return true
	}
	// Noise makes a few cases slow, and never most.
	if 2*slow <= d.cases {
		slow = d.casesUnder(n.clearShare)
	}
	tooManySlow := slow >= needed && !n.explains(slow, d.cases, n.dips)
	tooManyDeep := deep >= needed && !n.explains(deep, d.cases, n.deepDips)
	return tooManySlow || tooManyDeep
}

// slowDevice returns the finding on a device that has slow cases, if they call for one.
func (fleet *Fleet) slowDevice(device deviceResults, n noise) []record.Finding {
	if device.slow == nil {
		return nil
	}
	needed := 2
	remedy := "Compare its clocks, power limit, temperature and PCIe link with a healthy one's (nvidia-smi -q), " +
		"and see that nothing else uses it. If it stays slow after a reboot, have it replaced."
	if isCPU(device.at.Device) {
		needed = 3
		remedy = "Compare its BIOS settings, frequency governor and memory modules with a healthy node's, and see what else runs on it."
	}
	worst := device.slow[0]
	f := record.Finding{
		Level: record.Fail, Kind: blame.Device, At: []record.Place{device.at}, Evidence: Map(device.slow, Shortfall.Evidence),
		Summary: fmt.Sprintf("%v: %s", device.at, device.quoted.VersusPeers()),
		Remedy:  remedy, Reproduce: fleet.run.Reproduce(*worst.Record),
	}
	unexplained := device
	unexplained.slow = slices.DeleteFunc(slices.Clone(device.slow), Shortfall.IsExcused)
	switch {
	case unexplained.isOutlier(n, needed) && fleet.mayBeAnotherModel(device, worst):
		f = AsIncomplete(f, "unconfirmed")
		f.Summary += " (may be another model)"
		f.Remedy = "Name the run's folder, whose " + record.ManifestFile + " has the models."
	case unexplained.isOutlier(n, needed):
		// The failure stands.
	case device.isOutlier(n, needed):
		f = Excused(f, device.slow)
	case device.casesUnder(1) < min(needed, device.cases) && worst.Share() >= deepShare:
		return nil
	case isCPU(device.at.Device) && device.casesUnder(1) < needed && worst.Share() >= GrossShare:
		f.Level = record.Warn
	default:
		f = AsIncomplete(f, "unconfirmed")
		f.Summary += " (may be noise)"
		f.Remedy = "Measure it again with nothing else running. `ridgeline run --retest` uses the same baseline."
	}
	return []record.Finding{f}
}

// mayBeAnotherModel reports whether a slow GPU of unknown model may simply be an older model.
// That is so if all of its node's GPUs are slow, and it is not under GrossShare.
func (fleet *Fleet) mayBeAnotherModel(device deviceResults, worst Shortfall) bool {
	if fleet.Models[device.at] != unknownModel || worst.Share() < GrossShare {
		return false
	}
	return !slices.ContainsFunc(worst.peers, func(peer *record.Record) bool {
		return peer.At.Host == device.at.Host && !Misses(peer, worst.metric, worst.baseline.Limit)
	})
}

// Excused rewrites a finding on a slow device so that it blames the set-up: another process, or else a lower power limit.
func Excused(f record.Finding, slow []Shortfall) record.Finding {
	if slices.ContainsFunc(slow, Shortfall.WasShared) {
		f.Summary += SharedGPU
		f.Remedy = BusyRemedy
		return AsIncomplete(f, "busy")
	}
	f.Summary += " (it has a lower power limit)"
	f.Remedy = "Give every GPU the same limit, and measure again. nvidia-smi -q -d POWER shows the limits."
	return AsIncomplete(f, "differs")
}
