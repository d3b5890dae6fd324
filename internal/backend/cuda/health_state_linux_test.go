package cuda

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"ridgeline/internal/backend/cuda/cudatest"
	"ridgeline/internal/backend/cuda/nvml"
	"ridgeline/internal/backend/cuda/nvml/nvmltest"
	"ridgeline/internal/inventory"
	"ridgeline/internal/record"
)

// fakeState returns a function that reads the GPUs' state from the fake NVML of package nvmltest, with the given settings.
func fakeState(t *testing.T) func(settings string, timeout time.Duration) inventory.DriverState {
	library := nvml.At(nvmltest.Build(t))
	path := filepath.Join(t.TempDir(), "settings")
	t.Setenv(nvmltest.Variable, path)
	return func(settings string, timeout time.Duration) inventory.DriverState {
		must(0, os.WriteFile(path, []byte(settings), 0o644))
		return readState(library, timeout)
	}
}

// changedReadings lists the readings that differ from a healthy GPU's, as "name=value", or as "-name" for one that is missing.
func changedReadings(healthy, gpu inventory.GPUState) string {
	before := record.MetricsOf(healthy.Readings)
	after := record.MetricsOf(gpu.Readings)
	var changes []string
	for name := range before {
		if _, kept := after[name]; !kept {
			changes = append(changes, "-"+name)
		}
	}
	for name, value := range after {
		if was, known := before[name]; !known || was != value {
			changes = append(changes, fmt.Sprintf("%s=%g", name, value))
		}
	}
	slices.Sort(changes)
	return strings.Join(changes, " ")
}

func TestEachReadingComesFromItsOwnCall(t *testing.T) {
	read := fakeState(t)
	driver := read("", time.Minute)
	healthy := driver.GPUs[0]
	expectEqual(t, fmt.Sprintln(driver.Version, healthy.Address, healthy.Model, healthy.UUID, healthy.Serial, healthy.ModuleID, healthy.MemoryBytes),
		"580.178.04 0000:13:00.0 NVIDIA H200 0123456789abcdef0123000000000000 1650000000000 6 150754820096\n")
	nonzero := record.MetricsOf(healthy.Readings)
	maps.DeleteFunc(nonzero, func(_ string, value float64) bool { return value == 0 })
	expectEqual(t, nonzero, map[string]float64{
		"ecc_enabled": 1, "persistence_mode": 1, "pcie_width": 16, "pcie_max_width": 16, "pcie_generation": 5, "pcie_max_generation": 5,
		"power_limit_w": 700, "default_power_limit_w": 700, "application_clock_mhz": 1980, "default_application_clock_mhz": 1980,
		"temperature_c": 37, "temperature_limit_c": 87, "memory_temperature_c": 40, "memory_temperature_limit_c": 95,
	})
	for settings, want := range map[string]string{
		"ecc=12 ecc_corrected=3 ecc_mode=0":            "ecc_corrected=3 ecc_enabled=0 ecc_uncorrected=12",
		"sram_parity=1 sram_secded=2 sram_threshold=1": "sram_threshold_exceeded=1 sram_uncorrected=3",
		"rows=4 remap_pending=1 full_banks=2":          "banks_without_spare_rows=2 remap_pending=1 remapped_rows=4",
		"remap_failed=1 recovery=2 inforom=1":          "inforom_corrupt=1 recovery_action=2 remap_failed=1",
		"rows=-1 pages=61 pages_pending=1": "-banks_without_spare_rows -remap_failed -remap_pending -remapped_rows " +
			"retired_pages=61 retirement_pending=1",
		"status=16":                                "-ecc_corrected -ecc_uncorrected recovery_action=1",
		"recovery=-1 memory_c=-1":                  "-memory_temperature_c -recovery_action",
		"links=18 links_down=3 link_errors=9":      "link_errors=9 links_down=3 links_up=15",
		"fabric=2":                                 "fabric_state=2",
		"fabric=3 fabric_status=3":                 "",
		"fabric=3 clique=7 degraded=1":             "fabric_clique=7 fabric_degraded=1 fabric_state=3 fabric_status=0",
		"fabric=3 fabric_status=999":               "fabric_clique=0 fabric_degraded=0 fabric_state=3 fabric_status=999",
		"width=8 generation=1 replays=5":           "pcie_generation=1 pcie_replays=5 pcie_width=8",
		"power_mw=500000 clock=345 die_c=90":       "application_clock_mhz=345 power_limit_w=500 temperature_c=90",
		"mig=1 compute_mode=3 persistence=0":       "compute_mode=3 mig_enabled=1 persistence_mode=0",
		"reasons=0x88":                             "slowed_down=1",
		"reasons=4 brief_reasons=8 utilization=99": "utilization_percent=99",
	} {
		if got := changedReadings(healthy, read(settings, time.Minute).GPUs[0]); got != want {
			t.Errorf("%s: got %q, want %q", settings, got, want)
		}
	}
}

func TestLostOrForbiddenGPUDoesNotHideTheOthers(t *testing.T) {
	read := fakeState(t)
	var got []string
	for _, gpu := range read("gpus=5 handle:1=999 handle:2=4 status:3=15", time.Minute).GPUs {
		got = append(got, fmt.Sprint(gpu.Address, " ", gpu.Lost != "", " ", gpu.Readings.InfoROMCorrupt != nil))
	}
	expectEqual(t, got, []string{" true false", "0000:13:00.0 false true", "0000:43:00.0 true false", "0000:53:00.0 false true"})

	for settings, isLost := range map[string]bool{
		"status=999 die_status=999": true, "status=10 die_status=10": true,
		"status=999": false, "die_status=999": false, "status=3 die_status=3": false, "status=16 die_status=16": false,
	} {
		if gpu := read(settings, time.Minute).GPUs[0]; (gpu.Lost != "") != isLost {
			t.Errorf("%s: %+v", settings, gpu)
		}
	}

	// The driver is not loaded, its library is of another version, or a container has lost its devices.
	for _, status := range []string{"9", "18", "999"} {
		if driver := read("init="+status, time.Minute); driver.Unavailable == "" || driver.Failure != "" {
			t.Errorf("status %s: %+v", status, driver)
		}
	}
	if driver := read("init=11", time.Minute); driver.Failure == "" {
		t.Errorf("an interrupt problem: %+v", driver)
	}
}

func TestAHungCallIsNamed(t *testing.T) {
	read := fakeState(t)
	gpus := read("gpus=2 sleep:0=3600", time.Second).GPUs
	if gpus[0].HungIn != "its remapped rows" || gpus[0].Serial == "" || gpus[1].HungIn != "" {
		t.Errorf("%+v", gpus)
	}
}

func TestTheStateOfARealGPU(t *testing.T) {
	cudatest.SkipWithout(t, nvml.System.Init())
	driver := ReadState(inventory.StateRequest{Timeout: time.Minute})
	if len(driver.GPUs) == 0 || driver.Version == "" {
		t.Fatalf("%+v", driver)
	}
	for _, gpu := range driver.GPUs {
		r := gpu.Readings
		if gpu.Lost != "" || gpu.HungIn != "" || len(gpu.UUID) != 32 || gpu.MemoryBytes < 1<<30 || r.TemperatureC == nil || r.PCIeWidth == nil {
			t.Errorf("%+v", gpu)
		}
		t.Log(gpu.Model, record.MetricsOf(r))
	}
}
