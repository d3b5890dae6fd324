package placement

import (
	"fmt"
	"net"
	"slices"

	"ridgeline/internal/device"
	"ridgeline/internal/inventory"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// What a process takes on a device beside its buffers: Go's runtime and the rings, or a context and NCCL's buffers.
const (
	cpuProcessBytes = 48 << 20
	gpuProcessBytes = 1536 << 20
)

// pin gives each CPU rank a core of its own within its site's binding, or none to any rank of a machine that has too few.
func (l *Layout) pin() {
	for _, ranks := range partition.By(l.Ranks, byMachine) {
		taken, crowded := map[int]bool{}, false
		for _, alike := range partition.By(ranks, func(r *Rank) string { return fmt.Sprint(r.Process.Site.CPUs.IDs()) }) {
			free := slices.DeleteFunc(slices.Clone(alike[0].Process.Site.CPUs), func(cpu inventory.CPU) bool { return taken[cpu.ID] })
			if crowded = len(free) < len(alike); crowded {
				break
			}
			for i, id := range free.Spread(len(alike)).IDs() {
				alike[i].Device, taken[id] = id, true
			}
		}
		for i := 0; crowded && i < len(ranks); i++ {
			ranks[i].Device, ranks[i].Process.Crowded = -1, true
		}
	}
}

// A Shortage is a machine or a card that cannot hold its ranks.
type Shortage struct {
	At           record.Place
	Needed, Room float64
}

func (s *Shortage) String() string {
	return fmt.Sprintf("%.3g GB on %v, which has %.3g GB", s.Needed/1e9, s.At, s.Room/1e9)
}

// Shortage is nil if every rank can have so many bytes.
func (l *Layout) Shortage(bytes func(*Rank) float64) *Shortage {
	holder, overhead := ByCard, float64(gpuProcessBytes)
	if l.Kind == device.CPU {
		holder, overhead = byMachine, cpuProcessBytes
	}
	for _, ranks := range partition.By(l.Ranks, holder) {
		needed, room := overhead*float64(Distinct(ranks, func(r *Rank) *Process { return r.Process })), ranks[0].Info.MemoryBytes
		if l.Kind == device.CPU {
			room = ranks[0].Info.FreeBytes
		}
		for _, r := range ranks {
			needed += bytes(r)
		}
		if needed > float64(room) && room > 0 {
			return &Shortage{ranks[0].At(), needed, float64(room)}
		}
	}
	return nil
}

// Transport names the links of some CPU ranks.
func (l *Layout) Transport(ranks []*Rank) string {
	switch nodes := Distinct(ranks, ByNode); {
	case l.SharesMemory && nodes == 1:
		return SharedMemory
	case l.SharesMemory && nodes < len(ranks):
		return SharedMemory + "+" + TCP
	}
	return TCP
}

// listen is device.Enrolment's.
func (l *Layout) listen(s *suite.Site) string {
	switch {
	case l.Nodes == 1 && l.SharesMemory:
		return ""
	case l.Hosts == 1:
		return "127.0.0.1"
	case l.request.Interface != "":
		return l.request.Interface
	}
	return s.Address
}

func (l *Layout) checkRoutes() error {
	if l.request.Transport == SharedMemory && l.Nodes > 1 {
		return suite.BadInputf("--transport shm cannot join %d nodes; without it, each node uses shared memory and the nodes use TCP", l.Nodes)
	} else if l.request.Transport == SharedMemory && !l.SharesMemory {
		return &device.UnavailableError{What: "--transport shm needs Linux"}
	}
	severalMachines := Distinct(l.Ranks, byMachine) > 1
	for _, p := range l.Processes {
		if address := l.listen(p.Site); l.Hosts > 1 && (address == "" || severalMachines && net.ParseIP(address).IsLoopback()) {
			return suite.BadInputf("%s was not reached at an address that the other nodes can use; name a network with --interface", p.Site.Host)
		}
	}
	return nil
}

func (l *Layout) checkGPUs() error {
	for _, r := range l.Ranks {
		if len(r.Info.Warnings) > 0 {
			return fmt.Errorf("on %v, %s; leave it out with --device", r.At(), r.Info.Warnings[0])
		}
	}
	return nil
}

// CheckNCCL says why NCCL cannot join GPU ranks.
func (l *Layout) CheckNCCL() error {
	first := l.Processes[0].Site
	for _, p := range l.Processes {
		if site := p.Site; site.NoNCCL != nil {
			return fmt.Errorf("on %s, %w", site.Host, site.NoNCCL)
		} else if site.NCCL != first.NCCL {
			return fmt.Errorf("%s has %v, and %s has %v; every rank needs the same", site.Host, site.NCCL, first.Host, first.NCCL)
		}
	}
	return nil
}
