package cuda

import (
	"maps"
	"path/filepath"
	"reflect"
	"testing"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
)

const bareNVML = `
	int nvmlInit_v2(void) { return 0; }
	int nvmlDeviceGetHandleByPciBusId_v2(const char *address, long *gpu) { *gpu = 7; return 0; }
	int nvmlDeviceGetTemperature(long gpu, int sensor, unsigned *degrees) { *degrees = 71; return gpu != 7 || sensor != 0; }`

// This NVML is of an older card: it supports little, lacks the newer functions, and retires a page between any two looks.
const partialNVML = bareNVML + `
	int nvmlDeviceGetPowerUsage(long gpu, unsigned *milliwatts) { return 3; }
	int nvmlDeviceGetTotalEccErrors(long gpu, int type, int counter, unsigned long long *count) { return 3; }
	int nvmlDeviceGetRetiredPages(long gpu, int cause, unsigned *count, unsigned long long *addresses) {
		static unsigned pages;
		*count = cause == 1 ? ++pages : 0;
		return *count ? 7 : 0;
	}`

// This one's card has a history of faults, and has more when strike is called.
const eventfulNVML = bareNVML + `
	typedef struct { long device; unsigned long long type, data; unsigned instance, compute; } Event;
	typedef struct { unsigned pid; unsigned long long memory; unsigned instance, compute; } Process;
	static int struck, queued, listening;
	int strike(void) { struck = 1; queued = listening ? 3 : 0; return 0; }
	int nvmlDeviceGetClockInfo(long gpu, int clock, unsigned *mhz) { *mhz = 1200; return clock != 1; }
	int nvmlDeviceGetPowerUsage(long gpu, unsigned *milliwatts) { *milliwatts = 699500; return 0; }
	int nvmlDeviceGetCurrentClocksEventReasons(long gpu, unsigned long long *reasons) { *reasons = 0x44; return 0; }
	int nvmlDeviceGetTotalEccErrors(long gpu, int type, int counter, unsigned long long *count) {
		*count = (1ull << 33) + struck * (type == 0 ? 5 : 2);
		return counter != 0;
	}
	int nvmlDeviceGetRemappedRows(long gpu, unsigned *corrected, unsigned *uncorrected, unsigned *pending, unsigned *failed) {
		*corrected = 4; *uncorrected = 1 + struck; *pending = struck; *failed = 0;
		return 0;
	}
	int nvmlEventSetCreate(long *set) { *set = 9; return 0; }
	int nvmlEventSetFree(long set) { return 0; }
	int nvmlDeviceRegisterEvents(long gpu, unsigned long long types, long set) { listening = gpu == 7 && types == 8 && set == 9; return 0; }
	int nvmlEventSetWait_v2(long set, Event *event, unsigned ms) {
		if (!queued) return 10;
		*event = (Event){7, 8, queued-- == 3 ? 48 : 63};
		return 0;
	}
	int nvmlDeviceGetComputeRunningProcesses_v3(long gpu, unsigned *count, Process *all) {
		for (int i = 0; i < 3; i++) all[i] = (Process){100 + i * struck, 1 << 30};
		*count = 3;
		return 0;
	}`

func standIn(t *testing.T, source string) (*sensor, *health) {
	path := filepath.Join(t.TempDir(), "libnvidia-ml.so.1")
	if source != "" {
		compileLibrary(t, path, source)
	}
	s := openSensorBy(&library{files: []string{path}}, "0000:3b:00.0")
	h := watchHealth(s)
	t.Cleanup(s.close)
	t.Cleanup(h.Close)
	return s, h
}

func expectEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestHealthWithoutNVML(t *testing.T) {
	s, h := standIn(t, "")
	expectEqual(t, *s.read(), measure.Reading{ThrottleUnknown: true})
	expectEqual(t, h.vitals(), device.HealthCounters{})
}

func TestAnUnsupportedFieldCostsOnlyItself(t *testing.T) {
	s, h := standIn(t, partialNVML)
	expectEqual(t, *s.read(), measure.Reading{TemperatureC: 71, ThrottleUnknown: true})
	expectEqual(t, h.vitals(), device.HealthCounters{Events: map[string]int64{device.RetiredPages: 1}})
}

func TestOnlyNewEventsCount(t *testing.T) {
	s, h := standIn(t, eventfulNVML)
	expectEqual(t, *s.read(), measure.Reading{ClockMHz: 1200, PowerW: 699.5, TemperatureC: 71, Throttle: []string{measure.PowerCap, measure.HardwareThermal}})
	quiet := map[string]int64{device.ECCCorrected: 0, device.ECCUncorrected: 0, device.RemappedRows: 0, device.RemapFailures: 0, device.Xids: 0}
	expectEqual(t, h.vitals(), device.HealthCounters{Events: quiet})

	must(0, s.nvml.call("strike"))
	struck := maps.Clone(quiet)
	maps.Copy(struck, map[string]int64{device.ECCCorrected: 5, device.ECCUncorrected: 2, device.RemappedRows: 1, device.Xids: 3})
	expectEqual(t, h.vitals(), device.HealthCounters{Events: struck, XidCodes: []int{48, 63}, OtherProcesses: 2})
	expectEqual(t, h.vitals(), device.HealthCounters{Events: quiet, OtherProcesses: 2})
}
