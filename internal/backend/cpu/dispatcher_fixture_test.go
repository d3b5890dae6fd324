package cpu

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"ridgeline/internal/device"
)

// A testJob is a job whose ranks are goroutines.
type testJob struct {
	testing.TB
	device.DispatchShape
	dispatchers []device.Dispatcher
	// inputs is by batch and then by DP group.
	inputs [][]batchInputs
}

// batchInputs are the inputs of one batch on one DP group.
type batchInputs struct {
	live            int
	tokens          []byte
	scales, weights []float32
	indices         []uint32
}

// newTestJob connects a rank on each of the nodes. reroute, if given, may change the addresses that the ranks see.
func newTestJob(t testing.TB, nodes []int, timeout time.Duration, reroute ...func([]device.Peer)) *testJob {
	// A rank that waits yields its core to other threads, not to other goroutines.
	threads := runtime.GOMAXPROCS(len(nodes) + 2)
	t.Cleanup(func() { runtime.GOMAXPROCS(threads) })
	c := &testJob{TB: t}
	peers := []device.Peer(nil)
	for rank, node := range nodes {
		s, err := OpenDispatcher(device.DispatcherConfig{Timeout: timeout, CommConfig: device.CommConfig{
			LocalRanks:     []device.Rank{{ID: rank, Device: -1}},
			Ranks:          len(nodes),
			Secret:         []byte("secret"),
			Shared:         true,
			Listen:         "127.0.0.1",
			Oversubscribed: true,
		}})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(s.Close)
		c.dispatchers = append(c.dispatchers, s)
		peers = append(peers, device.Peer{Node: node, Address: s.Address()})
	}
	for _, change := range reroute {
		change(peers)
	}
	c.must(c.each(func(_ int, s device.Dispatcher) error {
		_, err := s.Connect(peers)
		return err
	})...)
	return c
}

func (c *testJob) each(call func(rank int, s device.Dispatcher) error) []error {
	var all sync.WaitGroup
	errs := make([]error, len(c.dispatchers))
	for rank, s := range c.dispatchers {
		all.Go(func() { errs[rank] = call(rank, s) })
	}
	all.Wait()
	return errs
}

func (c *testJob) must(errs ...error) {
	c.Helper()
	if err := errors.Join(errs...); err != nil {
		c.Fatal(err)
	}
}

func (c *testJob) run(ops ...device.Op) ([]device.RankResult, []error) {
	results := make([]device.RankResult, len(c.dispatchers))
	return results, c.each(func(rank int, s device.Dispatcher) error {
		got, err := s.Run(device.Schedule{Ops: ops})
		copy(results[rank:], got)
		return err
	})
}

func steps(batch int, steps ...device.OpKind) (ops []device.Op) {
	for _, step := range steps {
		ops = append(ops, device.Op{Kind: step, Batch: batch})
	}
	return ops
}

func roundTrip(batch int) []device.Op {
	return steps(batch, device.Dispatch, device.Experts, device.Combine)
}

// prepare fills every batch with random tokens, routed at random, which edit may change.
func (c *testJob) prepare(l device.DispatchShape, edit func(batch, group int, in *batchInputs)) {
	l.Ranks = len(c.dispatchers)
	c.DispatchShape = l
	c.inputs = make([][]batchInputs, l.Batches)
	c.must(c.each(func(_ int, s device.Dispatcher) error { return s.Leave() })...)
	c.must(c.each(func(_ int, s device.Dispatcher) error {
		_, err := s.Prepare(l)
		return err
	})...)
	c.must(c.each(func(_ int, s device.Dispatcher) error { return s.Join(make([]string, l.Ranks)) })...)
	random := rand.New(rand.NewPCG(1, 2))
	for batch, spans := range l.Tensors().Batches {
		for group := range l.DP {
			in := c.randomInputs(random)
			edit(batch, group, &in)
			c.inputs[batch] = append(c.inputs[batch], in)
			for rank := group * l.Replicas(); rank < (group+1)*l.Replicas(); rank++ {
				for offset, data := range map[device.Span][]byte{
					spans.Live: device.Bytes([]uint32{uint32(in.live)}), spans.Tokens: in.tokens, spans.Scales: device.Bytes(in.scales),
					spans.Indices: device.Bytes(in.indices), spans.Weights: device.Bytes(in.weights),
				} {
					_, err := c.dispatchers[rank].Memory(0).WriteAt(data, offset.Offset)
					c.must(err)
				}
			}
		}
	}
}

func (c *testJob) randomInputs(random *rand.Rand) batchInputs {
	in := batchInputs{live: c.Tokens, tokens: make([]byte, int64(c.Tokens)*c.TokenBytes())}
	pool := []byte(nil)
	for range 1021 {
		pool = appendElement(pool, c.In, random.NormFloat64())
	}
	for done := 0; done < len(in.tokens); {
		done += copy(in.tokens[done:], pool[2*random.IntN(500):])
	}
	for range c.Tokens {
		for range c.Scales() {
			in.scales = append(in.scales, 0.5+random.Float32())
		}
		for _, expert := range random.Perm(c.Experts)[:c.TopK] {
			in.indices = append(in.indices, uint32(expert))
			in.weights = append(in.weights, random.Float32())
		}
	}
	return in
}

func (c *testJob) read(rank int, span device.Span, row int, rowBytes int64) []byte {
	data := make([]byte, rowBytes)
	_, err := c.dispatchers[rank].Memory(0).ReadAt(data, span.Offset+int64(row)*rowBytes)
	c.must(err)
	return data
}

func (c *testJob) row(in batchInputs, token int) (values []byte, scales []float32) {
	return in.tokens[int64(token)*c.TokenBytes():][:c.TokenBytes()], in.scales[int64(token)*c.Scales():][:c.Scales()]
}

// checkDispatched wants each expert to hold the batch's rows, in any order.
func (c *testJob) checkDispatched(batch int) {
	c.Helper()
	want := make([][]string, c.Experts)
	t := c.Tensors()
	for _, in := range c.inputs[batch] {
		for slot, expert := range in.indices[:in.live*c.TopK] {
			values, scales := c.row(in, slot/c.TopK)
			if expert != device.Unrouted {
				want[expert] = append(want[expert], string(values)+string(device.Bytes(scales)))
			}
		}
	}
	for expert := range want {
		var got []string
		rank := c.Owner(uint32(expert))
		local := expert % c.LocalExperts()
		for i := range int(device.View[int32](c.read(rank, t.Counts, local, 4))[0]) {
			row := local*c.Capacity + i
			got = append(got, string(c.read(rank, t.ExpertTokens, row, c.TokenBytes()))+string(c.read(rank, t.ExpertScales, row, 4*c.Scales())))
		}
		slices.Sort(got)
		slices.Sort(want[expert])
		if !slices.Equal(got, want[expert]) {
			c.Fatalf("expert %d has %d rows, which are not the %d that it was sent", expert, len(got), len(want[expert]))
		}
	}
}

// checkCombined also wants the rows past the live ones to be untouched.
func (c *testJob) checkCombined(batch int) {
	c.Helper()
	span := c.Tensors().Batches[batch].Combined
	for group, in := range c.inputs[batch] {
		want := make([]byte, span.Bytes)
		for token := range in.live {
			copy(want[int64(token)*c.CombinedBytes():], c.combined(in, token))
		}
		for rank := group * c.Replicas(); rank < (group+1)*c.Replicas(); rank++ {
			if !bytes.Equal(c.read(rank, span, 0, span.Bytes), want) {
				c.Fatalf("rank %d combined batch %d wrongly", rank, batch)
			}
		}
	}
}

func (c *testJob) combined(in batchInputs, token int) (row []byte) {
	codes, scales := c.row(in, token)
	format, _ := c.In.Minifloat()
	for i := range c.Hidden {
		var value, sum float32
		if len(scales) > 0 {
			value = float32(format.Value(uint16(codes[i]))) * scales[i/128]
		} else {
			value = float32(format.Value(device.View[uint16](codes)[i]))
		}
		for slot := token * c.TopK; slot < (token+1)*c.TopK; slot++ {
			if in.indices[slot] == device.Unrouted {
				continue
			}
			output := value * c.Gain(int(in.indices[slot]))
			if format, narrow := c.Expert.Minifloat(); narrow {
				output = float32(format.Value(format.Bits(float64(output))))
			}
			sum += float32(in.weights[slot] * output)
		}
		row = appendElement(row, c.Out, float64(sum))
	}
	return row
}

func appendElement(row []byte, dtype device.DType, value float64) []byte {
	return append(row, device.Bytes([]uint64{dtype.Bits(value)})[:dtype.Size()]...)
}
