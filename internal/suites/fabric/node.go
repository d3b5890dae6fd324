package fabric

import (
	"slices"
	"strconv"

	"ridgeline/internal/format/perftest"
	"ridgeline/internal/inventory/rdma"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/ibv"
	"ridgeline/internal/suites/fabric/verbs"
)

// A node is a host after preflight. Its rails are the ports that will be tested, and with none it takes no part.
type node struct {
	host string
	// index is its place in the user's list of hosts. position is its place once that list is sorted by switch.
	index, position int
	// address is where its perftest servers are dialled.
	address string
	rails   []*Rail
	// ports has the names of all its RDMA ports, and mapped those that were selected for testing, even if preflight then failed them.
	ports, mapped []string
	gpus          int
	// unsupportedTests are the tests that its perftest cannot run, and unsupportedPoints the sizes of tests that its ports cannot.
	unsupportedTests  []string
	unsupportedPoints []testAtSize
	// lost is set once it is known to be unreachable.
	lost bool

	inventory record.Node
	notes     []record.Record
}

// A testAtSize is all of a point that decides whether a port can run it.
type testAtSize struct {
	test  string
	bytes int64
}

// A Rail is one tested port of a node, with the GPU nearest to it. It meets the same rail of other nodes.
type Rail struct {
	record.Place
	node *node
	// number is its index among the node's rails, and its offset in the range of TCP ports. ceiling is the most Gbit/s that its port
	// and PCIe link allow, or 0 if that is unknown.
	number  int
	ceiling float64
	// gpuCeiling is the most Gbit/s that its GPU's PCIe link allows, or 0.
	gpuCeiling float64

	// The settings of an RDMA rail: its port, its GID index, and the GPU and the CPUs that perftest uses with it.
	port   rdma.Port
	gid    int
	gpu    string
	memory perftest.Memory
	cpus   []int
	class  ibv.Class

	// The further settings of the verbs engine. noDataCheck, if set, says why that engine cannot verify data on this rail after
	// perftest has run.
	capabilities ibv.Capabilities
	gpuAddress   string
	layout       verbs.Layout
	noDataCheck  *verbs.Fault
	// lockableBytes is its share of the node's limit on locked memory.
	lockableBytes int

	// address is the IP address of a rail that is tested over TCP.
	address string
}

func (n *node) usable() bool { return len(n.rails) > 0 && !n.lost }

func (n *node) canRun(p Point) bool {
	return !n.lost && !slices.Contains(n.unsupportedTests, p.Test) && !slices.Contains(n.unsupportedPoints, testAtSize{p.Test, p.Bytes})
}

func (n *node) hasSoftwareRail() bool { return len(n.rails) > 0 && n.rails[0].port.Software }

// addRail adds a port that will be tested, and lists it in the inventory.
func (n *node) addRail(r *Rail, model string, facts map[string]string) {
	r.Host = n.host
	r.node = n
	r.number = len(n.rails)
	facts[record.FactRail] = strconv.Itoa(r.number)
	n.rails = append(n.rails, r)
	n.addPort(r.Device, model, facts)
}

// addPort lists a port in the inventory, without the facts that are empty.
func (n *node) addPort(name, model string, facts map[string]string) {
	for fact, value := range facts {
		if value == "" {
			delete(facts, fact)
		}
	}
	n.inventory.Devices = append(n.inventory.Devices, record.Device{Name: name, Class: record.ClassPort, Model: model, Facts: facts})
}

// addProblem notes something that keeps a device, or for "" the whole node, from being tested.
func (n *node) addProblem(cause, device, problem, remedy string) {
	note := newNote(record.Preflight, record.Place{Host: n.host, Device: device}, record.Error, problem, remedy)
	note.Details[record.DetailCause] = cause
	n.notes = append(n.notes, note)
}

// addWarning adds a warning to the node's inventory, once.
func (n *node) addWarning(text, remedy string) {
	warning := record.Warning{Text: text, Remedy: remedy}
	if !slices.Contains(n.inventory.Warnings, warning) {
		n.inventory.Warnings = append(n.inventory.Warnings, warning)
	}
}

func (n *node) rail(name string) *Rail {
	for _, r := range n.rails {
		if r.Device == name {
			return r
		}
	}
	return nil
}

// matchingRail returns the rail of this node that is tested with another node's rail, or nil. Virtual functions match by their card,
// rails with GPUs by the GPU's number, and others by name. Rails match by number only between nodes that name their ports differently,
// so that a missing port does not shift the others.
func (n *node) matchingRail(theirs *Rail) *Rail {
	if theirs.port.Physical != "" {
		if onCard := n.railOnSameCard(theirs); onCard != nil {
			return onCard
		}
	}
	same := n.rail(theirs.Device)
	if theirs.gpu != "" && n.gpus == theirs.node.gpus && (same == nil || same.gpu != theirs.gpu) {
		mine := n.railsOf(theirs.gpu)
		siblings := theirs.node.railsOf(theirs.gpu)
		if len(mine) != len(siblings) {
			return nil
		}
		return mine[slices.Index(siblings, theirs)]
	}
	if same == nil && len(n.rails) == len(theirs.node.rails) && !slices.Contains(n.ports, theirs.Device) {
		return n.rails[theirs.number]
	}
	return same
}

func (n *node) railsOf(gpu string) []*Rail {
	return slices.DeleteFunc(slices.Clone(n.rails), func(r *Rail) bool { return r.gpu != gpu })
}

// railPairs returns the matching rails of two nodes. No port is in two pairs.
func railPairs(a, b *node) (pairs [][2]*Rail) {
	for _, mine := range a.rails {
		if theirs := b.matchingRail(mine); theirs != nil && !slices.ContainsFunc(pairs, func(p [2]*Rail) bool { return p[1] == theirs }) {
			pairs = append(pairs, [2]*Rail{mine, theirs})
		}
	}
	return pairs
}
