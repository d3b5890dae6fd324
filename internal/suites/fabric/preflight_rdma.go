package fabric

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ridgeline/internal/format/perftest"
	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/rdma"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/station"
)

const installRemedy = "Run `ridgeline fabric install`, or put a build of perftest on the PATH."

func (p *preflight) admitRDMA(m *member, s Site) {
	m.gpus = len(s.GPUs)
	for _, port := range s.Ports {
		m.ports = append(m.ports, port.Name)
	}
	if _, address := p.contact(s, nil); address.IsValid() {
		m.address = address.String()
	}
	p.checkPrograms(m, s)
	if len(s.Ports) == 0 {
		m.stop(record.CauseSetup, "", "there is no RDMA device", "Load the NIC's RDMA driver, and give a container /dev/infiniband. --engine tcp needs none.")
		return
	}
	memory := p.checkGPUSupport(m, s)
	p.checkMemlock(m, s)
	fit := len(m.notes) == 0
	p.checkWriteLatency(m, s, memory)

	// Nodes may name their ports differently, so --nic need not be all of one node's.
	include := either(slices.DeleteFunc(slices.Clone(p.Include), func(name string) bool { return !s.has(name) }), p.Include)
	mapping := rdma.Map(s.Ports, s.GPUs, include, p.Exclude)
	for _, problem := range mapping.Problems {
		m.stop(p.causeOf(s, problem), problem.Device, problem.Text, problem.Remedy)
	}
	var tested []rdma.Port
	for _, r := range mapping.Rails {
		tested, m.mapped = append(tested, r.Port), append(m.mapped, r.Port.Name)
	}
	for _, mapped := range mapping.Rails {
		r, facts := p.checkRail(m, s, mapped, memory)
		if r != nil && fit {
			r.ceiling = rdma.Ceiling(mapped.Port, tested)
			m.addRail(r, mapped.Port.Model, facts)
		} else {
			facts[record.FactLeftOut] = "it failed preflight"
			m.addPort(mapped.Port.Name, mapped.Port.Model, facts)
		}
	}
	for _, out := range mapping.LeftOut {
		facts := portFacts(out.Port)
		facts[record.FactLeftOut] = out.Why
		m.addPort(out.Port.Name, out.Port.Model, facts)
	}
	for _, gpu := range mapping.Idle {
		m.notes = append(m.notes, notTested(record.Place{Host: m.host, Device: gpu.Name}, "its port was tested from another GPU's memory, or was not selected"))
	}
	if len(mapping.Rails)+len(mapping.Problems) == 0 {
		m.stop(record.CauseSetup, "", "it has no RDMA port to test", "Bring a port up, or name one with --nic.")
	}
	if len(s.CPUs) < len(m.rails) {
		m.caution("there are fewer cores than rails, and each perftest spins on one", "Give the job a whole node, as with srun --exclusive --cpu-bind=none.")
	}
}

// causeOf blames the set-up for a port that waits for a subnet manager, where no node has an active port.
func (p *preflight) causeOf(s Site, problem rdma.Problem) string {
	waiting := slices.ContainsFunc(s.Ports, func(port rdma.Port) bool { return port.Name == problem.Device && port.Unconfigured() })
	if waiting && !slices.ContainsFunc(p.sites, Site.hasActivePort) {
		return record.CauseSetup
	}
	return record.CausePart
}

func (s Site) hasActivePort() bool { return slices.ContainsFunc(s.Ports, rdma.Port.Active) }

func (p *preflight) checkPrograms(m *member, s Site) {
	var absent []string
	for _, tool := range p.programs() {
		switch program := s.Programs[tool]; {
		case program.Path == "":
			absent = append(absent, tool)
		case program.Broken != "":
			m.stop(record.CauseSetup, "", fmt.Sprintf("%s cannot run: %s", program.Path, program.Broken), "Install the library that it needs, or set rocm_dir or LD_LIBRARY_PATH.")
		default:
			m.inventory.Facts = map[string]string{"perftest": program.Version}
		}
	}
	where := "on the PATH"
	if dir := p.tools().InstallDir; dir != "" {
		where = "in " + strings.TrimSuffix(dir, "/") + "/perftest/bin or " + where
	}
	if absent != nil {
		m.stop(record.CauseSetup, "", fmt.Sprintf("perftest is not installed: there is no %s %s", strings.Join(absent, ", "), where),
			installRemedy+" --engine tcp tests TCP alone.")
	}
}

// checkGPUSupport returns the kind of memory for every rail. With GPUs on the bus, it is never the host's.
func (p *preflight) checkGPUSupport(m *member, s Site) (memory perftest.Memory) {
	if len(s.GPUs) == 0 {
		return memory
	}
	memory.Kind, memory.Dmabuf = perftest.CUDA, true
	if s.GPUs[0].Vendor == inventory.AMD {
		memory.Kind = perftest.ROCm
	}
	if s.Unmanaged != "" {
		m.stop(record.CauseSetup, "", "its GPUs cannot be examined: "+s.Unmanaged, "Install the GPU's driver and tools, and give a container the GPUs.")
	}
	supported := true
	for _, program := range s.Programs {
		if program.Path != "" && program.Broken == "" {
			gpu, dmabuf := abilitiesFor(program, memory.Kind)
			supported, memory.Dmabuf = supported && gpu, memory.Dmabuf && dmabuf
		}
	}
	switch required := p.Config != nil && p.Config.RequireDmabuf; {
	case !supported:
		m.stop(record.CauseSetup, "", fmt.Sprintf("it has GPUs, and its perftest has no --use_%s", memory.Kind), installRemedy)
	case required && !memory.Dmabuf:
		m.stop(record.CauseSetup, "", fmt.Sprintf("require_dmabuf is on, and its perftest has no --use_%s_dmabuf", memory.Kind), "Run `ridgeline fabric install`, or turn require_dmabuf off.")
	case !required && s.PeerMemory:
		memory.Dmabuf = false // the kernel may lack it, and the other way is known to be there
	}
	return memory
}

func abilitiesFor(program station.Program, kind string) (gpu, dmabuf bool) {
	if kind == perftest.ROCm {
		return program.ROCm, program.ROCmDmabuf
	}
	return program.CUDA, program.CUDADmabuf
}

// checkWriteLatency costs an older perftest just the one test that it refuses to run from CUDA memory.
func (p *preflight) checkWriteLatency(m *member, s Site, memory perftest.Memory) {
	const tool, firstAble = "ib_write_lat", 6.28
	program := s.Programs[tool]
	if version, _ := strconv.ParseFloat(program.Version, 64); memory.Kind == perftest.CUDA && program.CUDA && (!program.WriteWithImm || version < firstAble) {
		m.refused = append(m.refused, tool)
		m.stop(record.CauseSetup, "", "ib_write_lat was not run: this perftest refuses CUDA memory for it", "Install perftest 26.01 or later, or take it out of ib_lat_test_list.")
	}
}

// checkMemlock counts what perftest registers: a buffer each way for each QP, and its queues.
func (p *preflight) checkMemlock(m *member, s Site) {
	const queues, remedy = 1 << 20, "Set memlock to unlimited in limits.conf, and LimitMEMLOCK=infinity for sshd or slurmd."
	points, _ := p.points(Perftest)
	var needed int64
	for _, point := range points {
		needed = max(needed, 2*point.Bytes*int64(max(point.QPs, 1))+queues)
	}
	if s.Memlock >= 0 && s.Memlock < needed {
		m.stop(record.CauseSetup, "", fmt.Sprintf("memlock is %d KiB, and the largest point needs about %d KiB", s.Memlock>>10, needed>>10), remedy)
	} else if s.Memlock >= 0 {
		m.caution("memlock is limited, which will do for these tests but not for training", remedy)
	}
}

// checkRail returns no rail if the port cannot be tested.
func (p *preflight) checkRail(m *member, s Site, mapped rdma.Rail, memory perftest.Memory) (*Rail, map[string]string) {
	port, facts, gidType := mapped.Port, portFacts(mapped.Port), ""
	r := &Rail{Place: record.Place{Device: port.Name}, port: port, memory: memory}
	r.port.GIDs, r.port.PCI = nil, nil // they would travel with every order
	if port.PCI != nil {
		if r.cpus = port.PCI.CPUs; port.PCI.Gbit() < min(port.PCI.Capable().Gbit(), port.RateGbit) {
			m.caution("a NIC's PCIe link is under what the card supports, and under its port's rate", "Check the slot's width and generation, the riser and the BIOS.")
		}
	}
	notes := len(m.notes)
	if gpu := mapped.GPU; gpu != nil {
		r.gpu, r.memory.Ordinal, r.cpus = gpu.Name, gpu.Ordinal, either(gpu.PCI.CPUs, r.cpus)
		facts[record.FactGPU], facts[record.FactGPUPCI] = gpu.Name, gpu.PCI.Address
		if memory.Kind == perftest.CUDA && s.Programs[p.programs()[0]].CUDABusID {
			r.memory.BusID = gpu.PCI.Address
		}
		if _, managed := s.Managed[gpu.PCI.Address]; s.Unmanaged == "" && (!managed || gpu.Ordinal < 0) {
			m.stop(record.CauseSetup, gpu.Name, fmt.Sprintf("%s at %s is on the PCI bus, and its driver does not list it", gpu.Name, gpu.PCI.Address),
				"Give the job or container every GPU. If it has them, look in the kernel log for why the driver lost this one.")
		}
	}
	if p.Config != nil {
		gidType = p.Config.GIDType
	}
	gid, err := port.ChooseGID(*p.GIDIndex, gidType)
	if r.gid = gid.Index; err != nil {
		m.stop(record.CauseSetup, port.Name, err.Error(), "Give its interface an address, or choose another gid_index; auto picks one for each port.")
	} else if gid.Index >= 0 {
		facts[record.FactGID], facts[record.FactAddress] = strconv.Itoa(gid.Index), gid.Address.String()
	}
	if len(m.notes) > notes {
		return nil, facts
	}
	return r, facts
}

func portFacts(port rdma.Port) map[string]string {
	facts := map[string]string{record.FactState: port.State, record.FactFirmware: port.Firmware, record.FactNetdev: port.Netdev}
	if port.RateGbit > 0 && !port.Software {
		facts[record.FactRate] = fmt.Sprintf("%g Gbit/s", port.RateGbit)
	}
	if port.MTU > 0 {
		facts[record.FactMTU] = strconv.Itoa(port.MTU)
	}
	if pci := cmp.Or(port.PCI, &rdma.PCI{NUMA: -1}); pci.Address != "" {
		if facts[record.FactPCI], facts[record.FactPCIe] = pci.Address, pci.Link(); pci.NUMA >= 0 {
			facts[record.FactNUMA] = strconv.Itoa(pci.NUMA)
		}
	}
	return facts
}
