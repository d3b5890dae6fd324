package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/blame"
	"ridgeline/internal/human"
	"ridgeline/internal/op"
	"ridgeline/internal/partition"
	"ridgeline/internal/result"
)

// A shortfall is a record on the wrong side of a norm.
type shortfall struct {
	*result.Record
	norm result.Norm
	// against says where the usual figure is from.
	against string
}

func (s shortfall) place() result.Place { return s.At }

func (s shortfall) share() float64 {
	return s.Metrics[s.norm.Metric] / cmp.Or(s.norm.Usual, s.norm.Limit)
}

func (s shortfall) evidence() string {
	return fmt.Sprintf("%s: %s, %s", describe(*s.Record), inUnit(s.norm.Metric, s.Metrics[s.norm.Metric]), s.against)
}

func inUnit(metric string, value float64) string {
	unit := map[string]string{
		result.GFLOPs: "GFLOP/s", result.GBytes: "GB/s", result.BusBW: "GB/s", result.GBits: "Gbit/s", result.LatencyAvg: "µs",
	}[metric]
	return human.Figure(value) + " " + cmp.Or(unit, metric)
}

// outliers names the devices that are slower than others of their model, or than those were in the run that this one retests.
func outliers(run result.Run) (findings []result.Finding) {
	c := newCensus(run)
	for _, own := range c.shortfalls(run) {
		if f, telling := c.slowDevice(run, own); telling {
			findings = append(findings, f)
		}
	}
	return findings
}

// shortfalls are by device.
func (c census) shortfalls(run result.Run) [][]shortfall {
	parents := map[string]result.Norm{}
	for _, norm := range run.Expected().Fleet {
		parents[norm.Subject()] = norm
	}
	var slow []shortfall
	for _, l := range c.likes(run.Records, c.hasLike) {
		norm, inherited := parents[l.Subject()]
		whose := "the fleet had"
		if !inherited {
			if len(l.records) < 2 || !l.calibrate(0) {
				continue
			}
			norm, whose = l.Norm, fmt.Sprintf("the median of %d like it is", len(l.records))
		}
		for _, r := range l.records {
			if missedBy(norm, r) {
				slow = append(slow, shortfall{r, norm, fmt.Sprintf("where %s %s", whose, inUnit(norm.Metric, norm.Usual))})
			}
		}
	}
	return partition.By(slow, shortfall.place)
}

// hasLike leaves out a device whose model is not known, and a CPU that is not its host's alone.
func (c census) hasLike(r *result.Record) bool {
	return ofOneDevice(r) && c.models[r.At] != "" && !(r.At.Device == op.CPU && c.guests[r.At.Host])
}

// fleetNorms keeps those that the run has inherited.
func fleetNorms(run result.Run) (norms []result.Norm) {
	c, known := newCensus(run), map[string]bool{}
	for _, norm := range run.Expected().Fleet {
		norms, known[norm.Subject()] = append(norms, norm), true
	}
	for _, l := range c.likes(run.Records, c.hasLike) {
		if len(l.records) > 1 && !known[l.Subject()] && l.calibrate(0) {
			norms = append(norms, l.Norm)
		}
	}
	return norms
}

// slowDevice wants figures that bear each other out, since among a fleet's hundred thousand some dip by chance.
// A fault shows in every case that uses the part. One figure alone is worth a warning only if it is far off.
func (c census) slowDevice(run result.Run, slow []shortfall) (_ result.Finding, telling bool) {
	const farOff = 0.5
	slices.SortStableFunc(slow, func(a, b shortfall) int { return cmp.Compare(a.share(), b.share()) })
	worst, level, needed := slow[0], result.Fail, 2
	remedy := "Compare its clocks, power limit, temperature and PCIe link with a sound one's (nvidia-smi -q), and see that nothing else uses it. " +
		"If it stays slow after a reboot, have it replaced."
	if worst.At.Device == op.CPU {
		needed, remedy = 3, "Compare its BIOS settings, frequency governor and memory modules with a sound node's, and see what else runs on it."
	}
	// The implementations of a case are timed together, so one disturbance slows them all.
	if cases := partition.By(slow, func(s shortfall) string { return fmt.Sprint(s.Suite, s.Case, s.Params) }); len(cases) < needed {
		level = result.Warn
	}
	return result.Finding{
		Level: level, Kind: blame.Device, At: []result.Place{worst.At}, Evidence: each(slow, shortfall.evidence),
		Summary: fmt.Sprintf("%v is slower than its like (%s): %s of the usual, at worst", worst.At, strings.TrimSpace(c.models[worst.At]), human.Percent(worst.share())),
		Remedy:  remedy, Reproduce: reproduce(run, *worst.Record),
	}, level == result.Fail || worst.share() < farOff
}
