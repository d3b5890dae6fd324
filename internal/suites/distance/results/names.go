package results

// Names in the suite's records. docs/results.md defines each.
const (
	Name = "distance"

	// Crossover is the case that sums up a kernel's records in unified memory.
	Crossover = "crossover"

	// The levels inside a device. A CPU has the caches that its system reports, DRAM and RemoteDRAM. A GPU has SharedMemory, L1, L2
	// and DRAM, which is its HBM or GDDR. Each has ParamBytes and ParamThreads, LatencyNS and GBytes.
	SharedMemory = "shared"
	L1           = "l1"
	L2           = "l2"
	L3           = "l3"
	DRAM         = "dram"
	// RemoteDRAM has ParamCPUNode and ParamMemoryNode too, and a record for each NUMA distance.
	// With one node it is Skipped, and has no params.
	RemoteDRAM = "remote_dram"

	// The levels that are links. Each has ParamBytes, LatencyNS and GBytes. At is the GPU.
	// HostToDevice and DeviceToHost have a record for each ParamMemory: Pinned, and then Pageable.
	HostToDevice = "host_to_device"
	DeviceToHost = "device_to_host"
	// DeviceToDevice has a record for each ordered pair, from At to Peer, with DetailRoute.
	// A node's only GPU has one that is Skipped, with no Peer.
	// A pair of GPUs that belong to different tasks is Skipped too.
	DeviceToDevice = "device_to_device"

	// The sweeps. They run on the CPU and on the first GPU of each model in a node.
	//
	// LatencyCurve has ParamBytes and LatencyNS: the walk, over one working set.
	LatencyCurve = "latency_curve"
	// Stride has ParamBytes, ParamThreads and ParamStrideBytes, GBytes and Slowdown. It reads one 4-byte word in every stride of
	// main memory, and GBytes counts those words alone.
	Stride = "stride"
	// BankConflict has ParamWays, GBytes and Slowdown, on a GPU: reads of shared memory in which so many lanes of a warp share a bank.
	BankConflict = "bank_conflict"
	// Unified is one kernel at one size, end to end, with a record for each ParamMemory: Copied, and then Mapped. It has ParamKernel,
	// ParamSize and ParamBytes, GBytes, GFLOPs and RelError, and Mapped has SpeedupOverCopies. The type is f32.
	// Where no GPU was tested, the CPU has one that is Skipped, with no params.
	Unified = "unified"

	// ParamCPUNode is the NUMA node whose threads read, and ParamMemoryNode the one that holds the memory.
	ParamCPUNode     = "cpu_node"
	ParamMemoryNode  = "memory_node"
	ParamMemory      = "memory"
	ParamStrideBytes = "stride_bytes"
	ParamWays        = "ways"   // 1 is free of conflicts
	ParamKernel      = "kernel" // "triad", "gemv", "gemm" or "spmv"
	ParamSize        = "size"   // the roofline's n

	// Values of ParamMemory.
	Pinned   = "pinned"
	Pageable = "pageable"
	Copied   = "copied" // copy in from pinned memory, compute, copy out
	Mapped   = "mapped" // compute in place on host memory

	// OneThreadGBytes is on a CPU's levels, whose GBytes is that of all ParamThreads.
	OneThreadGBytes = "one_thread_gbyte_s"
	// OneThreadBytes is the working set of LatencyNS and OneThreadGBytes, on every level inside a device.
	OneThreadBytes = "one_thread_bytes"
	// ReportedBytes is the size of a CPU's cache or a GPU's L2 that one thread can use, as the system gives it.
	// FoundBytes is where the latency curve leaves that level, and is absent where the curve shows no such step.
	// DetailSize compares them.
	ReportedBytes = "reported_bytes"
	FoundBytes    = "found_bytes"
	// LinkGBytes is what the PCIe link carries one way as it was trained, before packets' overhead. BestLinkGBytes is that of
	// the best link that both the card and its slot can make. They are on Pinned records, where the link is known.
	LinkGBytes     = "link_gbyte_s"
	BestLinkGBytes = "best_link_gbyte_s"
	// RatedLinkGBytes is that of the best link that the card's driver knows it to allow.
	RatedLinkGBytes = "rated_link_gbyte_s"
	// PathGBytes is that of the narrowest link between the card and the root port. It is absent where the path is hidden.
	PathGBytes = "path_gbyte_s"
	// Slowdown is the GBytes of the sweep's first point over this one's.
	Slowdown = "slowdown"
	// SpeedupOverCopies is Copied's time over Mapped's, from interleaved samples, with a _low and a _high.
	SpeedupOverCopies = "speedup_over_copies"
	// CrossoverBytes is the ParamBytes at which the two take equally long, interpolated between the sizes on either side.
	CrossoverBytes = "crossover_bytes"

	// Keys of Record.Details.
	//
	// DetailSize goes with ReportedBytes: SizeAgrees (within 2 ×), SizeDiffers or SizeNotFound. Reports must say so where it is not the first.
	DetailSize = "size"
	// DetailPages is on a CPU's walks: "huge", or "small" where the system gave none, so that a large walk also pays for the TLB.
	DetailPages = "pages"
	// DetailLink and DetailBestLink go with LinkGBytes and BestLinkGBytes, as in "PCIe 4.0 x16".
	// DetailLink is "NVLink-C2C", with no rate, on a GPU that is joined to its CPU so.
	DetailLink     = "link"
	DetailBestLink = "best_link"
	// DetailPathLink goes with PathGBytes.
	DetailPathLink = "path_link"
	// DetailDegradedUplink describes a link above the card's own that trained under what both its ends can do.
	DetailDegradedUplink = "degraded_uplink"
	// DetailHostNode is the NUMA node that held a transfer's host memory, where it could be put next to the GPU.
	DetailHostNode = "host_node"
	// DetailRoute is RoutePeer or RouteStaged.
	DetailRoute = "route"
	// DetailPairLink says what joins a pair, where that is known: "NVLink", or the PCIe path, such as "PCIe switch" or "PCIe across sockets".
	DetailPairLink = "pair_link"
	// DetailWinner is Copied or Mapped where that one wins at every size that has a winner, and "neither" where none has.
	// Where the winner changes it is "mapped,copied" or "copied,mapped": below CrossoverBytes, and above.
	DetailWinner = "winner"

	SizeAgrees   = "agrees"
	SizeDiffers  = "differs"
	SizeNotFound = "not-found"

	RoutePeer   = "peer"   // straight from one GPU to the other
	RouteStaged = "staged" // through host memory
)
