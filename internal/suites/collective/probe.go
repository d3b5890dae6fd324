package collective

import (
	"context"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
	"ridgeline/internal/pairwise"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suite/placement"
)

// In a collective every rank waits for the slowest, so all their times are long. In pairs, only its partners wait.

// probeBytes is enough for a link's bandwidth to show, and 0 where the ranks are too few for a pair to be told from the rest.
func (l *layout) probeBytes() int64 {
	switch {
	case len(l.Ranks) < 3:
		return 0
	case l.Kind == device.CPU || l.SharesGPUs:
		return 1 << 20
	}
	return 32 << 20
}

// probeRounds pair each rank with its two neighbours on its node, and then with those on its rail.
// A round gives each rank's partner, which is itself if it sits out.
func (l *layout) probeRounds() (rounds [][]int) {
	if l.probeBytes() == 0 {
		return nil
	}
	for _, rings := range [][][]*rank{partition.By(l.Ranks, placement.ByNode), partition.By(l.Ranks, func(r *rank) int { return r.Rail })} {
		for turn := range 3 {
			partners, used := make([]int, len(l.Ranks)), false
			for rank := range partners {
				partners[rank] = rank
			}
			for _, ring := range rings {
				for i := range edges(len(ring)) {
					// A ring of odd length needs a third turn for the edge that closes it.
					if closing := i == len(ring)-1 && i%2 == 0; closing && turn == 2 || !closing && turn == i%2 {
						a, b := ring[i].ID, ring[(i+1)%len(ring)].ID
						partners[a], partners[b], used = b, a, true
					}
				}
			}
			if used {
				rounds = append(rounds, partners)
			}
		}
	}
	return rounds
}

// edges counts the pairs of neighbours in a ring.
func edges(ranks int) int {
	if ranks < 3 {
		return ranks - 1
	}
	return ranks
}

// probe returns a record only for a round that went wrong. If any pair is slow, all are measured again, and each keeps its better rate.
func (j *job) probe(ctx context.Context) (probes map[*rank][]record.Probe, trouble []record.Record) {
	probes, trouble = j.probeOnce(ctx)
	if trouble != nil || !j.anySlow(probes) {
		return probes, trouble
	}
	again, trouble := j.probeOnce(ctx)
	for r, own := range again {
		for i, probe := range own {
			probes[r][i].GBytes = max(probes[r][i].GBytes, probe.GBytes)
		}
	}
	return probes, trouble
}

// anySlow reports whether a probe is further under the fastest of its kind than is tolerated.
func (j *job) anySlow(probes map[*rank][]record.Probe) bool {
	example := j.record(j.probeCall(), j.Ranks, record.OK, "")
	byKind := map[bool][]float64{}
	for r, own := range probes {
		for _, probe := range own {
			sameNode := r.At().Host == j.Ranks[probe.Partner].At().Host
			byKind[sameNode] = append(byKind[sameNode], probe.GBytes)
		}
	}
	for _, rates := range byKind {
		if slices.Min(rates) < slices.Max(rates)*(1-pairwise.RankTolerance(&example)) {
			return true
		}
	}
	return false
}

func (j *job) probeCall() device.Collective {
	return device.Collective{Operation: device.Swap, DType: device.U64, Bytes: j.probeBytes()}
}

func (j *job) probeOnce(ctx context.Context) (probes map[*rank][]record.Probe, trouble []record.Record) {
	call := j.probeCall()
	probes = map[*rank][]record.Probe{}
	for _, partners := range j.probeRounds() {
		reports, err := j.run(ctx, call, measure.Pace{WarmupCalls: 1}, partners)
		if err != nil {
			return probes, []record.Record{j.record(call, j.Ranks, record.Error, err.Error())}
		}
		if reason := objection(call, j.Ranks, reports); reason != "" {
			r := j.record(call, j.Ranks, record.Wrong, reason)
			r.Ranks = j.roll(call, j.Ranks, reports, nil)
			return probes, []record.Record{r}
		}
		for _, r := range slices.DeleteFunc(slices.Clone(j.Ranks), func(r *rank) bool { return partners[r.ID] == r.ID }) {
			seconds := measure.Median(Longest.over([]*rank{r, j.Ranks[partners[r.ID]]}, reports))
			probes[r] = append(probes[r], record.Probe{Partner: partners[r.ID], GBytes: float64(call.Bytes) / seconds / 1e9})
		}
	}
	return probes, nil
}
