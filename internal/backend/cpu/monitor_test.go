package cpu

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/measure"
)

func writeFiles(t *testing.T, root string, files map[string]string) {
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		} else if err := os.WriteFile(path, []byte(text+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAMonitorWithNothingToRead(t *testing.T) {
	m := newMonitor(t.TempDir(), []int{0, 1})
	r := m.ReadSensors()
	v := m.HealthCounters()
	if !reflect.DeepEqual(r, measure.Reading{ThrottleUnknown: true}) || !reflect.DeepEqual(v, device.HealthCounters{}) {
		t.Errorf("%+v, %+v", r, v)
	}
}

func TestMonitorReportsOnlyChangesSinceItOpened(t *testing.T) {
	const cpus, rapl, edac = "sys/devices/system/cpu/", "sys/class/powercap/intel-rapl:0", "sys/devices/system/edac/mc/mc0/"
	root := t.TempDir()
	writeFiles(t, root, map[string]string{
		cpus + "cpu0/cpufreq/scaling_cur_freq":             "2000000",
		cpus + "cpu1/cpufreq/scaling_cur_freq":             "3000000",
		cpus + "cpu2/cpufreq/scaling_cur_freq":             "800000",
		cpus + "cpu0/thermal_throttle/core_throttle_count": "12",
		"sys/class/hwmon/hwmon0/name":                      "nvme",
		"sys/class/hwmon/hwmon0/temp1_input":               "90000",
		"sys/class/hwmon/hwmon1/name":                      "coretemp",
		"sys/class/hwmon/hwmon1/temp1_input":               "64500",
		rapl + "/name":                                     "package-0",
		rapl + "/energy_uj":                                "900000000000",
		rapl + "/max_energy_range_uj":                      "1000000000000",
		rapl + ":0/name":                                   "dram",
		rapl + ":0/energy_uj":                              "0",
		edac + "ce_count":                                  "40",
		edac + "ue_count":                                  "1",
		"proc/self/task/1/schedstat":                       "0 0 0",
		"proc/self/task/2/schedstat":                       "0 0 0",
	})
	m := newMonitor(root, []int{0, 1})
	if r := m.ReadSensors(); !reflect.DeepEqual(r, measure.Reading{ClockMHz: 2500, TemperatureC: 64.5}) {
		t.Errorf("%+v", r)
	}
	writeFiles(t, root, map[string]string{
		cpus + "cpu0/thermal_throttle/core_throttle_count": "13", edac + "ce_count": "43",
		rapl + "/energy_uj": "100000000000", rapl + ":0/energy_uj": "5000000000000",
		// In 1000 s, the first thread waits 400 s for a CPU. The second runs too little to be counted.
		"proc/self/task/1/schedstat": "600000000000 400000000000 9", "proc/self/task/2/schedstat": "1 500000000000 9",
	})
	m.lastSensorRead = time.Now().Add(-1000 * time.Second)
	m.lastCounterRead = time.Now().Add(-1000 * time.Second)
	r := m.ReadSensors()
	v := m.HealthCounters()
	if r.PowerW < 190 || r.PowerW > 200 || !slices.Equal(r.Throttle, []string{measure.HardwareThermal}) {
		t.Errorf("%+v", r)
	}
	if v.BusyShare < 0.38 || v.BusyShare > 0.4 || !maps.Equal(v.Events, map[string]int64{
		device.ECCCorrected:   3,
		device.ECCUncorrected: 0,
	}) {
		t.Errorf("%+v", v)
	}
}
