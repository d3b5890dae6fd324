package gpumodel

// A Floor is the lowest rate that passes for a model of GPU, with its published source. Rates are in GFLOP/s or GB/s.
// The zero Floor is met by any result.
type Floor struct {
	// Healthy is the rate of a healthy part on large work, according to Source.
	Healthy float64
	Source  string
	// Share is how much of Healthy is required. The rest allows for other programs, data and cooling.
	Share float64
	// LatencyUS is the fixed time allowed for each call, in addition to the time that its work takes.
	LatencyUS float64
}

// Limit returns the lowest passing rate for a call whose work is that many FLOPs or bytes.
func (f Floor) Limit(work float64) float64 {
	if f.Healthy == 0 || work <= 0 {
		return 0
	}
	nanoseconds := 1e3*f.LatencyUS + work/(f.Share*f.Healthy)
	return work / nanoseconds
}

// Scaled returns the floor of a part that is designed to reach only a share of this floor's rate.
func (f Floor) Scaled(share float64) Floor {
	f.Share *= share
	return f
}

// The sources of the healthy rates. docs/floors.md says where to find each number in them.
const (
	azure         = "Azure/AI-benchmarking-guide"
	mlEngineering = "stas00/ml-engineering"
	dataSheet     = "NVIDIA's data sheet"
)

// gemm returns the floor of a bf16 GEMM, from a published rate.
func gemm(teraFLOPs float64) Floor {
	return Floor{Healthy: 1e3 * teraFLOPs, Source: mlEngineering, Share: 0.7, LatencyUS: 5}
}

// gemmAtPower derives a GEMM floor for a card with the same chip as a measured one, and a share of its power limit.
// Scaling in proportion is on the safe side, since speed falls more slowly than power.
func gemmAtPower(measured Floor, share float64) Floor {
	if share < 1 {
		measured.Healthy *= share
		measured.Source += ", scaled by power"
	}
	return measured
}

// triad returns the floor of HBM bandwidth, from a published STREAM triad.
func triad(gigabytes float64) Floor {
	return Floor{Healthy: gigabytes, Source: azure, Share: 0.8, LatencyUS: 5}
}

// triadOfPeak derives an HBM floor from the data sheet, for a GPU with no published triad.
// 83% is the lowest share of its peak that any published triad reaches, the A100's.
func triadOfPeak(gigabytes float64) Floor {
	return Floor{Healthy: 0.83 * gigabytes, Source: "83% of " + dataSheet, Share: 0.75, LatencyUS: 5}
}

// pair returns the floor of a copy between two GPUs. Its argument is half of nvbandwidth's bidirectional rate,
// which is a little less than one direction reaches alone.
func pair(gigabytes float64) Floor {
	return Floor{Healthy: gigabytes, Source: azure, Share: 0.8, LatencyUS: 15}
}

// pairOfPeak derives that floor from NVLink's line rate, for a GPU with no published result.
// 70% is the lowest share of the line rate that any published result reaches, the A100's.
func pairOfPeak(gigabytes float64) Floor {
	return Floor{Healthy: 0.7 * gigabytes, Source: "70% of " + dataSheet, Share: 0.8, LatencyUS: 15}
}

// allReduce returns the floor of an all-reduce's bus bandwidth within a node.
func allReduce(gigabytes float64, source string, latencyUS float64) Floor {
	return Floor{Healthy: gigabytes, Source: source, Share: 0.75, LatencyUS: latencyUS}
}
