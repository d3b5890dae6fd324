package collective

import (
	"fmt"

	"ridgeline/internal/device"
	"ridgeline/internal/format/nccltests"
	"ridgeline/internal/partition"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/placement"
)

type rank = placement.Rank

// A layout is the placed ranks, split into groups that each have a communicator.
type layout struct {
	*placement.Layout
	groups [][]*rank
}

// layOut places the ranks on the sites, checks that their NCCL can do what is asked, and splits them into groups.
func (p Placement) layOut(sites []suite.Site) (*layout, error) {
	placed, err := placement.Request{
		Kind:       p.Kind,
		GPUs:       p.GPUs,
		FirstGPU:   p.FirstGPU,
		Ranks:      p.Ranks,
		PerProcess: p.PerProcess,
		Transport:  p.Transport,
		Interface:  p.Interface,
	}.Place(sites)
	if err == nil && placed.Class == device.ClassGPU {
		err = placed.CheckNCCL()
	}
	if err != nil {
		return nil, err
	}
	// CheckNCCL has found that every site has the same version.
	have := placed.Processes[0].Site.NCCL
	if needed := p.Registration.OldestNCCL(); have < needed {
		return nil, &device.UnavailableError{What: fmt.Sprintf("-R %d needs %v or later, and this is %v", p.Registration, needed, have)}
	}
	l := &layout{Layout: placed}
	l.split(p.Split)
	return l, nil
}

func (l *layout) ranksPerProcess() int { return len(l.Processes[0].Ranks) }

// split divides the ranks as --split says. "" leaves them in one group.
func (l *layout) split(how string) {
	switch how {
	case "":
		l.splitBy(func(*rank) int { return 0 })
	case ByNode:
		l.splitBy(placement.ByNode)
	case ByRail:
		l.splitBy(func(r *rank) int { return r.Rail })
	default:
		arithmetic, _ := nccltests.ParseSplit(how) // Resolve has checked it
		l.splitBy(func(r *rank) int { return arithmetic.Colour(r.ID / l.ranksPerProcess()) })
	}
}

// splitBy makes a group of the ranks of each colour, as MPI_Comm_split does.
func (l *layout) splitBy(colour func(*rank) int) {
	l.groups = partition.By(l.Ranks, colour)
	for g, group := range l.groups {
		for i, r := range group {
			r.Group = g
			r.GroupRank = i
			r.GroupSize = len(group)
		}
	}
}

// checkMemory returns a suite.BadInput unless every rank has room for that many buffers of bufferBytes.
func (l *layout) checkMemory(bufferBytes int64, buffers int) error {
	if short := l.Shortage(func(*rank) float64 { return float64(buffers) * float64(bufferBytes) }); short != nil {
		return suite.BadInputf("messages of %d bytes need %v; lower -e or the number of ranks", bufferBytes, short)
	}
	return nil
}
