package inventory

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"ridgeline/internal/inventory/sysfs"
)

// maxSampledCPUs keeps a reading quick on a large machine.
const maxSampledCPUs = 16

// processorChips are the hwmon drivers whose first temperature is a package's.
var processorChips = []string{"coretemp", "k10temp", "zenpower", "cpu_thermal"}

// Sensors are the sysfs files with the processors' clocks, temperatures, throttle counts and energy.
type Sensors struct {
	clocks, temperatures, throttles []string
	// packages are the RAPL directories of the CPU packages. energies has the last reading of each, in microjoules.
	packages []string
	energies map[string]int64
}

// FindSensors finds the sensors of the CPUs with these IDs. Temperature and energy are of every package.
func FindSensors(root string, ids []int) *Sensors {
	s := &Sensors{energies: map[string]int64{}}
	stride := (len(ids) + maxSampledCPUs - 1) / maxSampledCPUs
	for i := 0; i < len(ids); i += stride {
		dir := filepath.Join(root, cpuDir, "cpu"+strconv.Itoa(ids[i]))
		s.clocks = append(s.clocks, filepath.Join(dir, "cpufreq/scaling_cur_freq"))
		s.throttles = append(s.throttles,
			filepath.Join(dir, "thermal_throttle/core_throttle_count"),
			filepath.Join(dir, "thermal_throttle/package_throttle_count"))
	}
	isProcessorChip := func(name string) bool { return slices.Contains(processorChips, name) }
	for _, dir := range dirsByLabel(root, "sys/class/hwmon", "hwmon", "name", isProcessorChip) {
		s.temperatures = append(s.temperatures, filepath.Join(dir, "temp1_input"))
	}
	if s.temperatures == nil {
		ofProcessor := func(kind string) bool {
			return kind == "x86_pkg_temp" || strings.Contains(strings.ToLower(kind), "cpu")
		}
		for _, dir := range dirsByLabel(root, "sys/class/thermal", "thermal_zone", "type", ofProcessor) {
			s.temperatures = append(s.temperatures, filepath.Join(dir, "temp"))
		}
	}
	isPackage := func(name string) bool { return strings.HasPrefix(name, "package") }
	// The colon leaves out intel-rapl-mmio, which counts the same packages again.
	s.packages = dirsByLabel(root, "sys/class/powercap", "intel-rapl:", "name", isPackage)
	return s
}

// dirsByLabel lists the directories of a sysfs class whose names start with prefix, and whose file named label has a wanted text.
func dirsByLabel(root, class, prefix, label string, wanted func(string) bool) (dirs []string) {
	for _, name := range sysfs.Entries(filepath.Join(root, class), prefix) {
		if dir := filepath.Join(root, class, name); wanted(sysfs.Text(dir, label)) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// readAll reads a number from each file. It returns their sum, the largest, and how many files were readable.
func readAll(files []string) (sum, largest int64, read int) {
	for _, file := range files {
		if n, ok := sysfs.Int(file); ok {
			sum += n
			largest = max(largest, n)
			read++
		}
	}
	return sum, largest, read
}

// ClockMHz is the mean clock of the sampled CPUs.
func (s *Sensors) ClockMHz() (float64, bool) {
	kHz, _, read := readAll(s.clocks)
	return float64(kHz) / 1e3 / float64(max(read, 1)), read > 0
}

// TemperatureC is the temperature of the hottest package.
func (s *Sensors) TemperatureC() (float64, bool) {
	_, thousandths, read := readAll(s.temperatures)
	return float64(thousandths) / 1e3, read > 0
}

// ThermalThrottles returns a counter that rises each time a core or a package is throttled for heat.
func (s *Sensors) ThermalThrottles() (int64, bool) {
	count, _, read := readAll(s.throttles)
	return count, read > 0
}

// JoulesSince returns the energy that the CPU packages have used since the last call. Most kernels let only root read it.
func (s *Sensors) JoulesSince() (joules float64, ok bool) {
	ok = len(s.packages) > 0
	for _, dir := range s.packages {
		before, known := s.energies[dir]
		now, read := sysfs.Int(dir, "energy_uj")
		delete(s.energies, dir)
		if read {
			s.energies[dir] = now
		}
		if now < before { // the counter wrapped
			span, _ := sysfs.Int(dir, "max_energy_range_uj")
			now += span
		}
		joules += float64(now-before) / 1e6
		ok = ok && known && read && now >= before
	}
	return joules, ok
}

// MemoryErrors returns the ECC errors that the memory controllers have counted since boot, from EDAC.
func MemoryErrors(root string) (corrected, uncorrected int64, ok bool) {
	dir := filepath.Join(root, "sys/devices/system/edac/mc")
	for _, controller := range sysfs.Entries(dir, "mc") {
		ceCount, hasCE := sysfs.Int(dir, controller, "ce_count")
		ueCount, hasUE := sysfs.Int(dir, controller, "ue_count")
		if hasCE && hasUE {
			corrected += ceCount
			uncorrected += ueCount
			ok = true
		}
	}
	return corrected, uncorrected, ok
}
