package fabric

import (
	"slices"
	"strconv"

	"ridgeline/internal/format/perftest"
	"ridgeline/internal/inventory/rdma"
	"ridgeline/internal/record"
)

// A member is a node as the suite tests it. One with no rails takes no part.
type member struct {
	host string
	// place is its index in the list of hosts.
	place int
	// address is where its perftest servers are dialled.
	address string
	rails   []*Rail
	// ports are the names of all its RDMA ports, and mapped those that are meant to be tested.
	ports, mapped []string
	gpus          int
	// refused are tests that its perftest cannot run.
	refused []string
	// lost is set once it is known to be unreachable.
	lost bool

	inventory record.Node
	notes     []record.Record
}

// A Rail is one tested port of a node.
type Rail struct {
	record.Place
	of *member
	// number is its place among the node's rails, and in the range of TCP ports.
	number  int
	ceiling float64

	port   rdma.Port
	gid    int
	gpu    string
	memory perftest.Memory
	cpus   []int

	// address is a TCP rail's.
	address string
}

func (m *member) usable() bool { return len(m.rails) > 0 && !m.lost }

func (m *member) hasSoftwareRail() bool { return len(m.rails) > 0 && m.rails[0].port.Software }

func (m *member) addRail(r *Rail, model string, facts map[string]string) {
	r.Host, r.of, r.number = m.host, m, len(m.rails)
	facts[record.FactRail], m.rails = strconv.Itoa(r.number), append(m.rails, r)
	m.addPort(r.Device, model, facts)
}

func (m *member) addPort(name, model string, facts map[string]string) {
	for fact, value := range facts {
		if value == "" {
			delete(facts, fact)
		}
	}
	m.inventory.Devices = append(m.inventory.Devices, record.Device{Name: name, Model: model, Facts: facts})
}

// stop notes something that keeps a device, or for "" the node, from being tested.
func (m *member) stop(cause, device, problem, remedy string) {
	note := newNote(record.Preflight, record.Place{Host: m.host, Device: device}, record.Error, problem, remedy)
	note.Details[record.DetailCause] = cause
	m.notes = append(m.notes, note)
}

func (m *member) caution(text, remedy string) {
	if caution := (record.Warning{Text: text, Remedy: remedy}); !slices.Contains(m.inventory.Warnings, caution) {
		m.inventory.Warnings = append(m.inventory.Warnings, caution)
	}
}

func (m *member) rail(name string) *Rail {
	for _, r := range m.rails {
		if r.Device == name {
			return r
		}
	}
	return nil
}

// opposite is the rail of this node that another's is tested with, or nil: GPU i with GPU i, and otherwise by name.
// Position counts only between nodes that name their ports differently, so that a missing port shifts no other.
func (m *member) opposite(theirs *Rail) *Rail {
	same := m.rail(theirs.Device)
	if theirs.gpu != "" && m.gpus == theirs.of.gpus && (same == nil || same.gpu != theirs.gpu) {
		mine, siblings := m.railsOf(theirs.gpu), theirs.of.railsOf(theirs.gpu)
		if len(mine) != len(siblings) {
			return nil
		}
		return mine[slices.Index(siblings, theirs)]
	}
	if same == nil && len(m.rails) == len(theirs.of.rails) && !slices.Contains(m.ports, theirs.Device) {
		return m.rails[theirs.number]
	}
	return same
}

func (m *member) railsOf(gpu string) []*Rail {
	return slices.DeleteFunc(slices.Clone(m.rails), func(r *Rail) bool { return r.gpu != gpu })
}

// railPairs uses no port twice.
func railPairs(a, b *member) (pairs [][2]*Rail) {
	for _, mine := range a.rails {
		if theirs := b.opposite(mine); theirs != nil && !slices.ContainsFunc(pairs, func(p [2]*Rail) bool { return p[1] == theirs }) {
			pairs = append(pairs, [2]*Rail{mine, theirs})
		}
	}
	return pairs
}
