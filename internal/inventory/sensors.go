package inventory

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"ridgeline/internal/inventory/sysfs"
)

// mostSampledCPUs keeps a reading quick on a large machine.
const mostSampledCPUs = 16

// processorChips are the hwmon drivers whose first temperature is a package's.
var processorChips = []string{"coretemp", "k10temp", "zenpower", "cpu_thermal"}

// Sensors are the files that tell of the processors' state.
type Sensors struct {
	clocks, temperatures, throttles []string
	// packages are RAPL's directories, and energies their last readings.
	packages []string
	energies map[string]int64
}

// FindSensors looks for those of the CPUs with these IDs. Temperature and energy are of every package.
func FindSensors(root string, ids []int) *Sensors {
	s := &Sensors{energies: map[string]int64{}}
	for i := 0; i < len(ids); i += (len(ids) + mostSampledCPUs - 1) / mostSampledCPUs {
		dir := filepath.Join(root, cpuDir, "cpu"+strconv.Itoa(ids[i]))
		s.clocks = append(s.clocks, filepath.Join(dir, "cpufreq/scaling_cur_freq"))
		s.throttles = append(s.throttles, filepath.Join(dir, "thermal_throttle/core_throttle_count"), filepath.Join(dir, "thermal_throttle/package_throttle_count"))
	}
	for _, dir := range labelled(root, "sys/class/hwmon", "hwmon", "name", func(name string) bool { return slices.Contains(processorChips, name) }) {
		s.temperatures = append(s.temperatures, filepath.Join(dir, "temp1_input"))
	}
	if s.temperatures == nil {
		ofProcessor := func(kind string) bool {
			return kind == "x86_pkg_temp" || strings.Contains(strings.ToLower(kind), "cpu")
		}
		for _, dir := range labelled(root, "sys/class/thermal", "thermal_zone", "type", ofProcessor) {
			s.temperatures = append(s.temperatures, filepath.Join(dir, "temp"))
		}
	}
	// The colon leaves out intel-rapl-mmio, which counts the same packages again.
	s.packages = labelled(root, "sys/class/powercap", "intel-rapl:", "name", func(name string) bool { return strings.HasPrefix(name, "package") })
	return s
}

// labelled lists the directories of a class whose label is wanted.
func labelled(root, class, prefix, label string, wanted func(string) bool) (dirs []string) {
	for _, name := range sysfs.Entries(filepath.Join(root, class), prefix) {
		if dir := filepath.Join(root, class, name); wanted(sysfs.Text(dir, label)) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// readAll returns the sum and the largest of the files' numbers, and how many had one.
func readAll(files []string) (sum, most int64, read int) {
	for _, file := range files {
		if n, ok := sysfs.Int(file); ok {
			sum, most, read = sum+n, max(most, n), read+1
		}
	}
	return sum, most, read
}

// ClockMHz is the CPUs' mean.
func (s *Sensors) ClockMHz() (float64, bool) {
	kHz, _, read := readAll(s.clocks)
	return float64(kHz) / 1e3 / float64(max(read, 1)), read > 0
}

// TemperatureC is the hottest package's.
func (s *Sensors) TemperatureC() (float64, bool) {
	_, thousandths, read := readAll(s.temperatures)
	return float64(thousandths) / 1e3, read > 0
}

// ThermalThrottles rises each time that heat slows a core or a package.
func (s *Sensors) ThermalThrottles() (int64, bool) {
	count, _, read := readAll(s.throttles)
	return count, read > 0
}

// JoulesSince is what the packages have used since it was last called. Most kernels let only root read it.
func (s *Sensors) JoulesSince() (joules float64, ok bool) {
	ok = len(s.packages) > 0
	for _, dir := range s.packages {
		before, known := s.energies[dir]
		now, read := sysfs.Int(dir, "energy_uj")
		if delete(s.energies, dir); read {
			s.energies[dir] = now
		}
		if now < before {
			span, _ := sysfs.Int(dir, "max_energy_range_uj")
			now += span
		}
		joules, ok = joules+float64(now-before)/1e6, ok && known && read && now >= before
	}
	return joules, ok
}

// MemoryErrors are what the memory controllers have counted since the machine started.
func MemoryErrors(root string) (corrected, uncorrected int64, ok bool) {
	dir := filepath.Join(root, "sys/devices/system/edac/mc")
	for _, controller := range sysfs.Entries(dir, "mc") {
		mended, readMended := sysfs.Int(dir, controller, "ce_count")
		lost, readLost := sysfs.Int(dir, controller, "ue_count")
		if readMended && readLost {
			corrected, uncorrected, ok = corrected+mended, uncorrected+lost, true
		}
	}
	return corrected, uncorrected, ok
}
