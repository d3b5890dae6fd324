package endpoint

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/rdma"
	"ridgeline/internal/inventory/sysfs"
	"ridgeline/internal/suites/fabric/ibv"
	"ridgeline/internal/suites/fabric/verbs"
)

// A PortProbe is what libibverbs says of a port, or why it could not open it.
type PortProbe struct {
	ibv.Capabilities
	Fault *verbs.Fault
}

// inspectPorts sets aside the ports that this job's container may not use, and opens each of the others that is active.
func (s *Inspection) inspectPorts(root string) {
	s.Ports, s.Withheld = rdma.Granted(root, s.Ports, s.Interfaces, inventory.InContainer(root, os.LookupEnv))
	s.Class = ncclClass(root)
	if len(s.Ports) == 0 {
		return
	}
	if s.NoVerbs = verbs.CheckLibrary(); s.NoVerbs != nil {
		return
	}
	s.Probes = map[string]PortProbe{}
	for i, port := range s.Ports {
		if !port.Active() {
			continue
		}
		var probe PortProbe
		probe.Capabilities, probe.Fault = verbs.Probe(port.Device, port.Number)
		s.Probes[port.Name] = probe
		// With NVIDIA's Data Direct, the NIC reaches the GPU through a second PCI function. That function's place on the bus decides
		// the port's GPU and PCIe link.
		if probe.DataDirect != "" && len(s.GPUs) > 0 {
			s.Ports[i].PCI = new(rdma.PCIAt(root, probe.DataDirect))
		}
	}
}

// HasEFA reports whether any port is EFA's.
func (s Inspection) HasEFA() bool {
	for _, probe := range s.Probes {
		if probe.SRD {
			return true
		}
	}
	return false
}

// HasDataDirect reports whether any port reaches GPUs through a second PCI function, as with NVIDIA's Data Direct.
func (s Inspection) HasDataDirect() bool {
	for _, probe := range s.Probes {
		if probe.DataDirect != "" {
			return true
		}
	}
	return false
}

// ncclClass returns the class of service that NCCL would use on this node.
func ncclClass(root string) ibv.Class {
	home, _ := os.UserHomeDir()
	files := sysfs.Text(filepath.Join(root, home, ".nccl.conf")) + "\n" + sysfs.Text(filepath.Join(root, "etc/nccl.conf"))
	settings := append(os.Environ(), strings.Split(files, "\n")...)
	// The first setting wins. One that is not a number in range is ignored, as NCCL ignores it.
	number := func(name string, bits int) int {
		for _, setting := range settings {
			if text, found := strings.CutPrefix(strings.TrimSpace(setting), name+"="); found {
				n, err := strconv.ParseUint(strings.TrimSpace(text), 0, bits)
				if err != nil {
					return 0
				}
				return int(n)
			}
		}
		return 0
	}
	return ibv.Class{TrafficClass: number("NCCL_IB_TC", 8), ServiceLevel: number("NCCL_IB_SL", 4), PKeyIndex: number("NCCL_IB_PKEY", 16)}
}
