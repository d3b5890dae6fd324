package layer

import (
	"math"
	"runtime"
	"sync"

	"ridgeline/internal/device"
	"ridgeline/internal/suite/expertjob"
)

// A spec is a layer and all that goes into it. Every input is a function of it, so any rank can work out another's.
type spec struct {
	device.MoEConfig
	Routing string
	// MaxNodes, if above 0, limits how many nodes a token's experts are on. RankNodes then has each rank's node.
	MaxNodes  int
	RankNodes []int
	Seed      uint64
}

// The random streams that come from the seed.
const (
	forX = iota
	forDY
	forIn
	forOut
	forSharedIn
	forSharedOut
	forPopularity
	forRoutes
	forRaggedness
	forRoutingWeights
	forProbes
)

// In real activations a few channels are tens of times larger than the rest (Dettmers et al., 2022).
// With outliers, one channel in outlierEvery is outlierGain times larger.
const (
	outlierEvery = 512
	outlierGain  = 32
)

func (s spec) key(stream, index int) uint64 {
	return device.Hash(device.Hash(s.Seed, uint64(stream)), uint64(index))
}

func (s spec) normal(stream int) device.Normal {
	return device.NewNormal(s.Seed, uint64(stream), device.BF16)
}

// inputs draws every rank's routes and routing weights. They have no outliers.
func (s spec) inputs() device.MoEInputs {
	in := device.MoEInputs{
		Starts:       []int{0},
		X:            s.normal(forX),
		DY:           s.normal(forDY),
		ColumnScales: s.columnScales(false),
		In:           s.normal(forIn),
		Out:          s.normal(forOut),
		SharedIn:     s.normal(forSharedIn),
		SharedOut:    s.normal(forSharedOut),
	}
	router := expertjob.NewRouter(s.Experts, s.TopK, s.key(forPopularity, 0))
	router.MaxNodes = s.MaxNodes
	router.RankNodes = s.RankNodes
	for rank := range s.Ranks {
		slots := router.Draw(s.Routing, s.Tokens, s.key(forRoutes, rank))
		live := s.Tokens
		if s.Routing == ragged {
			live = expertjob.MakeRagged(slots, live, rank, s.key(forRaggedness, rank))
		}
		in.Starts = append(in.Starts, in.Starts[rank]+live)
		// A token's routing weights add up to about 1.
		routingWeights := expertjob.NewRNG(s.key(forRoutingWeights, rank))
		for _, expert := range slots[:live*s.TopK] {
			in.Indices = append(in.Indices, int32(expert))
			in.RoutingWeights = append(in.RoutingWeights, (0.5+routingWeights.Float32())/float32(s.TopK))
		}
	}
	return in
}

// columnScales returns the scale of each channel of the tokens. The weights are standard normal, so these give up and gate
// a variance near 1, at which SwiGLU is far from linear. A power of two changes no recipe's error.
func (s spec) columnScales(outliers bool) []float32 {
	scales := make([]float32, s.Hidden)
	variance := 0.0
	for c := range scales {
		scales[c] = 1
		if outliers && c%outlierEvery == 0 {
			scales[c] = outlierGain
		}
		variance += float64(scales[c] * scales[c])
	}
	factor := float32(math.Exp2(-math.Round(math.Log2(variance) / 2)))
	for c := range scales {
		scales[c] *= factor
	}
	return scales
}

// expertRows counts the rows that each expert is sent.
func (s spec) expertRows(in device.MoEInputs) []int {
	rows := make([]int, s.Experts)
	for _, expert := range in.Indices {
		if expert >= 0 {
			rows[expert]++
		}
	}
	return rows
}

// A rankWork is what one rank has to do.
type rankWork struct {
	// Live is the tokens that it holds. Rows are those that its experts are sent, and Active counts the experts that get any.
	Live, Rows, Active int
}

// countWork draws the routes, sets the limits on rows from them, and returns each rank's work.
func (s *spec) countWork() []rankWork {
	in := s.inputs()
	work := make([]rankWork, s.Ranks)
	s.ExpertRows = 1
	s.RankRows = 1
	for expert, rows := range s.expertRows(in) {
		rank := expert / s.LocalExperts()
		work[rank].Live = in.Starts[rank+1] - in.Starts[rank]
		work[rank].Rows += rows
		work[rank].Active += min(rows, 1)
		s.ExpertRows = max(s.ExpertRows, rows)
		s.RankRows = max(s.RankRows, work[rank].Rows)
	}
	return work
}

// inParallel calls work on a share of [0, n) for each core, and waits for them all.
func inParallel(n int, work func(lo, hi int)) {
	var all sync.WaitGroup
	parts := min(runtime.GOMAXPROCS(0), n)
	for part := range parts {
		all.Go(func() { work(n*part/parts, n*(part+1)/parts) })
	}
	all.Wait()
}
