package record

// Names that the moe suite writes, and the judge and reports read. docs/results.md defines each.
//
// A configuration gives a Dispatch and a Combine record, whose impl is "tuned", and then an AllToAll record for each dense baseline:
// "tuned" on the CPU, and "nccl" and "nvshmem" on GPUs. A baseline that cannot run is Skipped, with its reason, and still has Bytes.
// A record that is ok has TimeUS with its interval, Samples, TimeStdevUS, TimeP99US, Bytes and GBytes.
// A sample is one call, timed on the rank that took longest. At is rank 0's place.
const (
	MoE      = "moe"
	Dispatch = "dispatch"
	Combine  = "combine"
	AllToAll = "alltoall"

	// Params of every record, with ParamTokens. The types are "e4m3", "bf16", "f16" or "f32".
	ParamRanks       = "ranks"
	ParamDP          = "dp"
	ParamNodes       = "nodes"
	ParamExperts     = "experts"
	ParamTopK        = "top_k"
	ParamHidden      = "hidden"
	ParamInDType     = "in_dtype"
	ParamExpertDType = "expert_dtype"
	ParamOutDType    = "out_dtype"
	ParamRouting     = "routing"   // "uniform", "zipf" or "hot"
	ParamTransport   = "transport" // "shm", "tcp", "shm+tcp", "streams", "ipc", "nccl" or "ipc+nccl"

	TimeStdevUS = "time_stdev_us"
	// WireMessages and WireBytes are the most that one rank handed to TCP or NCCL in a call. PeerBytes is the most that one rank
	// stored into, or read from, the memory of others. They are on Dispatch and Combine, where 0 is a count like any other.
	WireMessages = "wire_messages"
	WireBytes    = "wire_bytes"
	PeerBytes    = "peer_bytes"
)
