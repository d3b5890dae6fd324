package render

import (
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// inDeviceOrder returns the input with each node's records of a suite in the order of its devices.
// GPUs that ran side by side have interleaved theirs in the journal. A fleet is left as it is, since its devices are not listed.
func (in Input) inDeviceOrder() Input {
	in.Runs = slices.Clone(in.Runs)
	for i, run := range in.Runs {
		if run.Manifest.Subcommand() == "run" && len(run.Inventory()) <= view.MaxNodesInFull {
			in.Runs[i].Records = sortedByDevice(run.Records, in.Suites)
		}
	}
	return in
}

// sortedByDevice moves only the records of single devices, and only among the positions that their node and suite have.
func sortedByDevice(records []record.Record, suites view.Suites) []record.Record {
	var positions []int
	for i := range records {
		if r := &records[i]; r.Peer == nil && suites.Find(r.Suite).Scope == record.PerDevice && r.Case != record.WholeDevice {
			positions = append(positions, i)
		}
	}
	sorted := slices.Clone(records)
	for _, own := range partition.By(positions, func(i int) nodeSuite { return nodeSuite{records[i].At.Host, records[i].Suite} }) {
		byDevice := func(a, b int) int { return human.CompareNatural(records[a].At.Device, records[b].At.Device) }
		for k, from := range slices.SortedStableFunc(slices.Values(own), byDevice) {
			sorted[own[k]] = records[from]
		}
	}
	return sorted
}
