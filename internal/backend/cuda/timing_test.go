package cuda

import (
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
)

// tinyLaunch returns a launch of a kernel that takes microseconds, and the buffer that it fills.
func tinyLaunch(t *testing.T, d *Device) (launch func() error, filled *buffer) {
	filled = guardedBuffer(t, d, device.F32, 1024)
	launch = func() error { return filled.Fill(device.Normal{Precision: device.F32}) }
	must(0, launch())
	return launch, filled
}

func TestGPUTimeExcludesHostDelays(t *testing.T) {
	d := openGPU(t)
	launch, _ := tinyLaunch(t, d)
	const delay = 20 * time.Millisecond
	slowLaunch := func() error {
		time.Sleep(delay)
		return launch()
	}
	// A host that is descheduled within a call spoils that sample.
	var took time.Duration
	for range 10 {
		if took = must(d.Time(slowLaunch, 2)); took > 0 && took < delay {
			return
		}
	}
	t.Errorf("two tiny kernels, launched %v apart, took %v", delay, took)
}

func TestGPUTimesALaunchThatSynchronises(t *testing.T) {
	d := openGPU(t)
	launch, filled := tinyLaunch(t, d)
	calls := 0
	took, err := d.Time(func() error {
		calls++
		must(0, launch())
		return filled.Read(0, make([]byte, 4))
	}, 3)
	if err != nil || took <= 0 || calls%3 != 0 {
		t.Errorf("%d calls took %v, with error %v", calls, took, err)
	}
}

func TestGPUTimesMoreLaunchesThanTheQueueHolds(t *testing.T) {
	d := openGPU(t)
	filled := guardedBuffer(t, d, device.I32, 1)
	var launches uint32
	took, err := d.Time(func() error {
		launches++
		return d.context.MemsetD32Async(filled.address, launches, 1, driver.DefaultStream)
	}, 5000)
	last := make([]uint32, 1)
	must(0, filled.Read(0, device.Bytes(last)))
	if err != nil || took <= 0 || last[0] != launches {
		t.Errorf("%d of %d launches ran in %v, with error %v", last[0], launches, took, err)
	}
}

func TestGPURefusesToTimeWhenEveryLaunchBlocks(t *testing.T) {
	const blocking = "CUDA_LAUNCH_BLOCKING"
	d := openGPU(t)
	// The driver reads the variable when it starts.
	if os.Getenv(blocking) == "" {
		child := exec.Command(os.Args[0], "-test.run", "^"+t.Name()+"$")
		child.Env = append(os.Environ(), blocking+"=1")
		if output, err := child.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, output)
		}
		return
	}
	launch, _ := tinyLaunch(t, d)
	if _, err := d.Time(launch, 1); err == nil || !strings.Contains(err.Error(), blocking) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyACallThatDoesNotReturnOpensTheGate(t *testing.T) {
	for name, c := range map[string]struct{ inCall, returns, wantOpened bool }{
		"a call that waits":            {inCall: true, wantOpened: true},
		"calls that return":            {inCall: true, returns: true},
		"a host that is not in a call": {},
	} {
		var looks atomic.Uint64
		var opened atomic.Bool
		stop := whenBlocked(func() (ended uint64, inCall bool) {
			if look := looks.Add(1); c.returns {
				return look, c.inCall
			}
			return 0, c.inCall
		}, func() { opened.Store(true) })
		for looks.Load() < 6 && !opened.Load() {
			time.Sleep(time.Millisecond)
		}
		stop()
		if opened.Load() != c.wantOpened {
			t.Errorf("%s: opened is %t", name, opened.Load())
		}
	}
}
