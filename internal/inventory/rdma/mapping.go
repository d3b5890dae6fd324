package rdma

import (
	"cmp"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
)

// A Mapping says what to test on a node. Every port is in Rails or LeftOut.
type Mapping struct {
	Rails    []Rail    `json:"rails,omitempty"` // by GPU, then by name
	LeftOut  []LeftOut `json:"left_out,omitempty"`
	Problems []Problem `json:"problems,omitempty"`
	// Idle lists the GPUs that have no rail and no problem: they share another GPU's port, or their port was not selected.
	Idle []GPU `json:"idle,omitempty"`
}

// A Rail is a port to test, and the GPU whose memory it uses. GPU is nil on a node with none.
type Rail struct {
	Port Port `json:"port"`
	GPU  *GPU `json:"gpu,omitempty"`
}

// LeftOut is a port that is not tested.
type LeftOut struct {
	Port Port   `json:"port"`
	Why  string `json:"why"`
}

// A Problem is a part that should be tested and cannot be.
type Problem struct {
	Device string `json:"device"` // the name of a port or a GPU
	Text   string `json:"text"`
	Remedy string `json:"remedy"`
}

// A mapper builds a Mapping.
type mapper struct {
	Mapping
	ports            []Port
	gpus             []GPU
	include, exclude []string
	// why has the reason for leaving a port out, and owner has the GPU that a port is paired with. Both are by port name.
	why   map[string]string
	owner map[string]*GPU
	// explained has the GPUs whose lack of a rail is already reported as a Problem.
	explained map[*GPU]bool
}

// Map pairs ports with GPUs by the PCIe tree, then by NUMA node, and only then looks at which ports are up.
// include and exclude hold names of ports, devices or interfaces. They select from the same pairs,
// so that a port has the same GPU when it is tested alone.
func Map(ports []Port, gpus []GPU, include, exclude []string) Mapping {
	m := &mapper{
		ports:     slices.SortedFunc(slices.Values(ports), byName),
		gpus:      slices.Clone(gpus),
		include:   include,
		exclude:   exclude,
		why:       map[string]string{},
		owner:     map[string]*GPU{},
		explained: map[*GPU]bool{},
	}
	candidates := m.candidates()
	if len(gpus) > 0 {
		m.pair(candidates)
	} else {
		m.reportAllDown(candidates)
	}
	m.checkIncluded()
	m.assignRails()
	m.reportBonds()
	return m.Mapping
}

// pair gives each active candidate its GPU, and reports the ports that are down and the GPUs that lack one.
func (m *mapper) pair(candidates []Port) {
	expected := expectedAffinity(m.gpus, candidates)
	groups := affinityGroups(m.gpus, candidates, expected, m.excluded)
	wantActive := expectedActivePorts(groups)
	wantCards, wantGbit := usualCardsAndRate(groups)
	for _, group := range groups {
		active := filterPorts(group.ports, Port.Active)
		// In a group with more cards than usual, a slower card is for storage. It must not replace a rail that is down.
		if len(partition.Keys(group.ports, Port.card)) > wantCards {
			active = m.leaveOut(active, "it is slower than the GPUs' own NICs", func(p Port) bool { return p.RateGbit < wantGbit })
		}
		for i, p := range active {
			m.owner[p.Name] = group.gpus[i*len(group.gpus)/len(active)]
		}
		if len(active) < wantActive && len(m.include) == 0 {
			m.reportInactive(group)
		}
	}
	for _, p := range filterPorts(candidates, Port.Active) {
		if m.owner[p.Name] == nil && m.why[p.Name] == "" {
			m.why[p.Name] = "it is the nearest port of no GPU"
		}
	}
	if len(m.include)+len(m.exclude) == 0 {
		m.reportUnserved(candidates, expected)
	}
}

// assignRails makes each port a rail or leaves it out, and lists the GPUs that remain.
func (m *mapper) assignRails() {
	for _, p := range m.ports {
		if why := m.reasonToLeave(p); why != "" {
			m.LeftOut = append(m.LeftOut, LeftOut{p, why})
		} else {
			m.Rails = append(m.Rails, Rail{p, m.owner[p.Name]})
		}
	}
	if len(m.gpus) == 0 {
		return
	}
	for i, rail := range m.Rails {
		if rail.GPU == nil {
			m.Rails[i].GPU = m.gpuFor(rail.Port)
		}
	}
	slices.SortStableFunc(m.Rails, func(a, b Rail) int { return human.CompareNatural(a.GPU.Name, b.GPU.Name) })
	for i, gpu := range m.gpus {
		if m.railCount(&m.gpus[i]) == 0 && !m.explained[&m.gpus[i]] {
			m.Idle = append(m.Idle, gpu)
		}
	}
}

// reasonToLeave returns why a port is not tested, or "" if it is.
func (m *mapper) reasonToLeave(p Port) string {
	switch {
	case m.excluded(p):
		return "it is named in --exclude-nic"
	case len(m.include) > 0 && !p.IsNamedIn(m.include):
		return "it is not named in --nic"
	case !p.Active():
		return "it is " + p.stateName()
	case len(m.include) > 0:
		return ""
	}
	return m.why[p.Name]
}

// gpuFor picks a GPU for a port that is tested only because it was named: the closest, then the one with fewest rails.
func (m *mapper) gpuFor(p Port) *GPU {
	best := &m.gpus[0]
	for i := range m.gpus {
		gpu := &m.gpus[i]
		closer := int(affinityOf(*gpu, p) - affinityOf(*best, p))
		lessBusy := m.railCount(best) - m.railCount(gpu)
		if cmp.Or(closer, lessBusy) > 0 {
			best = gpu
		}
	}
	return best
}

func (m *mapper) railCount(gpu *GPU) (n int) {
	for _, rail := range m.Rails {
		if rail.GPU == gpu {
			n++
		}
	}
	return n
}
