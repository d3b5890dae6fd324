package fabric

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ridgeline/internal/format/perftest"
	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/rdma"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/endpoint"
	"ridgeline/internal/suites/fabric/verbs"
)

// This file has the checks that a node goes through before any RDMA test. A rail is one tested port of a node, which meets the same
// port of other nodes. A point is one test at one message size and QP count. A problem is the set-up's if the user can fix it in
// software, and otherwise a part's, which fails the run.

const installRemedy = "Run `ridgeline fabric install`, or put a build of perftest on the PATH."

// checkRDMANode checks a node's software, GPUs and limits, and makes a rail of each port that can be tested. A problem of the
// whole node leaves it no rail.
func (p *preflight) checkRDMANode(n *node, s HostInfo) {
	n.gpus = len(s.GPUs)
	for _, port := range s.Ports {
		n.ports = append(n.ports, port.Name)
	}
	if _, address := p.contactAddress(s, nil); address.IsValid() {
		n.address = address.String()
	}
	memory := p.checkSoftware(n, s)
	if len(s.Ports) == 0 {
		n.addNoPortProblem(s)
		return
	}
	if len(s.GPUs) > 0 && s.Unmanaged != "" {
		n.addProblem(record.CauseSetup, "", "its GPUs cannot be examined: "+s.Unmanaged,
			"Install the GPU's driver and tools, and give a container the GPUs.")
	}
	// Nodes may name their ports differently, so --nic need not be all of one node's.
	include := orDefault(slices.DeleteFunc(slices.Clone(p.Include), func(name string) bool { return !s.has(name) }), p.Include)
	mapping := s.mapGranted(include, p.Exclude)
	layout := p.layoutFor(s, len(mapping.Rails))
	p.checkMemlock(n, s, layout, len(mapping.Rails))
	nodePassed := len(n.notes) == 0
	if p.Engine == Perftest {
		p.checkWriteLatency(n, s, memory)
	}

	for _, problem := range mapping.Problems {
		n.addProblem(p.causeOf(s, problem), problem.Device, problem.Text, problem.Remedy)
	}
	var tested []rdma.Port
	for _, r := range mapping.Rails {
		tested = append(tested, r.Port)
		n.mapped = append(n.mapped, r.Port.Name)
	}
	for _, mapped := range mapping.Rails {
		r, facts := p.checkRail(n, s, mapped, memory)
		if r != nil && nodePassed {
			r.ceiling = rdma.Ceiling(mapped.Port, tested)
			if mapped.GPU != nil {
				sharing := partition.Filter(mapping.Rails, func(other rdma.Rail) bool { return other.GPU == mapped.GPU })
				r.gpuCeiling = mapped.GPU.Ceiling(len(sharing))
			}
			r.layout = layout
			r.lockableBytes = s.lockableBytes(len(mapping.Rails))
			n.addRail(r, mapped.Port.Model, facts)
		} else {
			facts[record.FactLeftOut] = "it failed preflight"
			n.addPort(mapped.Port.Name, mapped.Port.Model, facts)
		}
	}
	p.checkPointLimits(n)
	for _, out := range mapping.LeftOut {
		facts := portFacts(out.Port)
		facts[record.FactLeftOut] = out.Why
		n.addPort(out.Port.Name, out.Port.Model, facts)
	}
	for _, gpu := range mapping.Idle {
		n.notes = append(n.notes,
			notTested(record.Place{Host: n.host, Device: gpu.Name}, "its port was tested from another GPU's memory, or was not selected"))
	}
	if len(mapping.Rails)+len(mapping.Problems) == 0 {
		n.addProblem(record.CauseSetup, "", "it has no RDMA port to test", "Bring a port up, or name one with --nic.")
	}
	if len(s.CPUs) < len(n.rails) {
		n.addWarning("there are fewer cores than rails, and each rail's test spins on one",
			"Give the job's step a whole node, as `ridgeline init sbatch` does.")
	}
}

// causeOf says whether a port's problem is the part's or the set-up's. It is the set-up's if the job was not granted the port, or if
// the port waits for a subnet manager while no node has an active port.
func (p *preflight) causeOf(s HostInfo, problem rdma.Problem) string {
	waiting := slices.ContainsFunc(s.Ports, func(port rdma.Port) bool { return port.Name == problem.Device && port.Unconfigured() })
	if waiting && !slices.ContainsFunc(p.infos, HostInfo.hasActivePort) || s.withholds(problem.Device) {
		return record.CauseSetup
	}
	return record.CausePart
}

func (s HostInfo) hasActivePort() bool { return s.ActivePorts() > 0 }

// checkSoftware checks that the engine can run on a node, and returns the kind of memory that its tests use.
func (p *preflight) checkSoftware(n *node, s HostInfo) perftest.Memory {
	if p.Engine == Verbs {
		return p.checkVerbs(n, s)
	}
	p.checkPrograms(n, s)
	return p.checkGPUSupport(n, s)
}

// checkPrograms notes each perftest program that the tests need and that is missing or cannot run.
func (p *preflight) checkPrograms(n *node, s HostInfo) {
	var absent []string
	for _, tool := range p.programs() {
		switch program := s.Programs[tool]; {
		case program.Path == "":
			absent = append(absent, tool)
		case program.Broken != "":
			n.addProblem(record.CauseSetup, "", fmt.Sprintf("%s cannot run: %s", program.Path, program.Broken),
				"Install the library that it needs, or set rocm_dir or LD_LIBRARY_PATH.")
		default:
			n.inventory.Facts["perftest"] = program.Version
		}
	}
	where := "on the PATH"
	if dir := p.tools().InstallDir; dir != "" {
		where = "in " + strings.TrimSuffix(dir, "/") + "/perftest/bin or " + where
	}
	if absent != nil {
		n.addProblem(record.CauseSetup, "", fmt.Sprintf("perftest is not installed: there is no %s %s", strings.Join(absent, ", "), where),
			installRemedy+" --engine tcp tests TCP alone.")
	}
}

// checkGPUSupport checks that perftest can use the node's GPUs, and returns the kind of memory that its tests use. A node with GPUs
// never falls back to host memory.
func (p *preflight) checkGPUSupport(n *node, s HostInfo) (memory perftest.Memory) {
	if len(s.GPUs) == 0 || len(s.Ports) == 0 {
		return memory
	}
	memory.Kind = perftest.CUDA
	memory.Dmabuf = true
	if s.GPUs[0].Vendor == inventory.AMD {
		memory.Kind = perftest.ROCm
	}
	supported := true
	dataDirect := true
	for _, program := range s.Programs {
		if program.Path != "" && program.Broken == "" {
			gpu, dmabuf := abilitiesFor(program, memory.Kind)
			supported = supported && gpu
			memory.Dmabuf = memory.Dmabuf && dmabuf
			dataDirect = dataDirect && dmabuf && program.DataDirect
		}
	}
	switch required := p.requiresDmabuf(); {
	case !supported:
		n.addProblem(record.CauseSetup, "", fmt.Sprintf("it has GPUs, and its perftest has no --use_%s", memory.Kind), installRemedy)
	case required && !memory.Dmabuf:
		n.addProblem(record.CauseSetup, "", fmt.Sprintf("require_dmabuf is on, and its perftest has no --use_%s_dmabuf", memory.Kind),
			"Run `ridgeline fabric install`, or turn require_dmabuf off.")
	case memory.Kind == perftest.CUDA && s.HasDataDirect() && !dataDirect:
		n.addProblem(record.CauseSetup, "", "its NICs reach the GPUs by Data Direct, and its perftest has no --use_data_direct",
			"Build perftest 25.01 or later against rdma-core 54 or later, or give --engine verbs.")
	case !required && s.PeerMemory:
		memory.Dmabuf = false // the kernel may lack dmabuf, and the peer memory module is known to be loaded
	}
	return memory
}

func abilitiesFor(program endpoint.Program, kind string) (gpu, dmabuf bool) {
	if kind == perftest.ROCm {
		return program.ROCm, program.ROCmDmabuf
	}
	return program.CUDA, program.CUDADmabuf
}

// checkWriteLatency leaves out ib_write_lat where perftest is too old to run it from CUDA memory. The other tests still run.
func (p *preflight) checkWriteLatency(n *node, s HostInfo, memory perftest.Memory) {
	const tool = "ib_write_lat"
	const minVersion = 6.28
	program := s.Programs[tool]
	version, _ := strconv.ParseFloat(program.Version, 64) // an unknown version counts as too old
	tooOld := !program.WriteWithImm || version < minVersion
	if memory.Kind == perftest.CUDA && program.CUDA && tooOld {
		n.unsupportedTests = append(n.unsupportedTests, tool)
		n.addProblem(record.CauseSetup, "", "ib_write_lat was not run: this perftest refuses CUDA memory for it",
			"Install perftest 26.01 or later, or take it out of ib_lat_test_list.")
	}
}

// checkMemlock compares the limit on locked memory with what one process registers. The verbs engine has one process for all the
// rails. perftest has one for each rail, with two buffers for each QP, and its queues.
func (p *preflight) checkMemlock(n *node, s HostInfo, layout verbs.Layout, rails int) {
	const queues = 1 << 20
	const remedy = verbs.MemlockRemedy
	needed := int64(rails * layout.LockedBytes())
	if p.Engine == Perftest {
		needed = 0
		points, _ := p.points(Perftest)
		for _, point := range points {
			needed = max(needed, 2*point.Bytes*int64(max(point.QPs, 1))+queues)
		}
	}
	if s.Memlock >= 0 && s.Memlock < needed {
		n.addProblem(record.CauseSetup, "",
			fmt.Sprintf("memlock is %d KiB, and the largest point needs about %d KiB", s.Memlock>>10, needed>>10), remedy)
	} else if s.Memlock >= 0 {
		n.addWarning("memlock is limited, which will do for these tests but not for training", remedy)
	}
}

// checkRail checks a port's PCIe link, GPU and GID. It returns the port's facts, and its rail unless it cannot be tested.
func (p *preflight) checkRail(n *node, s HostInfo, mapped rdma.Rail, memory perftest.Memory) (*Rail, map[string]string) {
	port := mapped.Port
	facts := portFacts(mapped.Port)
	gidType := ""
	r := &Rail{Place: record.Place{Device: port.Name}, port: port, memory: memory}
	r.port.GIDs, r.port.PCI = nil, nil // they would travel with every request
	if port.PCI != nil {
		r.cpus = port.PCI.CPUs
		// A virtual function has no link of its own, and reports a width of 0.
		if port.PCI.Gbit() > 0 && port.PCI.Gbit() < min(port.PCI.Capable().Gbit(), port.RateGbit) {
			n.addWarning("a NIC's PCIe link is under what the card supports, and under its port's rate",
				"Check the slot's width and generation, the riser and the BIOS.")
		}
	}
	if port.HasSmallPackets() {
		text := fmt.Sprintf("a RoCE port's MTU of %d allows packets of only %d bytes, which costs bandwidth", port.MTU, port.RoCEPayload())
		n.addWarning(text, "Set an MTU of at least 4200 on every node and switch port.")
	}
	if len(port.Members) == 1 && port.Members[0].Up {
		n.addWarning("a bond has only one member", "If it should have two, look for the other in the node's network settings.")
	}
	notes := len(n.notes)
	if gpu := mapped.GPU; gpu != nil {
		r.gpu = gpu.Name
		r.gpuAddress = gpu.PCI.Address
		r.memory.Ordinal = gpu.Ordinal
		r.cpus = orDefault(gpu.PCI.CPUs, r.cpus)
		facts[record.FactGPU] = gpu.Name
		facts[record.FactGPUPCI] = gpu.PCI.Address
		if memory.Kind == perftest.CUDA && s.Programs[p.programs()[0]].CUDABusID {
			r.memory.BusID = gpu.PCI.Address
		}
		if _, managed := s.Managed[gpu.PCI.Address]; s.Unmanaged == "" && (!managed || gpu.Ordinal < 0) {
			n.addProblem(record.CauseSetup, gpu.Name,
				fmt.Sprintf("%s at %s is on the PCI bus, and its driver does not list it", gpu.Name, gpu.PCI.Address),
				"Give the job or container every GPU. If it has them, look in the kernel log for why the driver lost this one.")
		}
	}
	p.addVerbsSettings(n, s, r)
	if p.Config != nil {
		gidType = p.Config.GIDType
	}
	gid, err := port.ChooseGID(*p.GIDIndex, gidType)
	r.gid = gid.Index
	if err != nil {
		n.addProblem(record.CauseSetup, port.Name, err.Error(),
			"Give its interface an address, or choose another gid_index; auto picks one for each port.")
	} else if gid.Index >= 0 {
		facts[record.FactGID] = strconv.Itoa(gid.Index)
		facts[record.FactAddress] = gid.Address.String()
	}
	if len(n.notes) > notes {
		return nil, facts
	}
	return r, facts
}

func portFacts(port rdma.Port) map[string]string {
	facts := map[string]string{record.FactState: port.State, record.FactFirmware: port.Firmware, record.FactNetdev: port.Netdev}
	facts[record.FactGUID] = port.GUID
	facts[record.FactBoardID] = port.BoardID
	if port.RateGbit > 0 && !port.Software {
		facts[record.FactRate] = fmt.Sprintf("%g Gbit/s", port.RateGbit)
	}
	if port.MTU > 0 {
		facts[record.FactMTU] = strconv.Itoa(port.MTU)
	}
	if pci := port.PCI; pci != nil && pci.Address != "" {
		facts[record.FactPCI] = pci.Address
		facts[record.FactPCIe] = pci.Link()
		if pci.NUMA >= 0 {
			facts[record.FactNUMA] = strconv.Itoa(pci.NUMA)
		}
	}
	return facts
}
