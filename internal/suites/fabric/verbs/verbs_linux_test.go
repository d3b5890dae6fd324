package verbs

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"ridgeline/internal/device"
	"ridgeline/internal/suites/fabric/ibv/ibvtest"
)

func needStandIn(t *testing.T) {
	if _, err := os.Stat("/usr/include/infiniband/efadv.h"); err != nil {
		t.Skip("needs libibverbs-dev")
	}
	if err := ibvtest.Load(); err != nil {
		t.Fatal(err)
	}
}

var testLayout = Layout{MaxBytes: 70001, MaxQPs: 3, TargetBytes: 1 << 20}

func configOf(name string) Config {
	return Config{Device: name, Port: 1, GIDIndex: -1, Layout: testLayout}
}

// A link has the client's port, and then the server's.
type link [2]*Port

func connect(t *testing.T, client, server Config) (l link) {
	t.Helper()
	needStandIn(t)
	var addresses [2]Address
	for i, config := range []Config{client, server} {
		port, fault := Open(config, allocateOnFakeGPU)
		if fault == nil {
			addresses[i], fault = port.NewLink()
		}
		if fault != nil {
			t.Fatal(fault)
		}
		l[i] = port
		t.Cleanup(func() {
			port.Close()
			ibvtest.SetFault(config.Device, ibvtest.Healthy)
			if open := ibvtest.Count(config.Device, ibvtest.ObjectsOpen); open != 0 {
				t.Errorf("%s has %d objects open", config.Device, open)
			}
		})
	}
	for i, port := range l {
		if fault := port.Connect(addresses[1-i]); fault != nil {
			t.Fatal(fault)
		}
	}
	return l
}

func (l link) runWith(barrier *Barrier, test Test) (readings [2]Reading, faults [2]*Fault) {
	var both sync.WaitGroup
	for i, port := range l {
		both.Go(func() { readings[i], faults[i] = port.Run(context.Background(), test, i == 0, barrier) })
	}
	both.Wait()
	return readings, faults
}

func (l link) run(test Test) ([2]Reading, [2]*Fault) { return l.runWith(NewBarrier(2), test) }

func everyKind(bytes int) (tests []Test) {
	for _, verb := range []Verb{Send, Write, Read} {
		oneWay := Test{Verb: verb, Bytes: bytes, QPs: 3, Duration: 5 * time.Millisecond}
		bothWays, check := oneWay, oneWay
		bothWays.Bidirectional = true
		check.Bidirectional = true
		check.DataCheck = true
		check.QPs = 1
		tests = append(tests, oneWay, bothWays, check, Test{Verb: verb, Bytes: bytes, Latency: true, Duration: time.Millisecond})
	}
	return tests
}

// arrivesAt reports whether a test's data goes to the client, and to the server.
func arrivesAt(test Test) [2]bool {
	bothWays := test.Bidirectional || test.Latency && test.Verb != Read
	return [2]bool{bothWays || test.Verb == Read, bothWays || test.Verb != Read}
}

func (l link) mustPass(t *testing.T, test Test) [2]Reading {
	t.Helper()
	readings, faults := l.run(test)
	if faults != [2]*Fault{} {
		t.Fatalf("%+v: %v, %v", test, faults[0], faults[1])
	}
	for i, arrives := range arrivesAt(test) {
		if arrives != (readings[i].Verified > 0) {
			t.Fatalf("%+v: end %d verified %d bytes", test, i, readings[i].Verified)
		}
	}
	return readings
}

func TestOneLinkServesEveryTestAndSize(t *testing.T) {
	for _, names := range [][2]string{{"rc0", "rc1"}, {"efa0", "efa1"}, {"old0", "old1"}} {
		t.Run(names[0], func(t *testing.T) {
			l := connect(t, configOf(names[0]), configOf(names[1]))
			created := ibvtest.Count(names[0], ibvtest.QPsCreated)
			for _, bytes := range []int{1, 97, 70001, 32} {
				for _, test := range everyKind(bytes) {
					port := l[0].port
					if test.Verb == Write && port.NoWrite || test.Verb == Send && int64(bytes) > port.MaxSend {
						continue
					}
					readings := l.mustPass(t, test)
					measured := readings[0].BytesPerSecond > 0 && test.Bidirectional == (readings[1].BytesPerSecond > 0)
					if test.Latency {
						measured = len(readings[0].Latencies) >= minIterations
					}
					if !measured {
						t.Errorf("%+v: %+v", test, readings)
					}
				}
			}
			if ibvtest.Count(names[0], ibvtest.QPsCreated) != created {
				t.Error("a test made QPs of its own")
			}
		})
	}
}

func TestManyQPsAndAMessageAsLargeAsTheTarget(t *testing.T) {
	client, server := configOf("rc0"), configOf("rc1")
	client.Layout = Layout{MaxBytes: 4096, MaxQPs: MaxQPs}
	server.Layout = client.Layout
	l := connect(t, client, server)
	for _, verb := range []Verb{Write, Send, Read} {
		l.mustPass(t, Test{Verb: verb, Bytes: 4096, QPs: MaxQPs, Duration: 5 * time.Millisecond})
	}
}

func TestADataCheckVerifiesEveryByteThatItSends(t *testing.T) {
	l := connect(t, configOf("rc0"), configOf("rc1"))
	readings := l.mustPass(t, Test{Verb: Write, Bytes: 64 << 10, QPs: 1, Bidirectional: true, DataCheck: true, Duration: time.Minute})
	if readings[0].Verified != 1<<20 || readings[1].Verified != 1<<20 {
		t.Error(readings)
	}
}

// The healthy test before it would hide a message that never arrives, if its bytes were still there.
func TestChangedOrMissingDataIsFoundWhereItArrives(t *testing.T) {
	for _, fault := range []ibvtest.Fault{ibvtest.FlipBit, ibvtest.DropData} {
		for _, test := range everyKind(100) {
			for sender, name := range []string{"rc0", "rc1"} {
				// A write that is watched for is missed only after seconds, so one direction will do.
				if fault == ibvtest.DropData && test.Latency && test.Verb == Write && sender == 1 {
					continue
				}
				t.Run(fmt.Sprint(fault, test, name), func(t *testing.T) {
					l := connect(t, configOf("rc0"), configOf("rc1"))
					l.mustPass(t, test)
					ibvtest.SetFault(name, fault)
					_, faults := l.run(test)
					found := faults[1-sender] != nil && faults[1-sender].Cause == Corrupt
					if found != arrivesAt(test)[1-sender] || faults[sender] != nil {
						t.Error(faults[0], faults[1])
					}
				})
			}
		}
	}
}

func TestThePatternHasNoZeroByte(t *testing.T) {
	if slices.Contains(testLayout.pattern(), 0) {
		t.Error("a byte that never arrived would pass")
	}
}

// A test of an hour ends only if both ends notice. The server of a write has nothing of its own outstanding.
func TestAPathThatDiesEndsBothEnds(t *testing.T) {
	for fault, want := range map[ibvtest.Fault]string{ibvtest.Dead: "(status 12)", ibvtest.Silent: "no request completed for 1.7 s"} {
		t.Run(want, func(t *testing.T) {
			l := connect(t, configOf("rc0"), configOf("rc1"))
			time.AfterFunc(20*time.Millisecond, func() { ibvtest.SetFault("rc1", fault) })
			_, faults := l.run(Test{Verb: Write, Bytes: 64, QPs: 1, Duration: time.Hour})
			for _, f := range faults {
				if f == nil || f.Cause != DeadPath || !strings.Contains(f.Problem, want[:11]) {
					t.Error(f)
				}
			}
		})
	}
}

func TestADeadRailCostsTheOthersOnItsBarrierNothing(t *testing.T) {
	healthy := connect(t, configOf("rc0"), configOf("rc1"))
	dead := connect(t, configOf("rc2"), configOf("rc3"))
	ibvtest.SetFault("rc3", ibvtest.Dead)
	barrier := NewBarrier(4)
	test := Test{Verb: Send, Bytes: 64, QPs: 1, Duration: 5 * time.Millisecond}
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		if _, faults := dead.runWith(barrier, test); faults[0] == nil || faults[1] == nil {
			t.Error(faults)
		}
	})
	if _, faults := healthy.runWith(barrier, test); faults != [2]*Fault{} {
		t.Error(faults[0], faults[1])
	}
}

func TestTheWindowLeavesOutTheWarmUpAndShowsAStall(t *testing.T) {
	w := newWindow(time.Second)
	for now := time.Duration(0); now < 1100*time.Millisecond; now += time.Millisecond {
		if stalled := now >= 500*time.Millisecond && now < 520*time.Millisecond; !stalled {
			w.add(now, 1)
		}
	}
	mean, samples := w.rates(1000)
	if mean != 975e3 || len(samples) != 80 || samples[29] != 1e6 || samples[30] != 0 || samples[31] != 0 || samples[32] != 1e6 {
		t.Error(mean, samples)
	}
}

func TestAStallIsTimed(t *testing.T) {
	l := connect(t, configOf("rc0"), configOf("rc1"))
	// The pause starts once data has arrived, and lasts until the test's time is up, and more.
	go func() {
		for l[1].memory.(hostMemory)[testLayout.targetOffset()] == 0 {
			time.Sleep(time.Millisecond)
		}
		ibvtest.SetFault("rc1", ibvtest.Silent)
		time.Sleep(400 * time.Millisecond)
		ibvtest.SetFault("rc1", ibvtest.Healthy)
	}()
	if readings := l.mustPass(t, Test{Verb: Write, Bytes: 64, QPs: 1, Duration: 300 * time.Millisecond}); readings[0].Stall < maxTick {
		t.Error(readings[0].Stall)
	}
}

func TestTheHotLoopAllocatesNothing(t *testing.T) {
	l := connect(t, configOf("rc0"), configOf("rc1"))
	for _, verb := range []Verb{Write, Send} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		readings := l.mustPass(t, Test{Verb: verb, Bytes: 8, QPs: 1, Bidirectional: true, Duration: 50 * time.Millisecond})
		runtime.ReadMemStats(&after)
		if allocations := after.Mallocs - before.Mallocs; allocations > 100 {
			t.Errorf("%s: %d allocations, at %.0f bytes a second", verb, allocations, readings[0].BytesPerSecond)
		}
	}
}

func TestWhatStopsAPortIsSaidWithItsFix(t *testing.T) {
	needStandIn(t)
	ibvtest.SetFault("rc0", ibvtest.NoMemlock)
	defer ibvtest.SetFault("rc0", ibvtest.Healthy)
	for name, want := range map[string]string{
		"locked0": "ibv_open_device: permission denied. Let this user read and write /dev/infiniband",
		"absent0": "libibverbs does not list it. Install the NIC's provider",
		"rc0":     "cannot allocate memory. Set memlock to unlimited",
	} {
		_, fault := Open(configOf(name), nil)
		if fault == nil || fault.Cause != Setup || !strings.Contains(fault.Problem+". "+fault.Remedy, want) {
			t.Errorf("%s: %v", name, fault)
		}
	}
}

// fakeGPU is host memory that is reached as a GPU's is.
type fakeGPU struct{ hostMemory }

func allocateOnFakeGPU(_ string, bytes int) (device.RDMAMemory, error) {
	mapped, err := unix.Mmap(-1, 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	return fakeGPU{mapped}, err
}

func (fakeGPU) DMABuf(bool) (int, error) { return unix.Open(os.DevNull, unix.O_RDONLY, 0) }

func (g fakeGPU) ReadAt(into []byte, offset int) error {
	copy(into, g.hostMemory[offset:])
	return nil
}

func TestGPUMemoryByDataDirectAndByPeerMemory(t *testing.T) {
	direct, peerMemory := configOf("direct0"), configOf("rc1")
	direct.GPU = "0009:06:00.0"
	direct.DMABuf = true
	direct.DataDirect = true
	direct.TrafficClass = 104
	direct.GIDIndex = 0
	peerMemory.GPU = "0000:18:00.0"
	l := connect(t, direct, peerMemory)
	for _, test := range everyKind(2) {
		l.mustPass(t, test)
	}
	capabilities, _ := Probe("direct0", 1)
	registered := ibvtest.Count("direct0", ibvtest.DataDirectRegions) > 0
	if !registered || capabilities.DataDirect != "0009:03:00.0" || ibvtest.Count("direct0", ibvtest.TrafficClass) != 104 {
		t.Error(registered, capabilities)
	}
}
