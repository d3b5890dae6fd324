package judge

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat"

	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file learns the baselines of an expectations file from good runs.

// Baselines returns what later runs can be checked against. A tolerance of 0 means the default for each class of device.
// With several runs, each limit also allows for the drift between them. The error says why the runs yield no baseline.
func (j Judge) Baselines(runs []record.Run, tolerance float64) (baselines []record.Baseline, err error) {
	var observations []observation
	for i, run := range runs {
		observations = append(observations, observe(j.Bind(run), i, tolerance)...)
	}
	results := 0
	for _, o := range observations {
		results += len(o.values)
	}
	deviations := worstDeviations(results / len(runs))
	for _, ofModel := range partition.By(observations, func(o observation) [2]string { return [2]string{o.Suite, o.Model} }) {
		runsWithModel := partition.Keys(ofModel, func(o observation) int { return o.run })
		// A later run cannot be checked against a case that only some runs have.
		cases := partition.By(ofModel, observation.Subject)
		cases = slices.DeleteFunc(cases, func(same []observation) bool { return len(same) < len(runsWithModel) })
		if len(cases) == 0 {
			return nil, fmt.Errorf("the runs have no case of %s in common; they need the same flags and number of nodes", ofModel[0].Suite)
		}
		// A few runs may agree by luck, so no case is taken to be steadier than most of its suite.
		usualDrift := measure.Median(Map(cases, driftOf))
		for _, same := range cases {
			baselines = append(baselines, mergeRuns(same, max(driftOf(same), usualDrift), deviations))
		}
	}
	return baselines, nil
}

// Inventory returns the hardware that every node of the runs has.
// Where nodes differ, a minimum takes the lowest value, and a field that must match exactly is left unset.
func (j Judge) Inventory(runs []record.Run) (common record.ExpectedInventory) {
	var nodes []record.ExpectedInventory
	for _, suite := range j.Suites {
		for _, run := range runs {
			if suite.Inventories != nil {
				nodes = append(nodes, suite.Inventories(j.Bind(run))...)
			}
		}
	}
	for i, node := range nodes {
		if i == 0 {
			common = node
		}
		if common.GPUs != nil && (node.GPUs == nil || *node.GPUs != *common.GPUs) {
			common.GPUs = nil
		}
		if common.RDMAPorts != nil && (node.RDMAPorts == nil || *node.RDMAPorts < *common.RDMAPorts) {
			common.RDMAPorts = node.RDMAPorts
		}
		if node.GPUModel != common.GPUModel {
			common.GPUModel = ""
		}
		common.NVLinks = min(common.NVLinks, node.NVLinks)
		common.RDMAGbit = min(common.RDMAGbit, node.RDMAGbit)
		common.Cores = min(common.Cores, node.Cores)
		common.MemoryGB = min(common.MemoryGB, node.MemoryGB)
	}
	return common
}

// An observation is the baseline that one run gives by itself.
type observation struct {
	record.Baseline
	run    int
	metric record.Metric
	// values are the results that a limit would apply to, by device.
	// For links and groups, the only one is the median, under the zero Place.
	values map[record.Place]float64
}

// observe returns a run's observations.
// Of a collective's sweep over message sizes, only the largest size has one: the rest measure latency, which is too unsteady.
func observe(run Run, number int, tolerance float64) (observations []observation) {
	groups := fleetForExpectations(run).peerGroups(run.hasBaseline)
	for _, sweep := range partition.By(groups, run.sweepOf) {
		largest := sweep[len(sweep)-1]
		foundBaseline := run.calibrate(largest, tolerance)
		if !foundBaseline {
			continue
		}
		o := observation{Baseline: largest.Baseline, run: number, metric: run.metricOf(largest.Baseline), values: map[record.Place]float64{}}
		for _, r := range largest.Records {
			if value := o.metric.Of(r); value > 0 && run.ofOneDevice(r) {
				o.values[r.At] = value
			}
		}
		if len(o.values) == 0 {
			o.values[record.Place{}] = o.Median
		}
		observations = append(observations, o)
	}
	return observations
}

// driftOf returns the standard deviation of a result's logarithm from run to run, or 0 for one run.
// It takes the larger of two estimates: from the runs' medians, and from each device's own results.
// The runs may have had different devices.
func driftOf(same []observation) float64 {
	if len(same) < 2 {
		return 0
	}
	logs := map[record.Place][]float64{}
	for _, o := range same {
		for at, value := range o.values {
			logs[at] = append(logs[at], math.Log(value))
		}
	}
	var variances []float64
	for _, ofDevice := range logs {
		if len(ofDevice) > 1 {
			variances = append(variances, stat.Variance(ofDevice, nil))
		}
	}
	variance := stat.Variance(Map(same, func(o observation) float64 { return math.Log(o.Median) }), nil)
	if variances != nil {
		variance = max(variance, stat.Mean(variances, nil))
	}
	return math.Sqrt(variance)
}

// mergeRuns makes one baseline of several runs' observations of a case.
// Its limit is the loosest of the runs' own limits, or deviations × drift from their median if that is looser still.
func mergeRuns(same []observation, drift, deviations float64) record.Baseline {
	merged := same[0].Baseline
	merged.Median = measure.Median(Map(same, func(o observation) float64 { return o.Median }))
	// The median is uncertain too.
	factor := math.Exp(deviations * drift * math.Sqrt(1+1/float64(len(same))))
	limits := Map(same, func(o observation) float64 { return o.Limit })
	merged.Limit = max(slices.Max(limits), merged.Median*factor)
	if same[0].metric.HigherIsBetter {
		merged.Limit = min(slices.Min(limits), merged.Median/factor)
	}
	merged.Median = roundToDigits(merged.Median, 4)
	merged.Limit = roundToDigits(merged.Limit, 4)
	merged.Drift = roundToDigits(drift, 2)
	return merged
}

func roundToDigits(v float64, digits int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64) // FormatFloat's output always parses
	return rounded
}
