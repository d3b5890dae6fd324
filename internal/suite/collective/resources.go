package collective

import (
	"fmt"
	"net"
	"slices"

	"ridgeline/internal/node"
	"ridgeline/internal/op"
	"ridgeline/internal/partition"
	"ridgeline/internal/suite"
)

// What a rank takes beside its areas: Go's runtime and the rings, or a context and NCCL's buffers.
const (
	cpuRankBytes = 48 << 20
	gpuRankBytes = 1536 << 20
)

// pin gives each CPU rank a core of its own within its site's binding, or none to any rank of a machine that has too few.
func (l *layout) pin() {
	for _, ranks := range partition.By(l.ranks, byMachine) {
		taken, crowded := map[int]bool{}, false
		for _, alike := range partition.By(ranks, func(r *rank) string { return fmt.Sprint(r.process.site.CPUs.IDs()) }) {
			free := slices.DeleteFunc(slices.Clone(alike[0].process.site.CPUs), func(cpu node.CPU) bool { return taken[cpu.ID] })
			if crowded = len(free) < len(alike); crowded {
				break
			}
			for i, id := range free.Spread(len(alike)).IDs() {
				alike[i].Device, taken[id] = id, true
			}
		}
		for i := 0; crowded && i < len(ranks); i++ {
			ranks[i].Device, ranks[i].process.crowded = -1, true
		}
	}
}

// fits refuses areas that a machine or a card cannot hold.
func (l *layout) fits(areaBytes int64, areas int) error {
	holder, overhead := byCard, int64(gpuRankBytes)
	if l.Kind == op.CPU {
		holder, overhead = byMachine, cpuRankBytes
	}
	for _, ranks := range partition.By(l.ranks, holder) {
		needed, room := float64(len(ranks))*float64(int64(areas)*areaBytes+overhead), ranks[0].device.MemoryBytes
		if l.Kind == op.CPU {
			room = ranks[0].device.FreeBytes
		}
		if needed > float64(room) && room > 0 {
			return suite.BadInputf("messages of %d bytes need %.3g GB on %v, which has %.3g GB; lower -e or the number of ranks",
				areaBytes, needed/1e9, ranks[0].at(), float64(room)/1e9)
		}
	}
	return nil
}

// transport names the links of some CPU ranks.
func (l *layout) transport(ranks []*rank) string {
	switch nodes := distinct(ranks, byNode); {
	case l.sharesMemory && nodes == 1:
		return SharedMemory
	case l.sharesMemory && nodes < len(ranks):
		return SharedMemory + "+" + TCP
	}
	return TCP
}

// listen is op.Enrolment's.
func (l *layout) listen(s *suite.Site) string {
	switch {
	case l.nodes == 1 && l.sharesMemory:
		return ""
	case l.nodes == 1:
		return "127.0.0.1"
	case l.Interface != "":
		return l.Interface
	}
	return s.Address
}

func (l *layout) checkRoutes() error {
	if l.Transport == SharedMemory && l.nodes > 1 {
		return suite.BadInputf("--transport shm cannot join %d nodes; without it, each node uses shared memory and the nodes use TCP", l.nodes)
	} else if l.Transport == SharedMemory && !l.sharesMemory {
		return &op.Absent{What: "--transport shm needs Linux"}
	}
	severalMachines := distinct(l.ranks, byMachine) > 1
	for _, p := range l.processes {
		if address := l.listen(p.site); l.nodes > 1 && (address == "" || severalMachines && net.ParseIP(address).IsLoopback()) {
			return suite.BadInputf("%s was not reached at an address that the other nodes can use; name a network with --interface", p.site.Host)
		}
	}
	return nil
}

func (l *layout) checkGPUs() error {
	first := l.processes[0].site
	for _, r := range l.ranks {
		if len(r.device.Warnings) > 0 {
			return &op.Absent{What: fmt.Sprintf("on %v, %s", r.at(), r.device.Warnings[0]), Remedy: "leave it out with --device"}
		} else if site := r.process.site; site.NCCL != first.NCCL {
			return fmt.Errorf("%s has %v, and %s has %v; every rank needs the same", site.Host, site.NCCL, first.Host, first.NCCL)
		}
	}
	return nil
}

// environment is what a worker needs before it starts.
func (l *layout) environment(p *process) (env []string) {
	if l.Kind == op.CPU {
		return []string{"GOMAXPROCS=2"} // the rank, and its pulse
	}
	// Only the log says which network NCCL chose. Through a named file it is not buffered.
	// Other subsystems would print during the timed calls.
	env = append(env, "NCCL_DEBUG=INFO", "NCCL_DEBUG_SUBSYS=INIT,BOOTSTRAP,ENV", "NCCL_DEBUG_FILE=/dev/stdout")
	if l.nodes == 1 {
		env = append(env, "NCCL_SOCKET_IFNAME==lo")
	} else if l.Interface != "" {
		env = append(env, "NCCL_SOCKET_IFNAME=="+l.Interface)
	}
	// NCCL refuses two ranks on one card, unless it takes them to be on different hosts.
	if l.sharesGPUs {
		env = append(env, fmt.Sprint("NCCL_HOSTID=ridgeline-", p.ranks[0].Rank), "NCCL_IB_DISABLE=1")
	}
	return env
}
