package cuda

import (
	"maps"
	"path/filepath"
	"reflect"
	"testing"

	"ridgeline/internal/backend/cuda/cudatest"
	"ridgeline/internal/backend/cuda/dynlib"
	"ridgeline/internal/backend/cuda/nvml"
	"ridgeline/internal/device"
	"ridgeline/internal/measure"
)

const minimalNVML = `
	int nvmlInit_v2(void) { return 0; }
	int nvmlDeviceGetHandleByPciBusId_v2(const char *address, long *gpu) { *gpu = 7; return 0; }
	int nvmlDeviceGetTemperature(long gpu, int sensor, unsigned *degrees) { *degrees = 71; return gpu != 7 || sensor != 0; }`

// partialNVML fakes an older GPU: it supports few queries, lacks the newer functions, and retires a page between any two reads.
const partialNVML = minimalNVML + `
	int nvmlDeviceGetPowerUsage(long gpu, unsigned *milliwatts) { return 3; }
	int nvmlDeviceGetTotalEccErrors(long gpu, int type, int counter, unsigned long long *count) { return 3; }
	int nvmlDeviceGetRetiredPages(long gpu, int cause, unsigned *count, unsigned long long *addresses) {
		static unsigned pages;
		*count = cause == 1 ? ++pages : 0;
		return *count ? 7 : 0;
	}`

// faultyNVML fakes a GPU that has had faults in the past, and has more when injectFaults is called.
const faultyNVML = minimalNVML + `
	typedef struct { long device; unsigned long long type, data; unsigned instance, compute; } Event;
	typedef struct { unsigned pid; unsigned long long memory; unsigned instance, compute; } Process;
	static int faulty, queued, listening;
	int injectFaults(void) { faulty = 1; queued = listening ? 4 : 0; return 0; }
	int nvmlDeviceGetClockInfo(long gpu, int clock, unsigned *mhz) { *mhz = 1200; return clock != 1; }
	int nvmlDeviceGetPowerUsage(long gpu, unsigned *milliwatts) { *milliwatts = 699500; return 0; }
	int nvmlDeviceGetCurrentClocksEventReasons(long gpu, unsigned long long *reasons) { *reasons = 0x44; return 0; }
	int nvmlDeviceGetTotalEccErrors(long gpu, int type, int counter, unsigned long long *count) {
		*count = (1ull << 33) + faulty * (type == 0 ? 5 : 2);
		return counter != 0;
	}
	int nvmlDeviceGetRemappedRows(long gpu, unsigned *corrected, unsigned *uncorrected, unsigned *pending, unsigned *failed) {
		*corrected = 4; *uncorrected = 1 + faulty; *pending = faulty; *failed = 0;
		return 0;
	}
	int nvmlEventSetCreate(long *set) { *set = 9; return 0; }
	int nvmlEventSetFree(long set) { return 0; }
	int nvmlDeviceRegisterEvents(long gpu, unsigned long long types, long set) {
		listening = gpu == 7 && types == 8 && set == 9;
		return 0;
	}
	int nvmlEventSetWait_v2(long set, Event *event, unsigned ms) {
		if (!queued) return 10;
		*event = (Event){7, 8, (int[]){63, 63, 31, 48}[--queued]};
		return 0;
	}
	int nvmlDeviceGetComputeRunningProcesses_v3(long gpu, unsigned *count, Process *all) {
		for (int i = 0; i < 3; i++) all[i] = (Process){100 + i * faulty, 1 << 30};
		*count = 3;
		return 0;
	}`

// openFakeNVML compiles a fake NVML and opens its GPU. With no source, the library is missing.
// It also returns the library itself, for calls that the real one does not have.
func openFakeNVML(t *testing.T, source string) (*sensor, *healthWatcher, *dynlib.Library) {
	path := filepath.Join(t.TempDir(), "libnvidia-ml.so.1")
	if source != "" {
		cudatest.CompileLibrary(t, path, source)
	}
	s := openSensor(nvml.At(path), "0000:3b:00.0")
	h := watchHealth(s)
	t.Cleanup(s.close)
	t.Cleanup(h.close)
	return s, h, &dynlib.Library{Files: []string{path}}
}

func expectEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestHealthWithoutNVML(t *testing.T) {
	s, h, _ := openFakeNVML(t, "")
	expectEqual(t, *s.read(), measure.Reading{ThrottleUnknown: true})
	expectEqual(t, h.read(), device.HealthCounters{})
}

func TestUnsupportedQueryDoesNotAffectOthers(t *testing.T) {
	s, h, _ := openFakeNVML(t, partialNVML)
	expectEqual(t, *s.read(), measure.Reading{TemperatureC: 71, ThrottleUnknown: true})
	expectEqual(t, h.read(), device.HealthCounters{Events: map[string]int64{device.RetiredPages: 1}})
}

func TestOnlyNewEventsCount(t *testing.T) {
	s, h, fake := openFakeNVML(t, faultyNVML)
	expectEqual(t, *s.read(), measure.Reading{
		ClockMHz:     1200,
		PowerW:       699.5,
		TemperatureC: 71,
		Throttle:     []string{measure.PowerCap, measure.HardwareThermal},
	})
	quiet := map[string]int64{
		device.ECCCorrected:   0,
		device.ECCUncorrected: 0,
		device.RemappedRows:   0,
		device.RemapFailures:  0,
		device.Xids:           0,
	}
	expectEqual(t, h.read(), device.HealthCounters{Events: quiet})

	must(0, fake.Call("injectFaults"))
	faulty := maps.Clone(quiet)
	maps.Copy(faulty, map[string]int64{device.ECCCorrected: 5, device.ECCUncorrected: 2, device.RemappedRows: 1, device.Xids: 3})
	expectEqual(t, h.read(), device.HealthCounters{Events: faulty, XidCodes: []int{48, 31, 63}, OtherProcesses: 2})
	expectEqual(t, h.read(), device.HealthCounters{Events: quiet, OtherProcesses: 2})
}
