package links

import (
	"slices"

	"ridgeline/internal/record"
)

// Coverage is how much of the fabric a run measured. It counts only links that have a result.
type Coverage struct {
	UntestedNodes []string
	// UntestedPorts are those of nodes that were otherwise measured.
	UntestedPorts []record.Place
	// Ports is how many were measured. LeftOut ones are no part of Fleet.Ports.
	Ports, LeftOut int
	// Pairs is how many pairs of nodes were measured, of PossiblePairs.
	Pairs, PossiblePairs int
	// These count the pairs whose bandwidth was measured in each direction by itself, in one only, and only as a sum.
	EachWay, OneWay, Sums  int
	Rounds, Retests, Links int
	// AcrossRails is true if any link joins two different rails.
	AcrossRails bool
}

// Bits that say how a pair of nodes was measured. Forward is from the earlier node to the later.
const (
	measuredForward = 1 << iota
	measuredReverse
	measuredSummed
	// measuredOther is a latency, or a retest, which covers too few rails to count for the pair's directions.
	measuredOther
)

// Coverage counts what the run measured, retests included.
func (f *Fleet) Coverage() Coverage {
	c := Coverage{PossiblePairs: len(f.Nodes) * (len(f.Nodes) - 1) / 2}
	measured := make([]bool, len(f.Ports))
	pairs := map[[2]int32]uint8{}
	rounds := map[int]bool{}
	for _, step := range f.Steps {
		if step.Attempt > 0 {
			c.Retests += len(step.Links)
		} else if step.Round > 0 {
			rounds[step.Round] = true
		}
		var previous [2]int // a pair's rails are adjacent, so this saves most look-ups
		for _, l := range step.Links {
			if !l.Measured() {
				continue
			}
			from, to := &f.Ports[l.From], &f.Ports[l.To]
			measured[l.From] = true
			measured[l.To] = true
			c.Links++
			c.AcrossRails = c.AcrossRails || from.Rail != to.Rail
			if nodes := [2]int{from.Node, to.Node}; nodes != previous && from.Node != to.Node {
				pairs[unorderedPair(int32(from.Node), int32(to.Node))] |= step.directionBit(from.Node < to.Node)
				previous = nodes
			}
		}
	}
	c.Rounds = len(rounds)
	c.Pairs = len(pairs)
	for _, bits := range pairs {
		switch {
		case bits&measuredForward != 0 && bits&measuredReverse != 0:
			c.EachWay++
		case bits&measuredSummed != 0:
			c.Sums++
		case bits != measuredOther:
			c.OneWay++
		}
	}
	c.countPlaces(f, measured)
	return c
}

func (s Stage) directionBit(forward bool) uint8 {
	switch {
	case s.IsLatency(), s.Attempt > 0:
		return measuredOther
	case s.Bidirectional:
		return measuredSummed
	case forward:
		return measuredForward
	}
	return measuredReverse
}

// countPlaces counts the measured and left-out ports, and lists the untested nodes and ports.
func (c *Coverage) countPlaces(f *Fleet, measured []bool) {
	for _, node := range f.Nodes {
		if !slices.ContainsFunc(node.Ports, func(port int32) bool { return measured[port] }) {
			c.UntestedNodes = append(c.UntestedNodes, node.Host)
			continue
		}
		for _, port := range node.Ports {
			if measured[port] {
				c.Ports++
			} else {
				c.UntestedPorts = append(c.UntestedPorts, f.Ports[port].Place)
			}
		}
	}
	for _, node := range f.Run.Inventory() {
		for _, device := range node.Devices {
			if device.Facts[record.FactLeftOut] != "" {
				c.LeftOut++
			}
		}
	}
}
