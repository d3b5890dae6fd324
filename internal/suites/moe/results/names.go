package results

// Names in the suite's records. Package record has those that others use too.
const (
	// These are there only where they were asked for, as is record.ParamModel.
	ParamCapacity = "capacity"
	ParamMaxNodes = "max_nodes"
	ParamGraph    = "graph"
	// ParamNodeRanks says that every so many ranks of a host were treated as a node. ParamNodes still counts the hosts.
	ParamNodeRanks = "node_ranks"

	// TimeP99US needs 100 samples.
	TimeP99US = "time_p99_us"
	// RankImbalance and ExpertImbalance are the most rows that a rank, or an expert, received, over the mean. They are on Dispatch.
	RankImbalance   = "rank_imbalance"
	ExpertImbalance = "expert_imbalance"
	// StagingBytes is the most that a rank held for messages, on Dispatch.
	StagingBytes = "staging_bytes"
	// SpeedupOverDense is on Dispatch: the fastest baseline's time over its own, from interleaved samples, with a _low and a _high.
	// record.DetailAgainst names that baseline.
	SpeedupOverDense = "speedup_over_dense"

	// DetailCache is "hot" on every timed record: nothing is flushed between the calls.
	DetailCache = "cache"
)
