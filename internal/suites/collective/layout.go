package collective

import (
	"ridgeline/internal/device"
	"ridgeline/internal/format/nccltests"
	"ridgeline/internal/partition"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/placement"
)

type rank = placement.Rank

// A layout is a roster, split into groups.
type layout struct {
	*placement.Layout
	groups [][]*rank
}

func (p Placement) layOut(sites []suite.Site) (*layout, error) {
	drawn, err := placement.Request{
		Kind: p.Kind, GPUs: p.GPUs, FirstGPU: p.FirstGPU, Ranks: p.Ranks, PerProcess: p.PerProcess, Transport: p.Transport, Interface: p.Interface,
	}.Place(sites)
	if err == nil && drawn.Kind == device.CUDA {
		err = drawn.CheckNCCL()
	}
	if err != nil {
		return nil, err
	}
	l := &layout{Layout: drawn}
	l.split(p.Split)
	return l, nil
}

func (l *layout) ranksPerProcess() int { return len(l.Processes[0].Ranks) }

func (l *layout) split(how string) {
	arithmetic, _ := nccltests.ParseSplit(how) // Resolve has been here
	l.splitBy(func(r *rank) int {
		if colour, byPlace := map[string]int{"": 0, ByNode: r.Node, ByRail: r.Rail}[how]; byPlace {
			return colour
		}
		return arithmetic.Colour(r.ID / l.ranksPerProcess())
	})
}

func (l *layout) splitBy(colour func(*rank) int) {
	l.groups = partition.By(l.Ranks, colour)
	for g, group := range l.groups {
		for i, r := range group {
			r.Group, r.GroupRank, r.GroupSize = g, i, len(group)
		}
	}
}

// fits refuses areas that a machine or a card cannot hold.
func (l *layout) fits(areaBytes int64, areas int) error {
	if short := l.Shortage(func(*rank) float64 { return float64(areas) * float64(areaBytes) }); short != nil {
		return suite.BadInputf("messages of %d bytes need %v; lower -e or the number of ranks", areaBytes, short)
	}
	return nil
}
