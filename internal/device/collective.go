package device

// An Operation is a kind of collective.
type Operation string

const (
	AllReduce     Operation = "all_reduce"
	AllGather     Operation = "all_gather"
	ReduceScatter Operation = "reduce_scatter"
	Broadcast     Operation = "broadcast"
	Reduce        Operation = "reduce"
	Gather        Operation = "gather"
	Scatter       Operation = "scatter"
	AllToAll      Operation = "alltoall"
	// SendRecv sends to the next rank, and receives from the one before.
	SendRecv Operation = "sendrecv"
	// Swap trades buffers with one partner, to tell a slow rank from those that wait for it.
	Swap Operation = "swap"
)

// Operations are those that a user can ask for.
var Operations = []Operation{AllReduce, AllGather, ReduceScatter, Broadcast, Reduce, Gather, Scatter, AllToAll, SendRecv}

// Reduces says whether the operation takes a Reduction.
func (o Operation) Reduces() bool { return o == AllReduce || o == ReduceScatter || o == Reduce }

// Rooted says whether it takes a root.
func (o Operation) Rooted() bool { return o == Broadcast || o == Reduce || o == Gather || o == Scatter }

// Replicates says whether every rank ends with the same bytes.
func (o Operation) Replicates() bool { return o == AllReduce || o == AllGather || o == Broadcast }

// sendsChunks and receivesChunks say that the buffer holds a chunk for each rank.
func (o Operation) sendsChunks() bool    { return o == ReduceScatter || o == Scatter || o == AllToAll }
func (o Operation) receivesChunks() bool { return o == AllGather || o == Gather || o == AllToAll }

// BusFactor is bus bandwidth over algorithm bandwidth, as nccl-tests defines it.
func (o Operation) BusFactor(ranks int) float64 {
	others := float64(ranks-1) / float64(ranks)
	switch {
	case o == AllReduce:
		return 2 * others
	case o.sendsChunks() || o.receivesChunks():
		return others
	}
	return 1
}

// A Reduction combines the ranks' elements. Integers wrap around.
type Reduction string

const (
	Sum  Reduction = "sum"
	Prod Reduction = "prod"
	Max  Reduction = "max"
	Min  Reduction = "min"
	// Avg rounds an integer towards zero.
	Avg Reduction = "avg"
	// MulSum sums after each rank has multiplied its elements by its Seat's Scalar.
	MulSum Reduction = "mulsum"
)

// Reductions is in the order of NCCL's own numbers for them.
var Reductions = []Reduction{Sum, Prod, Max, Min, Avg, MulSum}

// A Collective is one call. Every group of a team makes it at once.
type Collective struct {
	Operation Operation
	DType     DType
	Reduction Reduction
	// Root is a rank within the group.
	Root int
	// Bytes is the size that was asked for, of the larger buffer. Count rounds it down.
	Bytes   int64
	InPlace bool
}

// Count is the elements of one chunk, which is what NCCL's calls take.
func (c Collective) Count(ranks int) int64 {
	if !c.Operation.sendsChunks() && !c.Operation.receivesChunks() {
		return c.Bytes / c.DType.Size()
	}
	// Like nccl-tests, keep every chunk on a 16-byte boundary.
	return c.Bytes / int64(ranks) / 16 * 16 / c.DType.Size()
}

// Size is the bytes of the larger buffer.
func (c Collective) Size(ranks int) int64 {
	send, receive := c.Regions(Rank{GroupSize: ranks})
	return max(send.Len, receive.Len) * c.DType.Size()
}

// An BufferKind is one of a rank's two buffers.
type BufferKind int

const (
	Input BufferKind = iota
	// Output also holds the input of a call in place.
	Output
)

// A Region is so many elements of an area.
type Region struct {
	Buffer      BufferKind
	DType       DType
	Offset, Len int64
}

// Part is n of the region's elements, from the one at offset.
func (r Region) Part(offset, n int64) Region { return Region{r.Buffer, r.DType, r.Offset + offset, n} }

// Regions are what a rank passes to the call.
func (c Collective) Regions(s Rank) (send, receive Region) {
	count := c.Count(s.GroupSize)
	send, receive = Region{Input, c.DType, 0, count}, Region{Output, c.DType, 0, count}
	if c.Operation.sendsChunks() {
		send.Len *= int64(s.GroupSize)
	}
	if c.Operation.receivesChunks() {
		receive.Len *= int64(s.GroupSize)
	}
	if c.InPlace {
		if send.Buffer = Output; send.Len < receive.Len {
			send.Offset = int64(s.GroupRank) * count
		} else if receive.Len < send.Len {
			receive.Offset = int64(s.GroupRank) * count
		}
	}
	return send, receive
}
