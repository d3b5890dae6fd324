package moe

import (
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/placement"
)

// failedToOpen is why a baseline did not run though its library had started, and its buffers should have fitted.
type failedToOpen struct{ error }

// measured takes samples by output, and why a baseline has none.
func (c *Case) measured(s *session, samples map[string]measure.Calls, skipped map[string]error) []record.Record {
	dispatch, combine := c.timed(s, record.Dispatch, samples), c.timed(s, record.Combine, samples)
	dispatch.Variant, combine.Variant = s.most.Variant, s.most.Variant
	if dispatch.Status == record.Wrong {
		dispatch.Status, dispatch.Reason = s.classify(record.Dispatch, dispatch.Reason)
	} else if combine.Status == record.Wrong {
		combine.Status, combine.Reason = s.classify(record.Combine, combine.Reason)
	}
	if dispatch.Status != record.OK {
		// It would be wrong on the ranks that own the tokens, which are not to blame.
		combine = c.record(record.Combine, record.Skipped, "dispatch was wrong, so combine had nothing right to work on")
	}
	setTraffic(dispatch, s.most.Dispatched, c.census.stored*c.workload.wholeRowBytes())
	setTraffic(combine, s.most.Combined, c.census.fetched*c.workload.OutputBytes())

	records, fastest := []record.Record{dispatch, combine}, ""
	for _, baseline := range s.baselines {
		if why := skipped[baseline]; why != nil {
			status := record.Skipped
			if errors.As(why, new(failedToOpen)) {
				status = record.Error
			}
			records = append(records, c.record(baseline, status, why.Error()))
			continue
		}
		r := c.timed(s, baseline, samples)
		if baseline == device.DenseNCCL {
			r.Variant = s.TransportInfo.Library
		}
		if r.Status == record.OK && (fastest == "" || measure.Median(samples[baseline].Seconds) < measure.Median(samples[fastest].Seconds)) {
			fastest = baseline
		}
		records = append(records, r)
	}
	if dispatch.Status == record.OK {
		dispatch.Metrics[record.RankImbalance], dispatch.Metrics[record.ExpertImbalance] = c.census.rankImbalance, c.census.expertImbalance
		dispatch.Metrics[record.StagingBytes] = float64(s.most.StagingBytes)
		if fastest != "" {
			measure.Speedup(samples[record.Dispatch].Turns, samples[fastest].Turns).Store(dispatch.Metrics, record.SpeedupOverDense, 1)
			dispatch.Details[record.DetailAgainst] = fastest
		}
	}
	return records
}

func setTraffic(r record.Record, wire device.WireCounts, peerBytes int64) {
	if r.Status == record.OK {
		r.Metrics[record.WireMessages], r.Metrics[record.WireBytes], r.Metrics[record.PeerBytes] = float64(wire.Messages), float64(wire.Bytes), float64(peerBytes)
	}
}

// timed gives a speed only to an output that was right on every rank, in every check.
func (c *Case) timed(s *session, output string, samples map[string]measure.Calls) record.Record {
	if reason := s.objection(output); reason != "" {
		r := c.record(output, record.Wrong, reason)
		for _, rank := range s.Ranks {
			entry := s.RankEntry(rank)
			entry.WrongElements = s.flaws[rank.ID][output].Wrong
			r.Ranks = append(r.Ranks, entry)
		}
		return r
	}
	r, calls := c.record(output, record.OK, ""), samples[output]
	suite.SetRate(r, record.Bytes, record.GBytes, r.Metrics[record.Bytes], suite.SetTime(r, calls.Series))
	r.Metrics[record.TimeStdevUS], r.Details[record.DetailCache] = stat.StdDev(calls.Seconds, nil)*1e6, "hot"
	if tail, known := calls.Tail(); known {
		r.Metrics[record.TimeP99US] = tail * 1e6
	}
	return r
}

// objection is "" for an output that has no flaw.
func (s *session) objection(output string) string {
	wrong := slices.DeleteFunc(slices.Clone(s.Ranks), func(r *placement.Rank) bool { return s.flaws[r.ID][output].Wrong == 0 })
	if len(wrong) == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d ranks hold wrong elements; in %v, %s", len(wrong), len(s.Ranks), wrong[0], s.flaws[wrong[0].ID][output].First)
}
