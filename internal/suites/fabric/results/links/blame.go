package links

import (
	"slices"

	"ridgeline/internal/record"
)

// A Suspect is a host or port that a finding names, or the two ends of a path.
type Suspect struct {
	Kind string
	At   []record.Place
}

// Blame looks up what the findings say of a link, port or node.
type Blame struct {
	Suspects []Suspect
	// Nodes marks those with any part in a suspect.
	Nodes []bool
	// These hold an index of Suspects, plus one.
	ports []int
	paths map[[2]int32]int
	// ends are the ports of those paths.
	ends map[int32]bool
}

const pathKind = "path"

var kindsThatBlame = []string{"host", "device", pathKind, "congestion", "intermittent", "unresolved"}

// Blame passes over findings about anything that the fleet lacks.
func (f *Fleet) Blame(findings []record.Finding) *Blame {
	b := &Blame{Nodes: make([]bool, len(f.Nodes)), ports: make([]int, len(f.Ports)), paths: map[[2]int32]int{}, ends: map[int32]bool{}}
	nodeOf := map[string]int{}
	for i, node := range f.Nodes {
		nodeOf[node.Host] = i
	}
	portsAt := func(at record.Place) (ports []int32) {
		node, known := nodeOf[at.Host]
		if port, exact := f.portOf[at]; known && at.Device == "" {
			ports, b.Nodes[node] = f.Nodes[node].Ports, true
		} else if exact {
			ports, b.Nodes[node] = []int32{port}, true
		}
		return ports
	}
	for _, finding := range findings {
		if finding.Kind == pathKind && len(finding.At) == 2 {
			b.addPath(finding.At, portsAt(finding.At[0]), portsAt(finding.At[1]))
		} else if slices.Contains(kindsThatBlame, finding.Kind) {
			for i, at := range finding.At {
				b.addPlace(Suspect{finding.Kind, finding.At[i : i+1]}, portsAt(at))
			}
		}
	}
	return b
}

func (b *Blame) addPlace(s Suspect, ports []int32) {
	index := len(b.Suspects) + 1
	for _, port := range ports {
		if b.ports[port] == 0 {
			b.ports[port], b.Suspects = index, append(b.Suspects[:index-1], s)
		}
	}
}

func (b *Blame) addPath(ends []record.Place, these, those []int32) {
	index := len(b.Suspects) + 1
	for _, x := range these {
		for _, y := range those {
			b.paths[[2]int32{min(x, y), max(x, y)}], b.Suspects = index, append(b.Suspects[:index-1], Suspect{pathKind, ends})
			b.ends[x], b.ends[y] = true, true
		}
	}
}

// KindsAt are those of the findings that name a port, its host, or a path that ends at it.
func (b *Blame) KindsAt(port int32) (kinds []string) {
	if index := b.ports[port]; index > 0 {
		kinds = append(kinds, b.Suspects[index-1].Kind)
	}
	if b.ends[port] {
		kinds = append(kinds, pathKind)
	}
	return kinds
}

// Link returns the index of a suspect that the link passes through, or -1.
func (b *Blame) Link(l Link) int {
	if index := max(b.ports[l.From], b.ports[l.To]); index > 0 || len(b.paths) == 0 {
		return index - 1
	}
	return b.paths[[2]int32{min(l.From, l.To), max(l.From, l.To)}] - 1
}
