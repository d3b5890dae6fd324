package collective

import (
	"os"
	"strings"
	"sync"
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

// A faultyComm wraps the real communicator, and injects its fault after each call.
type faultyComm struct {
	device.Communicator
	self  device.Rank
	fault func(f *faultyComm, c device.Collective, timed bool)
}

func (f *faultyComm) Run(c device.Collective) (string, error) {
	defer f.fault(f, c, false)
	return f.Communicator.Run(c)
}

func (f *faultyComm) Time(c device.Collective, calls, slots int) ([]time.Duration, error) {
	defer f.fault(f, c, true)
	return f.Communicator.Time(c, calls, slots)
}

// change rewrites element i of a region. Memory has no read method, so change gets the old bits from a check that fails.
func (f *faultyComm) change(region device.Region, i int64, to func(bits uint64) uint64) {
	var low, high [device.Classes]uint64
	set := func(bits uint64) device.Pattern {
		for class := range low {
			low[class] = bits
		}
		return device.Pattern{Low: &low, High: &high}
	}
	checked, _ := f.Memory(0).Check(region.Part(i, 1), set(1))
	f.Memory(0).Fill(region.Part(i, 1), set(to(checked.Got)))
}

func (f *faultyComm) output(c device.Collective) device.Region {
	_, receive := c.Regions(f.self)
	return receive
}

func nextBits(bits uint64) uint64 { return bits + 1 }

var faults = map[string]func(*faultyComm, device.Collective, bool){
	"a tenth off": func(f *faultyComm, c device.Collective, _ bool) {
		f.change(f.output(c), 37, func(bits uint64) uint64 { return c.DType.Bits(1.1 * c.DType.Float(bits)) })
	},
	"one bit": func(f *faultyComm, c device.Collective, _ bool) {
		f.change(f.output(c), 37, func(bits uint64) uint64 { return bits ^ 1 })
	},
	"only while timed": func(f *faultyComm, c device.Collective, timed bool) {
		if timed {
			f.change(f.output(c), 37, func(uint64) uint64 { return c.DType.Mask() })
		}
	},
	"in the third slot": func(f *faultyComm, c device.Collective, timed bool) {
		if timed && !c.InPlace {
			f.change(f.output(c.InSlot(2)), 37, nextBits)
		} else if c.InPlace && c.Slot == 2 {
			f.change(f.output(c), 37, nextBits)
		}
	},
	"past the end": func(f *faultyComm, c device.Collective, _ bool) { f.change(f.output(c), f.output(c).Len, nextBits) },
	"in the input": func(f *faultyComm, c device.Collective, _ bool) {
		f.change(device.Region{Buffer: device.Input, DType: c.DType}, 5, nextBits)
	},
	"dies": func(_ *faultyComm, c device.Collective, _ bool) {
		if c.Bytes > 1000 {
			os.Exit(7)
		}
	},
	"hangs": func(_ *faultyComm, c device.Collective, timed bool) {
		if c.Bytes > 1000 && timed {
			time.Sleep(time.Hour)
		}
	},
}

var timeouts = map[string]time.Duration{"hangs": 5 * time.Second}

type injectedFault struct {
	fault     string
	operation device.Operation
	dtype     device.DType
	want      string
}

func (p injectedFault) checkDetected(t *testing.T, sites []suite.Site) {
	t.Setenv(faultVariable, p.fault)
	r := minimalRequest(3, p.operation)
	r.Sweep = Sweep{Min: 4800, Max: 4800}
	r.DTypes = []device.DType{p.dtype}
	got := run(t, r, sites)[0]
	if got.Status != record.Wrong || len(got.Metrics) > 0 || !strings.Contains(got.Reason, p.want) ||
		!strings.Contains(got.Reason, "rank 1 on node0") {
		t.Fatalf("%v: %s: %s", p, got.Status, got.Reason)
	}
	for _, rank := range got.Ranks {
		if (rank.WrongElements > 0 || rank.Dissents) != (rank.Rank == faultyRank) || rank.TimeUS != 0 {
			t.Errorf("%v: %+v", p, rank)
		}
	}
}

var injectedFaults = []injectedFault{
	{fault: "a tenth off", operation: device.AllReduce, dtype: device.F32, want: "element 37 of the result"},
	{fault: "one bit", operation: device.AllReduce, dtype: device.F32, want: "the ranks disagree"},
	{fault: "one bit", operation: device.AllReduce, dtype: device.BF16, want: "element 37 of the result"},
	{fault: "one bit", operation: device.AllToAll, dtype: device.U8, want: "element 37 of the result"},
	{fault: "a tenth off", operation: device.ReduceScatter, dtype: device.F64, want: "element 37 of the result"},
	{fault: "one bit", operation: device.Reduce, dtype: device.F32, want: "only the root may write"},
	{fault: "only while timed", operation: device.AllGather, dtype: device.F32, want: "is NaN"},
	{fault: "past the end", operation: device.Broadcast, dtype: device.I32, want: "past its end"},
	{fault: "in the input", operation: device.Broadcast, dtype: device.I64, want: "element 5 of the input"},
}

func TestOneBadElementIsCaughtAndItsRankNamed(t *testing.T) {
	for _, p := range injectedFaults {
		p.checkDetected(t, cpuSites(t, 1))
	}
}

func TestGPUCatchesOneBadElement(t *testing.T) {
	for _, p := range injectedFaults[:2] {
		p.checkDetected(t, gpuSites(t))
	}
}

func TestGPUChecksEverySlot(t *testing.T) {
	t.Setenv(faultVariable, "in the third slot")
	r := minimalRequest(2, device.AllGather)
	r.Sweep = Sweep{Min: 4800, Max: 3 * 4800, Factor: 3}
	r.Pace.Calls = 4
	records := run(t, r, gpuSites(t))
	for _, got := range records[:2] {
		if got.Status != record.Wrong || !strings.Contains(got.Reason, "element 37 of the result") {
			t.Errorf("%v: %s: %s", got.Params, got.Status, got.Reason)
		}
	}
	checkAllOK(t, records[2:], 2)
}

func TestARankThatDiesOrHangsIsNamedAndTheFinishedSizesKept(t *testing.T) {
	for fault, want := range map[string]string{"dies": "was lost while", "hangs": "was furthest behind while timing"} {
		t.Setenv(faultVariable, fault)
		// A hang lasts its whole timeout, so the transports wait for theirs together.
		var all sync.WaitGroup
		for _, transport := range []string{SharedMemory, TCP} {
			all.Go(func() {
				t.Run(fault+"/"+transport, func(t *testing.T) { checkRankIsLost(t, fault, transport, want) })
			})
		}
		all.Wait()
	}
}

func checkRankIsLost(t *testing.T, fault, transport, want string) {
	r := minimalRequest(3, device.AllReduce)
	r.Sweep = Sweep{Min: 100, Max: 1e6, Factor: 100}
	r.Transport = transport
	records := run(t, r, cpuSites(t, 1))
	if len(records) != 4 {
		t.Fatalf("%s over %s: %d records", fault, transport, len(records))
	}
	checkAllOK(t, records[:2], 2)
	lost := records[2]
	if lost.Status != record.Error || !strings.HasPrefix(lost.Reason, "rank 1 on node0 "+want) ||
		!strings.Contains(lost.Reason, "10000 bytes") {
		t.Errorf("%s over %s: %s", fault, transport, lost.Reason)
	}
}
