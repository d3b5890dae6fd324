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

var smallLayer = device.Layer{Ranks: 2, DP: 2, Experts: 4, TopK: 2, Hidden: 144, Tokens: 3, Capacity: 6, In: device.E4M3, Expert: device.F32, Out: device.BF16, Batches: 1}

func TestKernelsAndHostAgreeOnTheLayer(t *testing.T) {
	for file, want := range map[string][]string{
		"moe/layer.cuh": {
			fmt.Sprintf("sizeof(Layer) == %d && sizeof(State) == %d", unsafe.Sizeof(layerArgument{}), unsafe.Sizeof(layerState{})),
			fmt.Sprintf("kThreads = %d, kBlocksPerSM = %d;", blockThreads, shuttleBlocksPerSM),
		},
		"moe_combine.cu": {fmt.Sprintf("kEach = %d;", stripElements/warp)},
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

func TestNVSHMEMStructsHaveTheHeadersLayout(t *testing.T) {
	var a nvshmemAttributes
	got := []uintptr{unsafe.Sizeof(nvshmemID{}), unsafe.Sizeof(a), unsafe.Offsetof(a.argsVersion), unsafe.Offsetof(a.idVersion), unsafe.Offsetof(a.rank)}
	if want := []uintptr{128, 144, 16, 24, 40}; !slices.Equal(got, want) {
		t.Errorf("sizes and offsets are %v, want %v", got, want)
	}
}

func TestKernelsWordsAreSmallAndFollowTheTensors(t *testing.T) {
	l := device.Layer{Ranks: 64, DP: 64, Experts: 256, TopK: 8, Hidden: 7168, Tokens: 16384, Capacity: 49152, In: device.E4M3, Expert: device.BF16, Out: device.BF16, Batches: 1}
	p, err := planLayer(l, true)
	if tensors := l.Tensors().Bytes; err != nil || p.state.Offset != tensors || p.Bytes-tensors > tensors/1000 {
		t.Errorf("%d bytes of tensors, words from %d to %d, %v", tensors, p.state.Offset, p.Bytes, err)
	}
	l.Tokens = 1 << 28
	if _, err := planLayer(l, true); err == nil {
		t.Error("slots past 2^31 were accepted")
	}
}

func TestCargoHasOneExactMessageAPeer(t *testing.T) {
	p, _ := planLayer(smallLayer, true)
	const token, row = 176, 592 // 144 + 2 scales + 2 + 2 words, and 576 + a word, in packs
	c := p.planCargo([]farTally{{}, {2, 3}, {0, 1}, {1, 1}}, []farTally{{}, {}, {3, 6}, {1, 2}})
	for name, test := range map[string]struct {
		manifest
		want []parcel
	}{
		"tokens out": {c.tokensOut, []parcel{{1, 0, 2 * token}, {3, 2 * token, token}}},
		"tokens in":  {c.tokensIn, []parcel{{2, 0, 3 * token}, {3, 3 * token, token}}},
		"rows out":   {c.rowsOut, []parcel{{2, 0, 6 * row}, {3, 6 * row, 2 * row}}},
		"rows in":    {c.rowsIn, []parcel{{1, 0, 3 * row}, {2, 3 * row, row}, {3, 4 * row, row}}},
	} {
		if got := test.parcels(0); !slices.Equal(got, test.want) {
			t.Errorf("%s: %v, want %v", name, got, test.want)
		}
	}
}

func TestScenesStartAtBarriers(t *testing.T) {
	moves := slices.Repeat([]device.Op{{Kind: device.Barrier}, {Kind: device.Dispatch}, {Kind: device.Experts}, {Kind: device.Barrier}, {Kind: device.Combine}}, 40)
	parts := scenes(moves)
	if !reflect.DeepEqual(slices.Concat(parts...), moves) || len(parts) < 4 {
		t.Fatalf("%d parts do not make the script", len(parts))
	}
	for i, part := range parts {
		if part[0].Kind != device.Barrier {
			t.Errorf("part %d starts with %s", i, part[0].Kind)
		}
	}
	if parts := scenes(make([]device.Op, 1000)); len(parts[0]) > 100 {
		t.Errorf("with no barrier, a part has %d moves", len(parts[0]))
	}
}

func TestReelsHoldWholeRounds(t *testing.T) {
	halved := []device.Op{{Kind: device.DispatchSend}, {Kind: device.DispatchReceive}, {Kind: device.CombineSend}, {Kind: device.CombineReceive}}
	moves := slices.Repeat(slices.Concat(oneRound, halved), 100)
	parts := reels(moves)
	if !reflect.DeepEqual(slices.Concat(parts...), moves) {
		t.Fatalf("%d parts do not make the script", len(parts))
	}
	for i, part := range parts {
		if first := part[0].Kind; first != device.Dispatch && first != device.DispatchSend || len(part) > 70 {
			t.Errorf("part %d starts with %s, and has %d moves", i, first, len(part))
		}
	}
}

// streamsOf opens every rank on one card, with each token sent to experts 0 and 1.
func streamsOf(t *testing.T, l device.Layer, patience time.Duration) device.Dispatcher {
	p := device.DispatcherConfig{CommConfig: device.CommConfig{Kind: device.CUDA, Ranks: l.Ranks, Shared: true}, Timeout: patience}
	for rank := range l.Ranks {
		p.LocalRanks = append(p.LocalRanks, device.Rank{ID: rank})
	}
	s, err := OpenDispatcher(p)
	cudatest.SkipWithout(t, err)
	t.Cleanup(s.Close)
	_, unconnected := s.Connect(slices.Repeat([]device.Peer{{Address: s.Address()}}, l.Ranks))
	keys, err := s.Prepare(l)
	if err = errors.Join(unconnected, err); err == nil {
		err = s.Join(keys)
	}
	for seat := 0; seat < l.Ranks && err == nil; seat++ {
		batch := l.Tensors().Batches[0]
		if _, err = s.Memory(seat).WriteAt(device.Bytes([]uint32{uint32(l.Tokens)}), batch.Live.Offset); err == nil {
			_, err = s.Memory(seat).WriteAt(device.Bytes(slices.Repeat([]uint32{0, 1}, l.Tokens)), batch.Indices.Offset)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

var oneRound = []device.Op{{Kind: device.Dispatch}, {Kind: device.Experts}, {Kind: device.Combine}}

func TestGPUShuttleGivesUpOnALateRank(t *testing.T) {
	s := streamsOf(t, smallLayer, 200*time.Millisecond)
	_, err := s.Run(device.Schedule{Ops: append([]device.Op{{Kind: device.Pause, Rank: 1, Delay: 2 * time.Second}}, slices.Repeat(oneRound, 20)...)})
	if stalled, ok := errors.AsType[*device.StallError](err); !ok || stalled.Awaited != 1 {
		t.Errorf("got %v, want a wait for rank 1", err)
	}
}

func TestGPUShuttleRefusesMoreRanksThanBlocks(t *testing.T) {
	seats := make([]device.Rank, openGPU(t).sms*shuttleBlocksPerSM+1)
	_, err := OpenDispatcher(device.DispatcherConfig{CommConfig: device.CommConfig{Kind: device.CUDA, Ranks: len(seats), LocalRanks: seats}})
	if _, refused := errors.AsType[*device.UnavailableError](err); !refused {
		t.Errorf("got %v for %d ranks", err, len(seats))
	}
}

func TestGPUShuttleReportsAnOverflow(t *testing.T) {
	l := smallLayer
	l.Capacity = 5
	_, err := streamsOf(t, l, time.Minute).Run(device.Schedule{Ops: slices.Repeat(oneRound, 2)})
	if overflow, ok := errors.AsType[*device.OverflowError](err); !ok || *overflow != (device.OverflowError{Expert: 1, Rows: 6, Capacity: 5}) {
		t.Errorf("got %v, want 6 rows for expert 1", err)
	}
}
