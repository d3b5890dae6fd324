package nvml

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unsafe"

	"ridgeline/internal/backend/cuda/nvml/nvmltest"
)

// parametersByHelper has the parameters that each helper passes after the device. Word is any integer or enum of 32 bits.
var parametersByHelper = map[string]string{
	"get":     "Result",
	"getOf":   "Word, Result",
	"getMode": "Word *, Word *",
	"getText": "char *, Word",
}

// parametersByFunction has all the parameters of the functions that are called without a helper.
var parametersByFunction = map[string]string{
	"nvmlErrorString":                         "Word",
	"nvmlInit_v2":                             "",
	"nvmlShutdown":                            "",
	"nvmlSystemGetDriverVersion":              "char *, Word",
	"nvmlDeviceGetCount_v2":                   "Word *",
	"nvmlDeviceGetHandleByIndex_v2":           "Word, nvmlDevice_t *",
	"nvmlDeviceGetHandleByPciBusId_v2":        "const char *, nvmlDevice_t *",
	"nvmlDeviceGetPciInfo_v3":                 "nvmlDevice_t, nvmlPciInfo_t *",
	"nvmlDeviceGetComputeRunningProcesses_v3": "nvmlDevice_t, Word *, nvmlProcessInfo_t *",
	"nvmlDeviceGetTotalEccErrors":             "nvmlDevice_t, Word, Word, unsigned long long *",
	"nvmlDeviceGetRemappedRows":               "nvmlDevice_t, Word *, Word *, Word *, Word *",
	"nvmlDeviceGetRetiredPages":               "nvmlDevice_t, Word, Word *, unsigned long long *",
	"nvmlDeviceGetRowRemapperHistogram":       "nvmlDevice_t, nvmlRowRemapperHistogramValues_t *",
	"nvmlDeviceGetSramEccErrorStatus":         "nvmlDevice_t, nvmlEccSramErrorStatus_v1_t *",
	"nvmlDeviceValidateInforom":               "nvmlDevice_t",
	"nvmlDeviceGetMemoryInfo":                 "nvmlDevice_t, nvmlMemory_t *",
	"nvmlDeviceGetMemoryInfo_v2":              "nvmlDevice_t, nvmlMemory_v2_t *",
	"nvmlDeviceGetUtilizationRates":           "nvmlDevice_t, nvmlUtilization_t *",
	"nvmlDeviceGetFieldValues":                "nvmlDevice_t, Word, nvmlFieldValue_t *",
	"nvmlDeviceGetP2PStatus":                  "nvmlDevice_t, nvmlDevice_t, Word, Word *",
	"nvmlDeviceGetTopologyCommonAncestor":     "nvmlDevice_t, nvmlDevice_t, Word *",
	"nvmlDeviceGetGpuFabricInfoV":             "nvmlDevice_t, nvmlGpuFabricInfo_v2_t *",
	"nvmlEventSetCreate":                      "nvmlEventSet_t *",
	"nvmlDeviceRegisterEvents":                "nvmlDevice_t, unsigned long long, nvmlEventSet_t",
	"nvmlEventSetWait_v2":                     "nvmlEventSet_t, nvmlEventData_t *, Word",
	"nvmlEventSetFree":                        "nvmlEventSet_t",
}

// matcher defines takes<Parameters...>(function). A Result is a pointer to an integer or enum of up to 64 bits.
const matcher = `
#include <cstddef>
#include <type_traits>
struct Word;
struct Result;
template <class T> constexpr bool isNumber = std::is_integral_v<T> || std::is_enum_v<T>;
template <class Wanted, class Real> constexpr bool fits = std::is_same_v<Wanted, Real>;
template <class Real> constexpr bool fits<Word, Real> = isNumber<Real> && sizeof(Real) == 4;
template <class Real> constexpr bool fits<Word *, Real *> = fits<Word, Real>;
template <class Real> constexpr bool fits<Result, Real *> = isNumber<Real> && sizeof(Real) <= 8;
template <class... Wanted, class Returned, class... Real> constexpr bool takes(Returned (*)(Real...)) { return (fits<Wanted, Real> && ...); }
`

// callAssertions returns a C++ expression for each NVML function that the package calls, which checks its parameter types.
func callAssertions(t *testing.T) (assertions []string) {
	call := regexp.MustCompile(`(?:\.(\w+)\()?"(nvml[A-Z]\w+)"`)
	files, _ := filepath.Glob("*.go")
	for _, file := range files {
		if strings.HasSuffix(file, "_test.go") {
			continue
		}
		source, _ := os.ReadFile(file)
		for _, match := range call.FindAllStringSubmatch(string(source), -1) {
			helper, function := match[1], match[2]
			parameters, known := parametersByFunction[function]
			if afterDevice, viaHelper := parametersByHelper[helper]; viaHelper {
				parameters = "nvmlDevice_t, " + afterDevice
			} else if !known {
				t.Errorf("%s is not in parametersByFunction", function)
			}
			assertions = append(assertions, fmt.Sprintf("takes<%s>(%s)", parameters, function))
		}
	}
	if len(assertions) == 0 {
		t.Skip("needs the package's source")
	}
	return assertions
}

func TestCallsConstantsAndStructsMatchTheHeader(t *testing.T) {
	header := nvmltest.Header(t)
	if _, err := exec.LookPath("c++"); err != nil {
		t.Skip("needs a C++ compiler")
	}
	var (
		pci       pciInfo
		process   processInfo
		memory    memoryInfo
		memoryV2  memoryInfoV2
		histogram remapperHistogram
		sram      SRAMStatus
		event     eventData
		rates     utilization
		field     fieldValue
		fabric    FabricInfo
	)
	values := map[string]any{
		"NVML_ERROR_NOT_SUPPORTED":      ErrorNotSupported,
		"NVML_ERROR_INSUFFICIENT_SIZE":  ErrorInsufficientSize,
		"NVML_ERROR_INSUFFICIENT_POWER": ErrorInsufficientPower,
		"NVML_ERROR_TIMEOUT":            ErrorTimeout,
		"NVML_ERROR_IRQ_ISSUE":          ErrorIRQIssue,
		"NVML_ERROR_CORRUPTED_INFOROM":  ErrorCorruptedInfoROM,
		"NVML_ERROR_GPU_IS_LOST":        ErrorGPUIsLost,
		"NVML_ERROR_RESET_REQUIRED":     ErrorResetRequired,
		"NVML_ERROR_UNKNOWN":            ErrorUnknown,

		"NVML_CLOCK_GRAPHICS":                          ClockGraphics,
		"NVML_CLOCK_SM":                                ClockSM,
		"NVML_MEMORY_ERROR_TYPE_CORRECTED":             MemoryErrorCorrected,
		"NVML_MEMORY_ERROR_TYPE_UNCORRECTED":           MemoryErrorUncorrected,
		"NVML_TEMPERATURE_THRESHOLD_MEM_MAX":           ThresholdMemoryMax,
		"NVML_TEMPERATURE_THRESHOLD_GPU_MAX":           ThresholdGPUMax,
		"NVML_DEVICE_UUID_V2_BUFFER_SIZE":              textBytes,
		"NVML_NVLINK_MAX_LINKS":                        MaxNVLinks,
		"nvmlClocksEventReasonSwPowerCap":              ThrottleSWPowerCap,
		"nvmlClocksThrottleReasonHwSlowdown":           ThrottleHWSlowdown,
		"nvmlClocksEventReasonSwThermalSlowdown":       ThrottleSWThermalSlowdown,
		"nvmlClocksThrottleReasonHwThermalSlowdown":    ThrottleHWThermalSlowdown,
		"nvmlClocksThrottleReasonHwPowerBrakeSlowdown": ThrottleHWPowerBrakeSlowdown,

		"NVML_TOPOLOGY_INTERNAL":   TopologyInternal,
		"NVML_TOPOLOGY_SINGLE":     TopologySingle,
		"NVML_TOPOLOGY_MULTIPLE":   TopologyMultiple,
		"NVML_TOPOLOGY_HOSTBRIDGE": TopologyHostBridge,
		"NVML_TOPOLOGY_NODE":       TopologyNode,
		"NVML_TOPOLOGY_SYSTEM":     TopologySystem,

		"NVML_FI_DEV_MEMORY_TEMP":                       FieldMemoryTemperature,
		"NVML_FI_DEV_GET_GPU_RECOVERY_ACTION":           FieldRecoveryAction,
		"NVML_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL": FieldNVLinkFlitCRCTotal,
		"NVML_FI_DEV_NVLINK_CRC_DATA_ERROR_COUNT_TOTAL": FieldNVLinkDataCRCTotal,
		"NVML_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL":   FieldNVLinkReplayTotal,
		"NVML_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL": FieldNVLinkRecoveryTotal,
		"NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY":            FieldNVLinkReplay,
		"NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY":          FieldNVLinkRecovery,
		"NVML_FI_DEV_NVLINK_ERROR_DL_CRC":               FieldNVLinkCRC,
		"NVML_FI_DEV_NVLINK_COUNT_RCV_ERRORS":           FieldNVLinkReceiveErrors,
		"NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS": FieldNVLinkRecoveryEvents,
		"NVML_VALUE_TYPE_UNSIGNED_INT":                  valueTypeUnsignedInt,
		"NVML_VALUE_TYPE_SIGNED_INT":                    valueTypeSignedInt,
		"NVML_VALUE_TYPE_UNSIGNED_SHORT":                valueTypeUnsignedShort,

		"NVML_GPU_FABRIC_STATE_NOT_SUPPORTED":               FabricNotSupported,
		"NVML_GPU_FABRIC_STATE_COMPLETED":                   FabricCompleted,
		"NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_DEGRADED_BW":     healthShiftDegradedBandwidth,
		"NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_ROUTE_UNHEALTHY": healthShiftRouteUnhealthy,
		"NVML_GPU_FABRIC_HEALTH_MASK_WIDTH_DEGRADED_BW":     healthWidth,
		"NVML_GPU_FABRIC_HEALTH_MASK_DEGRADED_BW_TRUE":      healthTrue,
		"NVML_GPU_FABRIC_HEALTH_MASK_ROUTE_UNHEALTHY_TRUE":  healthTrue,

		"sizeof(nvmlPciInfo_t)":                            unsafe.Sizeof(pci),
		"offsetof(nvmlPciInfo_t, domain)":                  unsafe.Offsetof(pci.domain),
		"offsetof(nvmlPciInfo_t, bus)":                     unsafe.Offsetof(pci.bus),
		"offsetof(nvmlPciInfo_t, device)":                  unsafe.Offsetof(pci.device),
		"sizeof(nvmlProcessInfo_t)":                        unsafe.Sizeof(process),
		"offsetof(nvmlProcessInfo_t, pid)":                 unsafe.Offsetof(process.pid),
		"sizeof(nvmlMemory_t)":                             unsafe.Sizeof(memory),
		"offsetof(nvmlMemory_t, total)":                    unsafe.Offsetof(memory.total),
		"sizeof(nvmlRowRemapperHistogramValues_t)":         unsafe.Sizeof(histogram),
		"offsetof(nvmlRowRemapperHistogramValues_t, none)": unsafe.Offsetof(histogram.none),
		"sizeof(nvmlEventData_t)":                          unsafe.Sizeof(event),
		"offsetof(nvmlEventData_t, eventData)":             unsafe.Offsetof(event.data),
		"sizeof(nvmlUtilization_t)":                        unsafe.Sizeof(rates),
		"offsetof(nvmlUtilization_t, gpu)":                 unsafe.Offsetof(rates.gpu),
		"sizeof(nvmlFieldValue_t)":                         unsafe.Sizeof(field),
		"offsetof(nvmlFieldValue_t, scopeId)":              unsafe.Offsetof(field.Scope),
		"offsetof(nvmlFieldValue_t, valueType)":            unsafe.Offsetof(field.valueType),
		"offsetof(nvmlFieldValue_t, nvmlReturn)":           unsafe.Offsetof(field.status),
		"offsetof(nvmlFieldValue_t, value)":                unsafe.Offsetof(field.value),

		"nvmlMemory_v2":                                             structVersion(unsafe.Sizeof(memoryV2), 2),
		"offsetof(nvmlMemory_v2_t, used)":                           unsafe.Offsetof(memoryV2.used),
		"nvmlEccSramErrorStatus_v1":                                 structVersion(unsafe.Sizeof(sram), 1),
		"offsetof(nvmlEccSramErrorStatus_v1_t, volatileUncParity)":  unsafe.Offsetof(sram.VolatileParity),
		"offsetof(nvmlEccSramErrorStatus_v1_t, volatileUncSecDed)":  unsafe.Offsetof(sram.VolatileSECDED),
		"offsetof(nvmlEccSramErrorStatus_v1_t, bThresholdExceeded)": unsafe.Offsetof(sram.ThresholdExceeded),
		"nvmlGpuFabricInfo_v2":                                      structVersion(unsafe.Sizeof(fabric), 2),
		"offsetof(nvmlGpuFabricInfo_v2_t, clusterUuid)":             unsafe.Offsetof(fabric.ClusterUUID),
		"offsetof(nvmlGpuFabricInfo_v2_t, status)":                  unsafe.Offsetof(fabric.Status),
		"offsetof(nvmlGpuFabricInfo_v2_t, cliqueId)":                unsafe.Offsetof(fabric.CliqueID),
		"offsetof(nvmlGpuFabricInfo_v2_t, state)":                   unsafe.Offsetof(fabric.State),
		"offsetof(nvmlGpuFabricInfo_v2_t, healthMask)":              unsafe.Offsetof(fabric.healthMask),
	}
	assertions := callAssertions(t)
	for expression, value := range values {
		assertions = append(assertions, fmt.Sprintf("%s == %d", expression, value))
	}
	var source strings.Builder
	fmt.Fprintf(&source, "#include %q\n%s", header, matcher)
	for _, assertion := range assertions {
		fmt.Fprintf(&source, "static_assert(%s, %[1]q);\n", assertion)
	}
	compile := exec.Command("c++", "-std=c++17", "-fsyntax-only", "-w", "-x", "c++", "-")
	compile.Stdin = strings.NewReader(source.String())
	if output, err := compile.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
}
