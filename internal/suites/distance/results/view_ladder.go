package results

import (
	"slices"

	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/results/links"
	"ridgeline/internal/view"
	"ridgeline/internal/view/chart"
)

// A ladder is every distance that one run measured, whichever suite did.
type ladder struct {
	// suffix names the run, where there are several.
	suffix string
	kin    []kin
	rungs  []*rung
}

// A rung is one distance. A figure that is missing is zero.
type rung struct {
	// memory is the kind of host memory, on a link to the host.
	name, memory string
	// kin indexes the ladder's, or is betweenNodes.
	kin int
	// Bandwidth is in bytes a second, one way. Alone is one thread's, where that is another figure.
	seconds, bandwidth chart.Span
	alone              float64
	// from is the rung that the step to this one starts at, and back the same link the other way. Either may be nil.
	from, back *rung
	labels     []string
	unsettled  bool
	// basis says what the figures are, and among what they are the medians of.
	basis, among string
	// slowest is the device with the least bandwidth, where there are several.
	slowest string
}

const betweenNodes = -1

func (r *rung) whole() bool { return r != nil && r.seconds.Median > 0 && r.bandwidth.Median > 0 }

func ladders(in view.Input) (all []ladder) {
	for _, run := range in.Runs {
		if l := ladderOf(in, run); len(l.kin) > 0 {
			all = append(all, l)
		}
	}
	return all
}

func ladderOf(in view.Input, run record.Run) ladder {
	l := ladder{suffix: in.RunSuffix(run), kin: kinOf(run)}
	if len(l.kin) == 0 {
		return l
	}
	// What lies outside a node is reached from the commonest CPU, or GPU.
	starts := map[string]foothold{}
	for i, k := range l.kin {
		if end := l.climb(i); starts[k.side()].memory == nil {
			starts[k.side()] = end
		}
	}
	l.addCollectives(run, starts)
	l.addFabric(run, links.Read(run), starts)
	return l
}

// A foothold is where a device's own rungs end: its main memory, and the farthest that its peers in the node are.
type foothold struct{ memory, peers *rung }

// add returns the rung that the next step starts at, which is the one before if this one lacks a figure.
func (l *ladder) add(r, from *rung) *rung {
	if r.seconds.Median > 0 || r.bandwidth.Median > 0 {
		l.rungs = append(l.rungs, r)
	}
	if !r.whole() {
		return from
	}
	r.from = from
	return r
}

// climb adds a kin's rungs. Those inside a device follow each other, and each link starts from its memory.
func (l *ladder) climb(index int) (end foothold) {
	k := l.kin[index]
	for _, level := range []string{record.SharedMemory, record.L1, record.L2, record.L3, record.DRAM} {
		for _, r := range k.rungs(index, level) {
			end.memory = l.add(r, end.memory)
		}
	}
	end.peers = end.memory
	for _, r := range append(k.rungs(index, record.RemoteDRAM), k.rungs(index, record.DeviceToDevice)...) {
		end.peers = l.add(r, end.peers)
	}
	out, back := k.rungs(index, record.HostToDevice), k.rungs(index, record.DeviceToHost)
	for _, way := range [][]*rung{out, back} {
		from := end.memory
		for _, r := range way {
			from = l.add(r, from)
		}
	}
	for _, r := range view.Filter(out, (*rung).whole) {
		if i := slices.IndexFunc(back, func(b *rung) bool { return b.whole() && b.memory == r.memory && slices.Equal(b.labels, r.labels) }); i >= 0 {
			r.back = back[i]
		}
	}
	return end
}

// dearer is how many times the step multiplies the wait, and the time that a byte takes.
func (r *rung) dearer() (latency, perByte float64) {
	return r.seconds.Median / r.from.seconds.Median, r.from.bandwidth.Median / r.bandwidth.Median
}
