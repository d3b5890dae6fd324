package inventory

import "time"

// A StateRequest asks a driver for its DriverState.
type StateRequest struct {
	// Timeout is how long one query may take before the driver counts as hung.
	Timeout time.Duration
	// HasSwitches says that the node has NVSwitches, whose Fabric Manager must be running.
	HasSwitches bool
}

// A GPUState is what the driver reports of one GPU without running anything on it. A string that is not reported is "".
type GPUState struct {
	// Address is the PCI address, in sysfs's form. It is empty if the GPU failed before the driver gave its address.
	Address                              string
	Model, UUID, Serial, ModuleID, VBIOS string
	MemoryBytes                          int64
	Readings                             GPUReadings

	// Slowdowns are the hardware throttle reasons that stayed active through several samples.
	Slowdowns []string
	// LinksDown are the numbers of the NVLinks that are down.
	LinksDown []int
	// ClusterUUID names the NVLink domain that spans several nodes, if there is one.
	ClusterUUID string

	// Lost is the driver's error for a GPU that it cannot reach. HungIn names a driver query that did not return.
	Lost, HungIn string
}

// GPUReadings are a GPU's counters, settings and sensor values. A reading that the GPU does not report is nil,
// and a flag is 0 or 1. Errors are counted since the driver was loaded.
type GPUReadings struct {
	ECCEnabled     *int64 `json:"ecc_enabled"`
	ECCCorrected   *int64 `json:"ecc_corrected"`
	ECCUncorrected *int64 `json:"ecc_uncorrected"`
	// SRAMThresholdExceeded says that the SRAM has had enough uncorrected errors, over the GPU's life, for a replacement.
	SRAMUncorrected       *int64 `json:"sram_uncorrected"`
	SRAMThresholdExceeded *int64 `json:"sram_threshold_exceeded"`

	RemappedRows       *int64 `json:"remapped_rows"`
	RemapPending       *int64 `json:"remap_pending"`
	RemapFailed        *int64 `json:"remap_failed"`
	BanksWithoutSpares *int64 `json:"banks_without_spare_rows"`
	// GPUs without row remapping retire memory pages instead. AMD calls retired pages "bad pages".
	RetiredPages     *int64 `json:"retired_pages"`
	RetirePending    *int64 `json:"retirement_pending"`
	UnretirablePages *int64 `json:"unretirable_pages"`

	// RecoveryAction is an nvmlDeviceGpuRecoveryAction_t, which is 0 where none is needed.
	RecoveryAction *int64 `json:"recovery_action"`
	InfoROMCorrupt *int64 `json:"inforom_corrupt"`

	// The links are NVLink or xGMI. XGMIPeers counts the GPUs that xGMI joins this one to.
	LinksUp    *int64 `json:"links_up"`
	LinksDown  *int64 `json:"links_down"`
	LinkErrors *int64 `json:"link_errors"`
	XGMIPeers  *int64 `json:"xgmi_peers"`
	// FabricState is an nvmlGpuFabricState_t, and FabricStatus the nvmlReturn_t of a registration that has completed.
	FabricState    *int64 `json:"fabric_state"`
	FabricStatus   *int64 `json:"fabric_status"`
	FabricClique   *int64 `json:"fabric_clique"`
	FabricDegraded *int64 `json:"fabric_degraded"`

	// PCIeMaxWidth and PCIeMaxGeneration are the best that both the GPU and its slot support.
	PCIeWidth         *int64 `json:"pcie_width"`
	PCIeMaxWidth      *int64 `json:"pcie_max_width"`
	PCIeGeneration    *int64 `json:"pcie_generation"`
	PCIeMaxGeneration *int64 `json:"pcie_max_generation"`
	PCIeReplays       *int64 `json:"pcie_replays"`

	UtilizationPercent *int64 `json:"utilization_percent"`
	PowerLimitW        *int64 `json:"power_limit_w"`
	DefaultPowerLimitW *int64 `json:"default_power_limit_w"`
	// The application clocks are settings, and not the frequency at which the GPU is running now.
	ClockMHz        *int64 `json:"application_clock_mhz"`
	DefaultClockMHz *int64 `json:"default_application_clock_mhz"`
	// A temperature limit is where the GPU starts to throttle. SlowedDown is 1 if GPUState.Slowdowns is not empty.
	TemperatureC            *int64 `json:"temperature_c"`
	TemperatureLimitC       *int64 `json:"temperature_limit_c"`
	MemoryTemperatureC      *int64 `json:"memory_temperature_c"`
	MemoryTemperatureLimitC *int64 `json:"memory_temperature_limit_c"`
	SlowedDown              *int64 `json:"slowed_down"`

	MIGEnabled *int64 `json:"mig_enabled"`
	// ComputeMode is an nvmlComputeMode_t, which is 0 by default.
	ComputeMode     *int64 `json:"compute_mode"`
	PersistenceMode *int64 `json:"persistence_mode"`
}

// A DriverState is what one vendor's driver reports of all its GPUs.
type DriverState struct {
	Version string
	// GPUs are those that the process may query, in PCI order.
	GPUs []GPUState
	// Unavailable says why the driver cannot be queried, as when it is not installed. It does not mean a hardware fault.
	Unavailable string
	// Failure is the error of a driver that is installed and fails to initialize. HungIn names a query that did not return.
	Failure, HungIn string
	// FabricNotReady is CUDA's error while it waits for the Fabric Manager. It is set only where the GPUs report no FabricState.
	FabricNotReady string
	// Restricted says that the driver has GPUs which this process may not query.
	Restricted bool
}

// Flag converts a boolean to a reading of 0 or 1.
func Flag(set bool) *int64 {
	if set {
		return new(int64(1))
	}
	return new(int64(0))
}
