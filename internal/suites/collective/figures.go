package collective

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/placement"
)

// measured gives a speed only to a group that was right, and a bandwidth only where bytes crossed a link.
func (j *job) measured(call device.Collective, group []*rank, reports []report) record.Record {
	r := j.record(call, group, record.OK, "")
	r.Variant = cmp.Or(j.TransportInfo.Library, reports[group[0].ID].Algorithm)
	j.describe(r.Details, call, group)
	if reason := objection(call, group, reports); reason != "" {
		r.Status, r.Reason = record.Wrong, reason
		return r
	}
	time := suite.SetTime(r, measure.Series{Seconds: j.request.Average.over(group, reports)})
	r.Metrics[record.TimeMeanUS] = measure.Median(Mean.over(group, reports)) * 1e6
	r.Metrics[record.Calls] = float64(reports[group[0].ID].Calls)
	if bytes := call.Size(len(group)); len(group) > 1 && bytes > 0 {
		rate, factor := float64(bytes)/time.Median/1e9, call.Operation.BusFactor(len(group))
		r.Metrics[record.AlgBW], r.Metrics[record.BusBW], r.Metrics[record.BusFactor] = rate, rate*factor, factor
		if least, given := j.request.MinBusBW[call.Bytes]; given {
			r.Metrics[record.ExpectedBusBW] = least
		}
	}
	return r
}

func (j *job) describe(details map[string]string, call device.Collective, group []*rank) {
	if j.request.Checks > 0 {
		details[record.DetailTolerance] = recipe{dtype: call.DType, reduction: call.Reduction, ranks: len(group)}.strictness()
	}
	placement.DescribeTransport(details, group, j.TransportInfo)
}

// over returns one time for each sample.
func (a Average) over(group []*rank, reports []report) (seconds []float64) {
	ofRanks := make([]float64, len(group))
	for sample := range reports[group[0].ID].Seconds {
		for i, r := range group {
			ofRanks[i] = reports[r.ID].Seconds[sample]
		}
		seconds = append(seconds, [...]float64{
			OfRankZero: ofRanks[0], Mean: stat.Mean(ofRanks, nil), Shortest: slices.Min(ofRanks), Longest: slices.Max(ofRanks),
		}[a])
	}
	return seconds
}

// objection is "" if both checks pass: every element is right, and ranks that should hold the same bytes do.
func objection(call device.Collective, group []*rank, reports []report) string {
	if wrong := slices.DeleteFunc(slices.Clone(group), func(r *rank) bool { return reports[r.ID].Wrong == 0 }); len(wrong) > 0 {
		return fmt.Sprintf("%d of %d ranks hold wrong elements; in %v, %s", len(wrong), len(group), wrong[0], reports[wrong[0].ID].Flaw)
	}
	if odd := dissenters(call, group, reports); len(odd) > 0 {
		return fmt.Sprintf("every element is within tolerance, but the ranks disagree: the bytes of %d of %d differ from the rest, among them %v",
			len(odd), len(group), odd[0])
	}
	return ""
}

// dissenters are the ranks outside the majority, or all of them where there is none.
func dissenters(call device.Collective, group []*rank, reports []report) (odd []*rank) {
	if !call.Operation.Replicates() {
		return nil
	}
	for _, camp := range partition.By(group, func(r *rank) uint64 { return reports[r.ID].Digest }) {
		if 2*len(camp) <= len(group) {
			odd = append(odd, camp...)
		}
	}
	return odd
}

// roll lists a group's ranks.
func (j *job) roll(call device.Collective, group []*rank, reports []report, probes map[*rank][]record.Probe) (ranks []record.Rank) {
	dissents, right := map[*rank]bool{}, objection(call, group, reports) == ""
	for _, r := range dissenters(call, group, reports) {
		dissents[r] = true
	}
	for _, r := range group {
		entry := j.RankEntry(r)
		entry.WrongElements, entry.Dissents, entry.Probes = reports[r.ID].Wrong, dissents[r], probes[r]
		if right {
			entry.TimeUS = measure.Median(reports[r.ID].Seconds) * 1e6
		}
		ranks = append(ranks, entry)
	}
	return ranks
}
