package cuda

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"ridgeline/internal/backend/cuda/cudatest"
	"ridgeline/internal/device"
)

var smallShape = device.DispatchShape{
	Ranks: 2, DP: 2, Experts: 4, TopK: 2, Hidden: 144, Tokens: 3, Capacity: 6, Batches: 1,
	In: device.E4M3, Expert: device.F32, Out: device.BF16,
}

func TestKernelsAndHostAgreeOnDispatch(t *testing.T) {
	for file, want := range map[string][]string{
		"moe/arguments.cuh": {
			fmt.Sprintf("sizeof(Job) == %d && sizeof(State) == %d", unsafe.Sizeof(jobArgument{}), unsafe.Sizeof(dispatchState{})),
			fmt.Sprintf("kThreads = %d, kBlocksPerSM = %d;", blockThreads, moeBlocksPerSM),
		},
		"moe_combine.cu": {fmt.Sprintf("kEach = %d;", stripElements/warpSize)},
		"moe_harness.cu": {fmt.Sprintf("kF16 = %d, kF32 = %d, kBF16 = %d, kE4M3 = %d ", slices.Index(device.DTypes, device.F16),
			slices.Index(device.DTypes, device.F32), slices.Index(device.DTypes, device.BF16), slices.Index(device.DTypes, device.E4M3))},
	} {
		source, err := os.ReadFile("kernels/" + file)
		for _, text := range want {
			if !strings.Contains(string(source), text) {
				t.Errorf("%s lacks %q (%v)", file, text, err)
			}
		}
	}
}

func TestBookkeepingIsSmallAndFollowsTheTensors(t *testing.T) {
	l := device.DispatchShape{
		Ranks: 64, DP: 64, Experts: 256, TopK: 8, Hidden: 7168, Tokens: 16384, Capacity: 49152, Batches: 1,
		In: device.E4M3, Expert: device.BF16, Out: device.BF16,
	}
	p, err := planDispatch(l, true)
	tensors := l.Tensors().Bytes
	if err != nil || p.state.Offset != tensors || p.Bytes-tensors > tensors/1000 {
		t.Errorf("%d bytes of tensors, bookkeeping from %d to %d, %v", tensors, p.state.Offset, p.Bytes, err)
	}
	l.Tokens = 1 << 28
	if _, err := planDispatch(l, true); err == nil {
		t.Error("slots past 2^31 were accepted")
	}
}

func TestSendPlanHasOneExactMessageForEachPeer(t *testing.T) {
	const (
		token = 176 // 144 bytes, 2 scales, and 2 + 2 words, in whole packs
		row   = 592 // 576 bytes and a word, in whole packs
	)
	sent := []transferCounts{{}, {2, 3}, {0, 1}, {1, 1}}
	received := []transferCounts{{}, {}, {3, 6}, {1, 2}}
	plan := must(planDispatch(smallShape, true)).planSends(sent, received)
	at := func(peer int, offset uintptr, bytes int64) message {
		return message{peer: peer, address: offset, bytes: bytes}
	}
	for name, test := range map[string]struct {
		layout recordLayout
		want   []message
	}{
		"tokens out": {plan.tokensOut, []message{at(1, 0, 2*token), at(3, 2*token, token)}},
		"tokens in":  {plan.tokensIn, []message{at(2, 0, 3*token), at(3, 3*token, token)}},
		"rows out":   {plan.rowsOut, []message{at(2, 0, 6*row), at(3, 6*row, 2*row)}},
		"rows in":    {plan.rowsIn, []message{at(1, 0, 3*row), at(2, 3*row, row), at(3, 4*row, row)}},
	} {
		if got := test.layout.messages(0); !slices.Equal(got, test.want) {
			t.Errorf("%s: %v, want %v", name, got, test.want)
		}
	}
}

func TestGatedPartsStartAtBarriers(t *testing.T) {
	round := []device.Op{
		{Kind: device.Barrier}, {Kind: device.Dispatch}, {Kind: device.Experts}, {Kind: device.Barrier}, {Kind: device.Combine},
	}
	ops := slices.Repeat(round, 40)
	parts := splitForGate(ops)
	if !reflect.DeepEqual(slices.Concat(parts...), ops) || len(parts) < 4 {
		t.Fatalf("%d parts do not make the schedule", len(parts))
	}
	for i, part := range parts {
		if part[0].Kind != device.Barrier {
			t.Errorf("part %d starts with %s", i, part[0].Kind)
		}
	}
	if parts := splitForGate(make([]device.Op, 1000)); len(parts[0]) > 100 {
		t.Errorf("with no barrier, a part has %d ops", len(parts[0]))
	}
}

func TestGraphPartsHoldWholeRounds(t *testing.T) {
	halved := []device.Op{
		{Kind: device.DispatchSend}, {Kind: device.DispatchReceive}, {Kind: device.CombineSend}, {Kind: device.CombineReceive},
	}
	ops := slices.Repeat(slices.Concat(oneRound, halved), 100)
	parts := splitForGraphs(ops)
	if !reflect.DeepEqual(slices.Concat(parts...), ops) {
		t.Fatalf("%d parts do not make the schedule", len(parts))
	}
	for i, part := range parts {
		first := part[0].Kind
		startsRound := first == device.Dispatch || first == device.DispatchSend
		if !startsRound || len(part) > 70 {
			t.Errorf("part %d starts with %s, and has %d ops", i, first, len(part))
		}
	}
}

// openLocalRanks opens every rank on one GPU, with each token sent to experts 0 and 1.
func openLocalRanks(t *testing.T, l device.DispatchShape, timeout time.Duration) device.Dispatcher {
	config := device.DispatcherConfig{CommConfig: device.CommConfig{Kind: device.CUDA, Ranks: l.Ranks, Shared: true}, Timeout: timeout}
	for rank := range l.Ranks {
		config.LocalRanks = append(config.LocalRanks, device.Rank{ID: rank})
	}
	d, err := OpenDispatcher(config)
	cudatest.SkipWithout(t, err)
	t.Cleanup(d.Close)
	must(d.Connect(slices.Repeat([]device.Peer{{Address: d.Address()}}, l.Ranks)))
	keys := must(d.Prepare(l))
	must(0, d.Join(keys))
	batch := l.Tensors().Batches[0]
	for rank := range l.Ranks {
		must(d.Memory(rank).WriteAt(device.Bytes([]uint32{uint32(l.Tokens)}), batch.Live.Offset))
		must(d.Memory(rank).WriteAt(device.Bytes(slices.Repeat([]uint32{0, 1}, l.Tokens)), batch.Indices.Offset))
	}
	return d
}

var oneRound = []device.Op{{Kind: device.Dispatch}, {Kind: device.Experts}, {Kind: device.Combine}}

func TestGPUDispatcherGivesUpOnALateRank(t *testing.T) {
	d := openLocalRanks(t, smallShape, 200*time.Millisecond)
	pause := []device.Op{{Kind: device.Pause, Rank: 1, Delay: 2 * time.Second}}
	_, err := d.Run(device.Schedule{Ops: append(pause, slices.Repeat(oneRound, 20)...)})
	if stalled, ok := errors.AsType[*device.StallError](err); !ok || stalled.Awaited != 1 {
		t.Errorf("got %v, want a wait for rank 1", err)
	}
}

func TestGPUDispatcherRefusesMoreRanksThanBlocks(t *testing.T) {
	ranks := make([]device.Rank, openGPU(t).sms*moeBlocksPerSM+1)
	_, err := OpenDispatcher(device.DispatcherConfig{CommConfig: device.CommConfig{Kind: device.CUDA, Ranks: len(ranks), LocalRanks: ranks}})
	if _, refused := errors.AsType[*device.UnavailableError](err); !refused {
		t.Errorf("got %v for %d ranks", err, len(ranks))
	}
}

func TestGPUDispatcherReportsAnOverflow(t *testing.T) {
	l := smallShape
	l.Capacity = 5
	_, err := openLocalRanks(t, l, time.Minute).Run(device.Schedule{Ops: slices.Repeat(oneRound, 2)})
	want := device.OverflowError{Expert: 1, Rows: 6, Capacity: 5}
	if overflow, ok := errors.AsType[*device.OverflowError](err); !ok || *overflow != want {
		t.Errorf("got %v, want 6 rows for expert 1", err)
	}
}
