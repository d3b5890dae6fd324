package burnin

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"ridgeline/internal/backend/cuda"
	"ridgeline/internal/backend/cuda/cudatest"
	"ridgeline/internal/device"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/burnin/results"
)

// cpuCopies adds a GPU's copy methods to a CPU device. It shares no memory between processes, which is enough
// because a peer reads back only what it wrote itself.
type cpuCopies struct{ device.Device }

func (c cpuCopies) AllocHost(dtype device.DType, n int64, _ bool) (device.Buffer, error) {
	return c.Alloc(dtype, n)
}

func (cpuCopies) Copy(dst, src device.Buffer, n int64) error {
	raw := make([]byte, n*src.DType().Size())
	return errors.Join(src.Read(0, raw), dst.Write(0, raw))
}

func (c cpuCopies) TimeOnHost(launch func() error, calls int) (time.Duration, error) {
	return c.Time(launch, calls)
}

func (cpuCopies) CanReach(string) bool                           { return true }
func (cpuCopies) AllocShared(int64) (device.SharedMemory, error) { return "inbox", nil }

func (c cpuCopies) MapShared(_ device.SharedMemory, _, words int64) (device.Buffer, error) {
	return c.Alloc(device.U64, words)
}

func (r *faultyDevice) copying() device.CopyingDevice {
	if gpu, ok := r.Device.(device.CopyingDevice); ok {
		return gpu
	}
	return cpuCopies{r.Device}
}

func (r *faultyDevice) TimeOnHost(launch func() error, calls int) (time.Duration, error) {
	return r.Time(launch, calls)
}

func (r *faultyDevice) CanReach(address string) bool {
	return !r.isolated && r.copying().CanReach(address)
}

func (r *faultyDevice) AllocHost(dtype device.DType, n int64, pinned bool) (device.Buffer, error) {
	b, err := r.copying().AllocHost(dtype, n, pinned)
	if r.corruptsCopies {
		r.corrupting = append(r.corrupting, b)
	}
	return b, err
}

// badInbox is a prefix on the shared memory handle of a GPU that corrupts copies. A peer that maps such a handle
// corrupts its own copies, and so simulates the bad link.
const badInbox = "bad:"

func (r *faultyDevice) AllocShared(bytes int64) (device.SharedMemory, error) {
	inbox, err := r.copying().AllocShared(bytes)
	if r.corruptsCopies {
		inbox = badInbox + inbox
	}
	return inbox, err
}

func (r *faultyDevice) MapShared(inbox device.SharedMemory, first, words int64) (device.Buffer, error) {
	handle, bad := strings.CutPrefix(string(inbox), badInbox)
	b, err := r.copying().MapShared(device.SharedMemory(handle), first, words)
	if bad || r.corruptsCopies {
		r.corrupting = append(r.corrupting, b)
	}
	return b, err
}

func (r *faultyDevice) Copy(dst, src device.Buffer, n int64) error {
	r.copies++
	if r.dropsCopies && r.copies > 2 {
		return nil
	}
	if err := r.copying().Copy(dst, src, n); err != nil || !slices.Contains(r.corrupting, src) {
		return err
	}
	return flip(0, n-1, 5)(0, dst)
}

func TestCopyLoadsCatchCorruptedAndDroppedCopies(t *testing.T) {
	t.Parallel()
	testCopies(t, func(name string, _ int) string { return name })
}

// On a machine with one GPU, the worker processes all use that GPU, and copy to each other's memory.
func TestGPUCopies(t *testing.T) {
	count, err := cuda.Count()
	cudatest.SkipWithout(t, err)
	testCopies(t, func(name string, i int) string { return fmt.Sprint(name, "@", i%count) })
}

// testCopies runs the loads of `health --load`, and checks the host and peer copies.
// deviceName makes a device's name from the name of its fault and its index.
func testCopies(t *testing.T, deviceName func(string, int) string) {
	run := func(faults ...string) (names []string, records []record.Record) {
		for i, fault := range faults {
			names = append(names, deviceName(fault, i))
		}
		request := Request{Duration: Shortest, Deadline: time.Now().Add(time.Hour)}
		return names, burnIn(t.Context(), request, time.Minute, func([]record.Record) {}, names...)
	}
	expect := func(records []record.Record, device, load string, status record.Status, reason string) {
		t.Helper()
		r := find(t, records, device, load)
		if r.Status != status || !strings.Contains(r.Reason, reason) || (r.Metrics[record.GBytes] > 0) != (status == record.OK) {
			t.Errorf("want %s, %q: %+v", status, reason, r)
		}
	}

	names, records := run("first", "second", "isolated")
	for _, name := range names[:2] {
		expect(records, name, results.BurnHostCopy, record.OK, "")
		expect(records, name, results.BurnPeerCopy, record.OK, "")
	}
	expect(records, names[2], results.BurnPeerCopy, record.Skipped, "peer access")

	names, records = run("first", "corrupts", "second")
	expect(records, names[1], results.BurnHostCopy, record.Wrong, "iteration 1, at word 131071")
	expect(records, names[0], results.BurnPeerCopy, record.Wrong, "on the way to "+names[1]+" and back")
	var blamed []string
	for _, f := range (judge.Judge{Suites: []judge.Suite{Definition.Rules}}).Findings(record.Run{Records: records}) {
		if f.Kind == "wrong-result" {
			blamed = append(blamed, judge.Map(f.At, func(at record.Place) string { return at.Device })...)
		}
	}
	if !slices.Equal(slices.Compact(blamed), names[1:2]) {
		t.Errorf("blamed %v", blamed)
	}

	names, records = run("drops", "second")
	expect(records, names[0], results.BurnPeerCopy, record.Wrong, "iteration 1, at word 0")
	expect(records, names[1], results.BurnPeerCopy, record.OK, "")
}

func TestALoadEndsAtItsDeadline(t *testing.T) {
	t.Parallel()
	request := Request{Duration: time.Second, Deadline: time.Now().Add(time.Second)}
	records := burnIn(t.Context(), request, time.Hour, func([]record.Record) {}, "hangs")
	if r := find(t, records, "hangs", results.BurnGEMM); r.Status != record.Error || !strings.Contains(r.Reason, "within --load 1s") {
		t.Errorf("%+v", r)
	}
}
