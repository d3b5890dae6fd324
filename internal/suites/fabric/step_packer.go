package fabric

import (
	"slices"

	"ridgeline/internal/suites/fabric/results/linkpeers"
	"ridgeline/internal/suites/fabric/results/switches"
)

// This file spreads retests over time, so that they cannot congest each other. A step is a set of trials that run at once, and a trial
// is one test on one link. A block is a run of neighbours in the list of hosts, which probably share a leaf switch. A rail is one
// tested port of a node, which meets the same port of other nodes.

// A stepPacker divides trials into steps. In each, at most flowsPerBlock trials leave any block of blockHosts hosts, and as many enter
// it.
type stepPacker struct {
	blockHosts, flowsPerBlock int
	// sharesRails applies that limit to all of a block's rails together, since they may be on one leaf. Otherwise each rail has its
	// own.
	sharesRails bool
	// oneRailAtOnce gives each pair of hosts one trial in a step.
	oneRailAtOnce bool
	steps         []*step
	// firstFree has, for each way out of a block, the first step that has room.
	firstFree map[blockWay]int
}

// A blockWay is the way out of a block, or into it, on one rail.
type blockWay struct {
	block, rail int
	inward      bool
}

type step struct {
	batches [][]Trial
	// batchOf has the index of each busy host's batch.
	batchOf map[*node]int
	flows   map[blockWay]int
}

// newPassPacker returns the packer for the next round that repeats congested links. Each such round has larger blocks, and so less
// load, than the one before.
func newPassPacker(load *linkpeers.Load) *stepPacker {
	packer := &stepPacker{blockHosts: switches.BlockHosts << (2 * load.Passes), flowsPerBlock: 1, firstFree: map[blockWay]int{}}
	if load.Passes == 0 {
		// Half of what the uplinks seem to carry leaves room for flows that are hashed to the same one.
		share := 1.0
		for _, tier := range load.TierRates() {
			share = min(share, 1/load.Ratio(tier))
		}
		packer.flowsPerBlock = max(int(share*float64(min(switches.BlockHosts, load.Hosts/2))/2+0.25), 1)
	}
	// In the last rounds the rails take turns, unless the whole fleet is slow. Then a node whose rails slow each other must go on
	// showing it.
	packer.sharesRails = !load.UnderCeiling && (load.Passes == maxPasses-1 || load.Passes > 0 && load.Hosts <= packer.blockHosts/2)
	return packer
}

// batches returns each step's trials, by pair of hosts.
func (k *stepPacker) batches() (byStep [][][]Trial) {
	for _, step := range k.steps {
		byStep = append(byStep, step.batches)
	}
	return byStep
}

func (k *stepPacker) waysOf(t Trial) []blockWay {
	way := func(r *Rail, inward bool) blockWay {
		if k.sharesRails {
			return blockWay{block: r.node.position / k.blockHosts, inward: inward}
		}
		return blockWay{block: r.node.position / k.blockHosts, rail: r.number, inward: inward}
	}
	ways := []blockWay{way(t.From, false), way(t.To, true)}
	if t.Bidirectional {
		ways = append(ways, way(t.From, true), way(t.To, false))
	}
	return ways
}

// add puts the trial in the first step that has room. If none has, it drops the trial, which the next round asks for again.
func (k *stepPacker) add(t Trial) {
	ways := k.waysOf(t)
	first := 0
	for _, way := range ways {
		first = max(first, k.firstFree[way])
	}
	for i := first; i < maxSteps; i++ {
		if i == len(k.steps) {
			k.steps = append(k.steps, &step{batchOf: map[*node]int{}, flows: map[blockWay]int{}})
		}
		step := k.steps[i]
		isFull := func(way blockWay) bool { return step.flows[way] >= k.flowsPerBlock }
		_, senderIsBusy := step.batchOf[t.From.node]
		if slices.ContainsFunc(ways, isFull) || k.oneRailAtOnce && senderIsBusy || !step.add(t) {
			continue
		}
		for _, way := range ways {
			step.flows[way]++
			for k.firstFree[way] < len(k.steps) && k.steps[k.firstFree[way]].flows[way] >= k.flowsPerBlock {
				k.firstFree[way]++
			}
		}
		return
	}
}

// add adds a trial to the step. It reports false if one of the trial's hosts has another partner or role there, or one of its ports is
// in use.
func (s *step) add(trial Trial) bool {
	batch, senderIsBusy := s.batchOf[trial.From.node]
	_, receiverIsBusy := s.batchOf[trial.To.node]
	if !senderIsBusy && !receiverIsBusy {
		s.batchOf[trial.From.node] = len(s.batches)
		s.batchOf[trial.To.node] = len(s.batches)
		s.batches = append(s.batches, []Trial{trial})
		return true
	}
	clashes := func(other Trial) bool {
		sameHosts := other.From.node == trial.From.node && other.To.node == trial.To.node
		return !sameHosts || other.From == trial.From || other.To == trial.To
	}
	if !senderIsBusy || slices.ContainsFunc(s.batches[batch], clashes) {
		return false
	}
	s.batches[batch] = append(s.batches[batch], trial)
	return true
}
