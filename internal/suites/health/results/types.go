package results

import (
	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/rdma"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// A Node is one reading of a node. In all its parts, a number that is not exposed is nil or zero, a text is empty, and a flag is 0 or 1.
type Node struct {
	Name string
	Host
	GPUs  []GPU
	Ports []Port
	Links []Link
	Log   Log
}

// A Host is a node apart from its devices.
type Host struct {
	HostMetrics
	HostDetails
}

// HostMetrics are the metrics of a host's record.
type HostMetrics struct {
	// UnixTime is when it was read, in seconds by the node's clock.
	UnixTime int64 `json:"unix_time_s,omitempty"`
	// GPUCount counts the GPUs on the PCI bus, or those that the driver lists if it lists more.
	GPUCount int `json:"gpus"`
	// BusGPUs counts those on the bus, with any that are set aside for a guest.
	BusGPUs int `json:"bus_gpus,omitempty"`
	// CUDAGPUs counts those that the run's other suites test. It is nil if they did not look for any.
	CUDAGPUs     *int `json:"cuda_gpus"`
	NVSwitches   int  `json:"nvswitches,omitempty"`
	IMEXChannels int  `json:"imex_channels,omitempty"`

	Cores       int   `json:"cores,omitempty"`
	MemoryBytes int64 `json:"memory_bytes,omitempty"`
	// The errors are those that EDAC has counted since boot.
	MemoryCorrected   *int64 `json:"memory_corrected"`
	MemoryUncorrected *int64 `json:"memory_uncorrected"`

	Guest         int64  `json:"guest"`
	NUMABalancing *int64 `json:"numa_balancing"`
	// MemlockBytes is nil where there is no limit.
	MemlockBytes *int64 `json:"memlock_bytes"`
	// GPUDirect says that peermem or dmabuf lets the ports reach the GPUs' memory. It is nil without both GPUs and ports.
	GPUDirect *int64 `json:"gpudirect"`
	// ACSBridgesRead counts the bridges between GPUs and their ports whose ACS could be read.
	ACSBridgesRead int `json:"acs_bridges_read,omitempty"`
}

// HostDetails are the details of a host's record.
type HostDetails struct {
	Product  string `json:"product,omitempty"`
	Serial   string `json:"serial,omitempty"`
	BIOS     string `json:"bios,omitempty"`
	Kernel   string `json:"kernel,omitempty"`
	Arch     string `json:"arch,omitempty"`
	CPUModel string `json:"cpu_model,omitempty"`
	Driver   string `json:"driver,omitempty"`
	Governor string `json:"governor,omitempty"`
	IOMMU    string `json:"iommu,omitempty"`
	// ACSRedirects lists the bridges that send traffic between a GPU and its port through the root complex.
	ACSRedirects string `json:"acs_redirects,omitempty"`

	// NarrowedBy names what limited the reading to some of the GPUs.
	NarrowedBy string `json:"narrowed_by,omitempty"`
	// GPUsUnread and LogUnread say why the set-up kept those from being read.
	GPUsUnread string `json:"gpus_unread,omitempty"`
	LogUnread  string `json:"log_unread,omitempty"`
	// These are copied from inventory.DriverState: why the driver did not start, the query that hung, and why NVSwitches are not ready.
	DriverFailure  string `json:"driver_failure,omitempty"`
	HungIn         string `json:"hung_in,omitempty"`
	FabricNotReady string `json:"fabric_not_ready,omitempty"`
}

// IsTestedByCUDA reports whether other suites test GPUs of the host.
func (h Host) IsTestedByCUDA() bool { return h.CUDAGPUs != nil && *h.CUDAGPUs > 0 }

// A GPU is one whole card, however it is partitioned.
type GPU struct {
	Name string
	GPUMetrics
	GPUDetails
}

// GPUMetrics are the metrics of a GPU's record.
type GPUMetrics struct {
	// Answered is 0 for a GPU that is lost or hung.
	Answered    int64 `json:"answered"`
	MemoryBytes int64 `json:"memory_bytes,omitempty"`
	inventory.GPUReadings
}

// Unlisted is the value of GPUDetails.Lost for a GPU that is on the PCI bus, and that its driver does not list.
const Unlisted = "unlisted"

// GPUDetails are the details of a GPU's record. Most are copied from inventory.GPUState. A list is separated by commas.
type GPUDetails struct {
	Vendor      string `json:"vendor,omitempty"`
	PCI         string `json:"pci,omitempty"`
	Model       string `json:"model,omitempty"`
	UUID        string `json:"uuid,omitempty"`
	Serial      string `json:"serial,omitempty"`
	ModuleID    string `json:"module_id,omitempty"`
	VBIOS       string `json:"vbios,omitempty"`
	Slowdowns   string `json:"slowdowns,omitempty"`
	DownLinks   string `json:"down_links,omitempty"`
	ClusterUUID string `json:"cluster_uuid,omitempty"`
	Lost        string `json:"lost,omitempty"`
	HungIn      string `json:"hung_in,omitempty"`
	// WithoutNIC says why the GPU seems to have lost its NIC.
	WithoutNIC string `json:"without_nic,omitempty"`
}

// A Port is one port of an RDMA device.
type Port struct {
	Name string
	PortMetrics
	PortDetails
}

// PortMetrics are the metrics of a port's record.
type PortMetrics struct {
	// Compute marks a port that is meant for the traffic between GPUs, or on a node without any between nodes.
	Compute int64 `json:"compute"`
	// RateGbit is 0 for a port in software.
	RateGbit float64 `json:"rate_gbit_s,omitempty"`
	MTU      int     `json:"mtu,omitempty"`
	rdma.LinkCounters
}

// PortDetails are the details of a port's record.
type PortDetails struct {
	State         string `json:"state,omitempty"`
	PhysicalState string `json:"physical_state,omitempty"`
	LinkLayer     string `json:"link_layer,omitempty"`
	PartitionKeys string `json:"partition_keys,omitempty"`
	Model         string `json:"model,omitempty"`
	Firmware      string `json:"firmware,omitempty"`
	PCI           string `json:"pci,omitempty"`
	GUID          string `json:"guid,omitempty"`
	BoardID       string `json:"board_id,omitempty"`
	// DownMembers lists the interfaces of its bond that have no link.
	DownMembers string `json:"down_members,omitempty"`
}

// IsCompute reports whether the port is meant for compute traffic, and not for storage or management.
func (p Port) IsCompute() bool { return p.Compute != 0 }

func (p Port) isActive() bool { return rdma.Port{State: p.State}.Active() }

// A Link is a PCIe link on the path from a root port to a GPU or a compute port.
type Link struct {
	// Device is the name of the first device below it.
	Device string
	LinkMetrics
	LinkDetails
}

// LinkMetrics are the metrics of a link's record. The maxima are the most that both of its ends can do.
type LinkMetrics struct {
	Width         int     `json:"width"`
	MaxWidth      int     `json:"max_width"`
	SpeedGT       float64 `json:"speed_gt_s"`
	MaxSpeedGT    float64 `json:"max_speed_gt_s"`
	SlowsWhenIdle int64   `json:"slows_when_idle"`
	rdma.AERCounts
}

// LinkDetails are the addresses of a link's two ends.
type LinkDetails struct {
	Above string `json:"above"`
	Below string `json:"below"`
}

// A Log is the hardware's messages in one stretch of the kernel log.
type Log struct {
	When  string
	Lines []string
	// Overrun says that some of the stretch had been overwritten.
	Overrun bool
}

func (n *Node) at(device string) record.Place { return record.Place{Host: n.Name, Device: device} }

// rails are the compute ports that are up.
func (n *Node) rails() []Port {
	return partition.Filter(n.Ports, func(p Port) bool { return p.IsCompute() && p.isActive() })
}

// gpuModel returns the model of the first GPU that reported one.
func (n *Node) gpuModel() string {
	for _, gpu := range n.GPUs {
		if gpu.Model != "" {
			return gpu.Model
		}
	}
	return ""
}

// addressOf returns the PCI address of one of the node's devices.
func (n *Node) addressOf(device string) string {
	for _, gpu := range n.GPUs {
		if gpu.Name == device {
			return gpu.PCI
		}
	}
	for _, port := range n.Ports {
		if port.Name == device {
			return port.PCI
		}
	}
	return ""
}

// part names one of the node's devices as its vendor needs it, or for "" the node.
func (n *Node) part(device string) record.Part {
	p := record.Part{Place: n.at(device), HostSerial: n.Serial}
	if device == "" {
		p.Model = n.Product
	}
	for _, gpu := range n.GPUs {
		if gpu.Name == device {
			p.Model, p.PCI = gpu.Model, gpu.PCI
			p.Serial, p.UUID, p.ModuleID = gpu.Serial, record.SpellUUID(gpu.UUID), gpu.ModuleID
		}
	}
	for _, port := range n.Ports {
		if port.Name == device {
			p.Model, p.PCI = port.Model, port.PCI
			p.GUID, p.BoardID = port.GUID, port.BoardID
		}
	}
	return p
}

// identify is the part's description, for a table that has its node in another row.
func (n *Node) identify(device string) string {
	p := n.part(device)
	if device != "" {
		p.HostSerial = ""
	}
	return p.Description()
}

// partOf returns what one record of a reading shows of its part.
func partOf(r *record.Record) record.Part {
	n := &Node{Name: r.At.Host}
	n.add(r)
	return n.part(r.At.Device)
}

// orZero returns a reading, or 0 if it was not exposed.
func orZero(reading *int64) int64 {
	if reading == nil {
		return 0
	}
	return *reading
}

func isSet(flag *int64) bool { return orZero(flag) != 0 }

// isOff is true only of a flag that was read.
func isOff(flag *int64) bool { return flag != nil && *flag == 0 }

// isUnder is true only if both were read.
func isUnder(reading, standard *int64) bool {
	return reading != nil && standard != nil && *reading < *standard
}
