package record

// Names that the collective suite writes, and the judge and reports read. docs/results.md defines each.
const (
	Collective = "collective"

	AlgBW     = "algbw_gbyte_s"
	BusBW     = "busbw_gbyte_s"
	BusFactor = "bus_factor"
	// LimitBusBW is on a part of a group that is being narrowed down: what the whole should have reached.
	LimitBusBW = "limit_busbw_gbyte_s"

	// Keys of Record.Details.
	DetailTolerance = "tolerance"
	DetailLibrary   = "library"    // NCCL's file
	DetailNetwork   = "network"    // NCCL's name for what it uses between nodes
	DetailRDMAHosts = "rdma_hosts" // how many of the nodes have an RDMA port that is up
	DetailCommand   = "command"    // the flags that place the ranks, for a finding's command
	DetailHosts     = "hosts"      // a group's nodes as a host list, on such a part, which has a Round, and on a log's record

	LabelOneRank        = "one-rank"
	LabelSharedGPU      = "shared-gpu"
	LabelHostMemory     = "host-memory"
	LabelTCP            = "tcp"
	LabelOversubscribed = "oversubscribed"
	// LabelIsolatedGPUs marks ranks whose cgroups forbid peer access between their GPUs, so that their traffic passes through host memory.
	LabelIsolatedGPUs = "isolated-gpus"
)

// A Rank is one member of the group that a record measures.
type Rank struct {
	// Rank counts over the whole job.
	Rank       int    `json:"rank"`
	At         Place  `json:"at"`
	PID        int    `json:"pid,omitempty"`
	Model      string `json:"model,omitempty"`
	Capability string `json:"capability,omitempty"`
	PCI        string `json:"pci,omitempty"`
	// TimeUS is the rank's own median. A rank that waits for a slow one has a long time too.
	TimeUS        float64 `json:"time_us,omitempty"`
	WrongElements int64   `json:"wrong_elements,omitempty"`
	// Dissents says that the rank's bytes differ from those that most ranks hold.
	Dissents bool    `json:"dissents,omitempty"`
	Probes   []Probe `json:"probes,omitempty"`
}

// A Probe is the rate, each way, at which a rank swapped a buffer with one partner.
type Probe struct {
	Partner int     `json:"partner"`
	GBytes  float64 `json:"gbyte_s"`
}
