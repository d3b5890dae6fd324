package collective

import (
	"os"
	"strings"
	"testing"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

const (
	faultVariable = "RIDGELINE_TEST_FAULT"
	faultyRank    = 1
)

// A faultyTeam is the real one, with something done to it after each call.
type faultyTeam struct {
	device.Communicator
	seat  device.Rank
	fault func(f *faultyTeam, c device.Collective, timed bool)
}

func (f *faultyTeam) Run(c device.Collective) (string, error) {
	defer f.fault(f, c, false)
	return f.Communicator.Run(c)
}

func (f *faultyTeam) Time(c device.Collective, calls int) ([]time.Duration, error) {
	defer f.fault(f, c, true)
	return f.Communicator.Time(c, calls)
}

// change rewrites one element. It reads it by a check that nothing can pass.
func (f *faultyTeam) change(region device.Region, i int64, to func(bits uint64) uint64) {
	var low, high [device.Classes]uint64
	set := func(bits uint64) device.Pattern {
		for class := range low {
			low[class] = bits
		}
		return device.Pattern{Low: &low, High: &high}
	}
	tally, _ := f.Memory(0).Check(region.Part(i, 1), set(1))
	f.Memory(0).Fill(region.Part(i, 1), set(to(tally.Got)))
}

func (f *faultyTeam) output(c device.Collective) device.Region {
	_, receive := c.Regions(f.seat)
	return receive
}

func nextBits(bits uint64) uint64 { return bits + 1 }

var faults = map[string]func(*faultyTeam, device.Collective, bool){
	"a tenth off": func(f *faultyTeam, c device.Collective, _ bool) {
		f.change(f.output(c), 37, func(bits uint64) uint64 { return c.DType.Bits(1.1 * c.DType.Float(bits)) })
	},
	"one bit": func(f *faultyTeam, c device.Collective, _ bool) {
		f.change(f.output(c), 37, func(bits uint64) uint64 { return bits ^ 1 })
	},
	"only while timed": func(f *faultyTeam, c device.Collective, timed bool) {
		if timed {
			f.change(f.output(c), 37, func(uint64) uint64 { return c.DType.Mask() })
		}
	},
	"past the end": func(f *faultyTeam, c device.Collective, _ bool) { f.change(f.output(c), f.output(c).Len, nextBits) },
	"in the input": func(f *faultyTeam, c device.Collective, _ bool) {
		f.change(device.Region{Buffer: device.Input, DType: c.DType}, 5, nextBits)
	},
	"dies": func(_ *faultyTeam, c device.Collective, _ bool) {
		if c.Bytes > 1000 {
			os.Exit(7)
		}
	},
	"hangs": func(_ *faultyTeam, c device.Collective, timed bool) {
		if c.Bytes > 1000 && timed {
			time.Sleep(time.Hour)
		}
	},
}

var timeouts = map[string]time.Duration{"hangs": 5 * time.Second}

type planted struct {
	fault     string
	operation device.Operation
	dtype     device.DType
	want      string
}

func (p planted) isCaught(t *testing.T, sites []suite.Site) {
	t.Setenv(faultVariable, p.fault)
	r := brief(3, p.operation)
	r.Sweep, r.DTypes = Sweep{Min: 4800, Max: 4800}, []device.DType{p.dtype}
	got := run(t, r, sites)[0]
	if got.Status != record.Wrong || len(got.Metrics) > 0 || !strings.Contains(got.Reason, p.want) || !strings.Contains(got.Reason, "rank 1 on node0") {
		t.Fatalf("%v: %s: %s", p, got.Status, got.Reason)
	}
	for _, rank := range got.Ranks {
		if (rank.WrongElements > 0 || rank.Dissents) != (rank.Rank == faultyRank) || rank.TimeUS != 0 {
			t.Errorf("%v: %+v", p, rank)
		}
	}
}

var plantedFaults = []planted{
	{"a tenth off", device.AllReduce, device.F32, "element 37 of the result"},
	{"one bit", device.AllReduce, device.F32, "the ranks disagree"},
	{"one bit", device.AllReduce, device.BF16, "element 37 of the result"},
	{"one bit", device.AllToAll, device.U8, "element 37 of the result"},
	{"a tenth off", device.ReduceScatter, device.F64, "element 37 of the result"},
	{"one bit", device.Reduce, device.F32, "only the root may write"},
	{"only while timed", device.AllGather, device.F32, "is NaN"},
	{"past the end", device.Broadcast, device.I32, "past its end"},
	{"in the input", device.Broadcast, device.I64, "element 5 of the input"},
}

func TestOneBadElementIsCaughtAndItsRankNamed(t *testing.T) {
	for _, p := range plantedFaults {
		p.isCaught(t, cpuSites(t, 1))
	}
}

func TestGPUCatchesOneBadElement(t *testing.T) {
	for _, p := range plantedFaults[:2] {
		p.isCaught(t, gpuSites(t))
	}
}

func TestARankThatDiesOrHangsIsNamedAndTheFinishedSizesKept(t *testing.T) {
	for fault, want := range map[string]string{"dies": "was lost while", "hangs": "was furthest behind while timing"} {
		for _, transport := range []string{SharedMemory, TCP} {
			t.Setenv(faultVariable, fault)
			r := brief(3, device.AllReduce)
			r.Sweep, r.Transport = Sweep{Min: 100, Max: 1e6, Factor: 100}, transport
			records := run(t, r, cpuSites(t, 1))
			if len(records) != 4 {
				t.Fatalf("%s over %s: %d records", fault, transport, len(records))
			}
			allRight(t, records[:2], 2)
			if lost := records[2]; lost.Status != record.Error || !strings.HasPrefix(lost.Reason, "rank 1 on node0 "+want) || !strings.Contains(lost.Reason, "10000 bytes") {
				t.Errorf("%s over %s: %s", fault, transport, lost.Reason)
			}
		}
	}
}
