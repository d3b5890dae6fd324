package moe

import (
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat"

	"ridgeline/internal/measure"
	"ridgeline/internal/op"
	"ridgeline/internal/result"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/roster"
)

// failedToOpen is why a baseline did not run though its library had started, and its buffers should have fitted.
type failedToOpen struct{ error }

// measured takes samples by output, and why a baseline has none.
func (c *Case) measured(s *session, samples map[string]measure.Calls, skipped map[string]error) []result.Record {
	dispatch, combine := c.timed(s, result.Dispatch, samples), c.timed(s, result.Combine, samples)
	dispatch.Variant, combine.Variant = s.most.Variant, s.most.Variant
	if dispatch.Status == result.Wrong {
		dispatch.Status, dispatch.Reason = s.classify(result.Dispatch, dispatch.Reason)
	} else if combine.Status == result.Wrong {
		combine.Status, combine.Reason = s.classify(result.Combine, combine.Reason)
	}
	if dispatch.Status != result.OK {
		// It would be wrong on the ranks that own the tokens, which are not to blame.
		combine = c.record(result.Combine, result.Skipped, "dispatch was wrong, so combine had nothing right to work on")
	}
	setTraffic(dispatch, s.most.Dispatched, c.census.stored*c.workload.wholeRowBytes())
	setTraffic(combine, s.most.Combined, c.census.fetched*c.workload.OutputBytes())

	records, fastest := []result.Record{dispatch, combine}, ""
	for _, baseline := range s.baselines {
		if why := skipped[baseline]; why != nil {
			status := result.Skipped
			if errors.As(why, new(failedToOpen)) {
				status = result.Error
			}
			records = append(records, c.record(baseline, status, why.Error()))
			continue
		}
		r := c.timed(s, baseline, samples)
		if baseline == op.DenseNCCL {
			r.Variant = s.wiring.Library
		}
		if r.Status == result.OK && (fastest == "" || measure.Median(samples[baseline].Seconds) < measure.Median(samples[fastest].Seconds)) {
			fastest = baseline
		}
		records = append(records, r)
	}
	if dispatch.Status == result.OK {
		dispatch.Metrics[result.RankImbalance], dispatch.Metrics[result.ExpertImbalance] = c.census.rankImbalance, c.census.expertImbalance
		dispatch.Metrics[result.StagingBytes] = float64(s.most.StagingBytes)
		if fastest != "" {
			measure.Speedup(samples[result.Dispatch].Turns, samples[fastest].Turns).Store(dispatch.Metrics, result.SpeedupOverDense, 1)
			dispatch.Details[result.DetailAgainst] = fastest
		}
	}
	return records
}

func setTraffic(r result.Record, wire op.Wire, peerBytes int64) {
	if r.Status == result.OK {
		r.Metrics[result.WireMessages], r.Metrics[result.WireBytes], r.Metrics[result.PeerBytes] = float64(wire.Messages), float64(wire.Bytes), float64(peerBytes)
	}
}

// timed gives a speed only to an output that was right on every rank, in every check.
func (c *Case) timed(s *session, output string, samples map[string]measure.Calls) result.Record {
	if reason := s.objection(output); reason != "" {
		r := c.record(output, result.Wrong, reason)
		for _, rank := range s.Ranks {
			entry := rank.Entry(s.pids[rank.Process])
			entry.WrongElements = s.flaws[rank.Rank][output].Wrong
			r.Ranks = append(r.Ranks, entry)
		}
		return r
	}
	r, calls := c.record(output, result.OK, ""), samples[output]
	suite.SetRate(r, result.Bytes, result.GBytes, r.Metrics[result.Bytes], suite.SetTime(r, calls.Series))
	r.Metrics[result.TimeStdevUS], r.Details[result.DetailCache] = stat.StdDev(calls.Seconds, nil)*1e6, "hot"
	if tail, known := calls.Tail(); known {
		r.Metrics[result.TimeP99US] = tail * 1e6
	}
	return r
}

// objection is "" for an output that has no flaw.
func (s *session) objection(output string) string {
	wrong := slices.DeleteFunc(slices.Clone(s.Ranks), func(r *roster.Rank) bool { return s.flaws[r.Rank][output].Wrong == 0 })
	if len(wrong) == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d ranks hold wrong elements; in %v, %s", len(wrong), len(s.Ranks), wrong[0], s.flaws[wrong[0].Rank][output].First)
}
