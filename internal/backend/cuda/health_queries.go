package cuda

import (
	"encoding/hex"
	"fmt"
	"time"

	"ridgeline/internal/backend/cuda/nvml"
	"ridgeline/internal/inventory"
)

// A stateReader fills in one GPU's state. A value that the GPU does not report is left out, and the others are still read.
type stateReader struct {
	gpu nvml.Device
	inventory.GPUState
	// faults counts the calls that failed as they would on a faulty GPU.
	faults int
}

// stateQueries are made in this order for each GPU. If one hangs, its topic is reported as GPUState.HungIn.
var stateQueries = []struct {
	topic string
	read  func(*stateReader)
}{
	{"its identity", (*stateReader).readIdentity},
	{"its modes", (*stateReader).readModes},
	{"its ECC errors", (*stateReader).readECC},
	{"its remapped rows", (*stateReader).readRemapping},
	{"its recovery action", (*stateReader).readRecoveryAction},
	{"its NVLinks", (*stateReader).readNVLinks},
	{"its fabric state", (*stateReader).readFabric},
	{"its PCIe link", (*stateReader).readPCIe},
	{"its power and clocks", (*stateReader).readPowerAndClocks},
	{"its temperatures", (*stateReader).readTemperatures},
	{"its slowdowns", (*stateReader).readSlowdowns},
	{"its InfoROM", (*stateReader).readInfoROM},
}

// succeeded reports whether an NVML call succeeded. It also records an error that says that the GPU is lost or needs a reset, since
// any call may return one.
func (r *stateReader) succeeded(err error) bool {
	const actionReset = 1 // NVML_GPU_RECOVERY_ACTION_GPU_RESET
	switch {
	case nvml.HasStatus(err, nvml.ErrorGPUIsLost):
		r.Lost = err.Error()
	case nvml.HasStatus(err, nvml.ErrorResetRequired):
		r.Readings.RecoveryAction = new(int64(actionReset))
	case isFault(err):
		r.faults++
	}
	return err == nil
}

// number converts an NVML call's result to a reading, which is nil if the call failed. count, watts and text do the like for other types.
func (r *stateReader) number(value uint64, err error) *int64 {
	if !r.succeeded(err) {
		return nil
	}
	return new(int64(value))
}

func (r *stateReader) count(value int64, err error) *int64 { return r.number(uint64(value), err) }

func (r *stateReader) watts(milliwatts uint64, err error) *int64 {
	return r.number(milliwatts/1000, err)
}

func (r *stateReader) text(value string, err error) string {
	r.succeeded(err)
	return value
}

func (r *stateReader) readIdentity() {
	r.Model = r.text(r.gpu.Name())
	r.UUID = r.text(r.gpu.UUID())
	r.Serial = r.text(r.gpu.Serial())
	r.VBIOS = r.text(r.gpu.VBIOSVersion())
	if module := r.number(r.gpu.ModuleID()); module != nil {
		r.ModuleID = fmt.Sprint(*module)
	}
	if bytes := r.number(r.gpu.MemoryBytes()); bytes != nil {
		r.MemoryBytes = *bytes
	}
}

func (r *stateReader) readModes() {
	r.Readings.MIGEnabled = r.number(r.gpu.MIGMode())
	r.Readings.ComputeMode = r.number(r.gpu.ComputeMode())
	r.Readings.PersistenceMode = r.number(r.gpu.PersistenceMode())
}

func (r *stateReader) readECC() {
	r.Readings.ECCEnabled = r.number(r.gpu.ECCMode())
	r.Readings.ECCCorrected = r.count(r.gpu.VolatileECCErrors(nvml.MemoryErrorCorrected))
	r.Readings.ECCUncorrected = r.count(r.gpu.VolatileECCErrors(nvml.MemoryErrorUncorrected))
	if sram, err := r.gpu.SRAMStatus(); r.succeeded(err) {
		r.Readings.SRAMUncorrected = new(int64(sram.VolatileParity + sram.VolatileSECDED))
		r.Readings.SRAMThresholdExceeded = inventory.Flag(sram.ThresholdExceeded != 0)
	}
}

func (r *stateReader) readRemapping() {
	rows, err := r.gpu.RemappedRows()
	if !r.succeeded(err) {
		r.Readings.RetiredPages = r.count(r.gpu.RetiredPages())
		r.Readings.RetirePending = r.number(r.gpu.RetirementPending())
		return
	}
	r.Readings.RemappedRows = new(int64(rows.Corrected) + int64(rows.Uncorrected))
	r.Readings.RemapPending = inventory.Flag(rows.Pending != 0)
	r.Readings.RemapFailed = inventory.Flag(rows.Failed != 0)
	r.Readings.BanksWithoutSpares = r.number(r.gpu.BanksWithoutSpareRows())
}

func (r *stateReader) readRecoveryAction() {
	action := r.number(r.gpu.SumFields(nvml.Field{ID: nvml.FieldRecoveryAction}))
	// Keep the action that succeeded has recorded, if an earlier call failed because the GPU needs a reset.
	if r.Readings.RecoveryAction == nil {
		r.Readings.RecoveryAction = action
	}
}

// nvlinkErrorFields lists the per-link error counters of each NVLink generation that has them, newest first.
var nvlinkErrorFields = [][]nvml.FieldID{
	{nvml.FieldNVLinkReceiveErrors, nvml.FieldNVLinkRecoveryEvents},
	{nvml.FieldNVLinkReplay, nvml.FieldNVLinkRecovery, nvml.FieldNVLinkCRC},
}

func (r *stateReader) readNVLinks() {
	var up []uint32
	for link := range nvml.MaxNVLinks {
		isUp, err := r.gpu.NVLinkIsUp(link)
		switch {
		case !r.succeeded(err):
		case isUp:
			up = append(up, uint32(link))
		default:
			r.LinksDown = append(r.LinksDown, link)
		}
	}
	if len(up)+len(r.LinksDown) == 0 {
		return
	}
	r.Readings.LinksUp = new(int64(len(up)))
	r.Readings.LinksDown = new(int64(len(r.LinksDown)))
	if len(up) > 0 {
		r.Readings.LinkErrors = r.nvlinkErrors(up)
	}
}

// nvlinkErrors sums the error counters of the links. Ampere and earlier GPUs have only totals over all links.
func (r *stateReader) nvlinkErrors(links []uint32) *int64 {
	for _, ids := range nvlinkErrorFields {
		var fields []nvml.Field
		for _, id := range ids {
			for _, link := range links {
				fields = append(fields, nvml.Field{ID: id, Scope: link})
			}
		}
		if sum := r.number(r.gpu.SumFields(fields...)); sum != nil {
			return sum
		}
	}
	return r.number(r.gpu.SumFields(
		nvml.Field{ID: nvml.FieldNVLinkFlitCRCTotal}, nvml.Field{ID: nvml.FieldNVLinkDataCRCTotal},
		nvml.Field{ID: nvml.FieldNVLinkReplayTotal}, nvml.Field{ID: nvml.FieldNVLinkRecoveryTotal},
	))
}

func (r *stateReader) readFabric() {
	fabric, err := r.gpu.FabricInfo()
	if !r.succeeded(err) || fabric.State == nvml.FabricNotSupported {
		return
	}
	r.Readings.FabricState = new(int64(fabric.State))
	if fabric.State != nvml.FabricCompleted {
		return
	}
	// A GPU without an NVLink fabric may report the state "completed", with this status.
	if fabric.Status == nvml.ErrorNotSupported {
		r.Readings.FabricState = nil
		return
	}
	r.Readings.FabricStatus = new(int64(fabric.Status))
	r.Readings.FabricClique = new(int64(fabric.CliqueID))
	r.Readings.FabricDegraded = inventory.Flag(fabric.IsDegraded())
	if fabric.ClusterUUID != [16]byte{} {
		r.ClusterUUID = hex.EncodeToString(fabric.ClusterUUID[:])
	}
}

func (r *stateReader) readPCIe() {
	known := func(value int) *int64 {
		if value == 0 {
			return nil
		}
		return new(int64(value))
	}
	// Read the utilization together with the link: an idle GPU lowers its link's speed, which is then no fault.
	r.Readings.UtilizationPercent = r.number(r.gpu.UtilizationPercent())
	generation, width := r.gpu.CurrentPCIeLink()
	r.Readings.PCIeGeneration = known(generation)
	r.Readings.PCIeWidth = known(width)
	generation, width = r.gpu.MaxPCIeLink()
	r.Readings.PCIeMaxGeneration = known(generation)
	r.Readings.PCIeMaxWidth = known(width)
	r.Readings.PCIeReplays = r.number(r.gpu.PCIeReplays())
}

func (r *stateReader) readPowerAndClocks() {
	r.Readings.PowerLimitW = r.watts(r.gpu.EnforcedPowerLimitMilliwatts())
	r.Readings.DefaultPowerLimitW = r.watts(r.gpu.DefaultPowerLimitMilliwatts())
	r.Readings.ClockMHz = r.number(r.gpu.ApplicationsClockMHz(nvml.ClockSM))
	r.Readings.DefaultClockMHz = r.number(r.gpu.DefaultApplicationsClockMHz(nvml.ClockSM))
}

func (r *stateReader) readTemperatures() {
	// A GPU whose firmware has stopped fails many queries, which nvidia-smi shows as ERR!. A healthy GPU may fail a single one.
	// So the GPU counts as lost if this basic query fails after an earlier one did.
	earlierFaults := r.faults
	degrees, err := r.gpu.TemperatureC()
	r.Readings.TemperatureC = r.number(degrees, err)
	if earlierFaults > 0 && r.faults > earlierFaults {
		r.Lost = fmt.Sprintf("%d queries failed, and then %v", earlierFaults, err)
		return
	}
	r.Readings.TemperatureLimitC = r.number(r.gpu.TemperatureThresholdC(nvml.ThresholdGPUMax))
	r.Readings.MemoryTemperatureC = r.number(r.gpu.SumFields(nvml.Field{ID: nvml.FieldMemoryTemperature}))
	r.Readings.MemoryTemperatureLimitC = r.number(r.gpu.TemperatureThresholdC(nvml.ThresholdMemoryMax))
}

// readSlowdowns records the hardware throttle reasons that are set in every sample. A healthy GPU may set one briefly.
func (r *stateReader) readSlowdowns() {
	const samples, interval = 6, 100 * time.Millisecond
	lasting := nvml.ThrottleHWSlowdown | nvml.ThrottleHWThermalSlowdown | nvml.ThrottleHWPowerBrakeSlowdown
	for sample := 0; sample < samples && lasting != 0; sample++ {
		if sample > 0 {
			time.Sleep(interval)
		}
		reasons, err := r.gpu.ThrottleReasons()
		if !r.succeeded(err) {
			return
		}
		lasting &= reasons
	}
	r.Readings.SlowedDown = inventory.Flag(lasting != 0)
	r.Slowdowns = namesOfThrottles(lasting)
}

func (r *stateReader) readInfoROM() {
	err := r.gpu.ValidateInfoROM()
	isCorrupt := nvml.HasStatus(err, nvml.ErrorCorruptedInfoROM)
	if r.succeeded(err) || isCorrupt {
		r.Readings.InfoROMCorrupt = inventory.Flag(isCorrupt)
	}
}
