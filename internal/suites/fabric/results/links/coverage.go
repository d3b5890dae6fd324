package links

import (
	"slices"

	"ridgeline/internal/record"
)

// Coverage counts only what has a figure.
type Coverage struct {
	// UntestedPorts are those of nodes that were otherwise measured.
	UntestedNodes []string
	UntestedPorts []record.Place
	// Ports is how many were measured. LeftOut ones are no part of Fleet.Ports.
	Ports, LeftOut int
	// Of the Pairs of nodes, some had their bandwidth measured in each direction by itself, some in one, and some only as a sum.
	Pairs, PossiblePairs   int
	EachWay, OneWay, Sums  int
	Rounds, Retests, Links int
	AcrossRails            bool
}

// How a pair of nodes was measured. Up is from the earlier node to the later.
const (
	up = 1 << iota
	down
	summed
	// otherwise is a latency, or a retest, which is of too few rails to speak for the pair's directions.
	otherwise
)

// Coverage includes the retests.
func (f *Fleet) Coverage() Coverage {
	c := Coverage{PossiblePairs: len(f.Nodes) * (len(f.Nodes) - 1) / 2}
	measured, pairs, rounds := make([]bool, len(f.Ports)), map[[2]int32]uint8{}, map[int]bool{}
	for _, step := range f.Steps {
		if step.Attempt > 0 {
			c.Retests += len(step.Links)
		} else if step.Round > 0 {
			rounds[step.Round] = true
		}
		var last [2]int
		for _, l := range step.Links {
			if !l.Measured() {
				continue
			}
			from, to := &f.Ports[l.From], &f.Ports[l.To]
			measured[l.From], measured[l.To], c.Links = true, true, c.Links+1
			c.AcrossRails = c.AcrossRails || from.Rail != to.Rail
			if ends := [2]int{from.Node, to.Node}; ends != last && from.Node != to.Node {
				pairs[[2]int32{int32(min(from.Node, to.Node)), int32(max(from.Node, to.Node))}] |= step.way(from.Node < to.Node)
				last = ends
			}
		}
	}
	c.Rounds, c.Pairs = len(rounds), len(pairs)
	for _, ways := range pairs {
		switch {
		case ways&up != 0 && ways&down != 0:
			c.EachWay++
		case ways&summed != 0:
			c.Sums++
		case ways != otherwise:
			c.OneWay++
		}
	}
	c.countPlaces(f, measured)
	return c
}

func (s Stage) way(upwards bool) uint8 {
	switch {
	case s.Latency(), s.Attempt > 0:
		return otherwise
	case s.Bidirectional:
		return summed
	case upwards:
		return up
	}
	return down
}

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
