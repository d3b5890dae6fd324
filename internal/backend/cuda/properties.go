package cuda

import (
	"encoding/hex"
	"fmt"
	"os"
	"strings"

	"ridgeline/internal/backend/cuda/driver"
	"ridgeline/internal/device"
)

// PortableVariable is the environment variable that, when set to 1, makes a Hopper GPU run the kernels that other GPUs get.
const PortableVariable = "RIDGELINE_CUDA_PORTABLE"

// minCapability is the oldest compute capability that the kernels are built for: Turing.
const minCapability = 75

// properties are what the driver reports of a GPU. Planning a launch needs nothing else, so it can be tested without a GPU.
type properties struct {
	name        string
	model       string
	pciAddress  string
	uuid        string
	cudaVersion string
	// capability is the compute capability: 90 for sm_90.
	capability       int
	sms              int64
	threadsPerSM     int64
	sharedBytesPerSM int64
	l2Bytes          int64
	// clockKHz and memoryKHz are the rated clocks, not the present ones.
	clockKHz  int64
	memoryKHz int64
	busBits   int64
	// portable turns the Hopper kernels off.
	portable bool
	// asBlackwell turns them off too, and leaves the tensor cores to cuBLASLt.
	asBlackwell bool
}

// smThroughput is the multiply-adds that one SM does in a clock, and the bytes that it reads from L1. 0 is unknown.
type smThroughput struct{ f32, f64, tensorF64, tensorBF16, l1Bytes float64 }

// tensor returns the tensor cores' multiply-adds per clock in a type. Except for f64, the rate is inverse to the element's size.
func (rate smThroughput) tensor(dtype device.DType) float64 {
	if dtype == device.F64 {
		return rate.tensorF64
	}
	return rate.tensorBF16 * float64(device.BF16.Size()) / float64(dtype.OperandType().Size())
}

// throughputs are keyed by compute capability, and follow the CUDA programming guide and NVIDIA's architecture papers.
// Where the tensor rate differs between the models of one capability, it is left out.
var throughputs = map[int]smThroughput{
	75:  {f32: 64, f64: 2},
	80:  {f32: 64, f64: 32, tensorF64: 64, tensorBF16: 1024, l1Bytes: 128},
	86:  {f32: 128, f64: 2},
	89:  {f32: 128, f64: 2},
	90:  {f32: 128, f64: 64, tensorF64: 128, tensorBF16: 2048, l1Bytes: 128},
	100: {f32: 128, f64: 64, tensorF64: 64, tensorBF16: 4096},
	103: {f32: 128, f64: 2, tensorBF16: 4096},
	120: {f32: 128, f64: 2},
}

// readProperties asks the driver about GPU number index. It stops at the first error, and returns what it has read until then.
func readProperties(index int, handle driver.Device) (properties, error) {
	var err error
	attribute := func(id driver.Attribute) (value int64) {
		if err == nil {
			value, err = handle.Attribute(id)
		}
		return value
	}
	text := func(get func() (string, error)) (value string) {
		if err == nil {
			value, err = get()
		}
		return value
	}
	version, _ := driver.GetVersion() // Count has already called it without error
	p := properties{
		name:             device.GPUName(index),
		model:            text(handle.Name),
		pciAddress:       strings.ToLower(text(handle.PCIBusID)),
		cudaVersion:      version.String(),
		capability:       int(10*attribute(driver.AttributeComputeCapabilityMajor) + attribute(driver.AttributeComputeCapabilityMinor)),
		sms:              attribute(driver.AttributeMultiprocessorCount),
		threadsPerSM:     attribute(driver.AttributeMaxThreadsPerMultiprocessor),
		sharedBytesPerSM: attribute(driver.AttributeMaxSharedMemoryPerMultiprocessor),
		l2Bytes:          attribute(driver.AttributeL2CacheSize),
		clockKHz:         attribute(driver.AttributeClockRate),
		memoryKHz:        attribute(driver.AttributeMemoryClockRate),
		busBits:          attribute(driver.AttributeGlobalMemoryBusWidth),
		portable:         os.Getenv(PortableVariable) == "1",
		asBlackwell:      os.Getenv(BlackwellVariable) == "1",
	}
	if err != nil {
		return p, err
	}
	uuid, err := handle.UUID()
	if err != nil {
		return p, err
	}
	p.uuid = hex.EncodeToString(uuid[:])
	if p.capability < minCapability {
		return p, fmt.Errorf("the %s is sm_%d, and the kernels need sm_75 or later", p.model, p.capability)
	}
	return p, nil
}

// hopper reports whether the GPU gets the sm_90a kernels.
func (gpu properties) hopper() bool { return gpu.capability == 90 && !gpu.portable && !gpu.asBlackwell }

// residentThreads is how many threads the GPU holds at once.
func (gpu properties) residentThreads() int64 { return gpu.sms * gpu.threadsPerSM }

// hasTensorCores reports whether a type is multiplied on tensor cores. For f64, they must be faster than the FMA units.
func (gpu properties) hasTensorCores(dtype device.DType) bool {
	switch dtype {
	case device.BF16, device.F16, device.TF32:
		return gpu.capability >= 80
	case device.FP8:
		return gpu.capability >= 89
	case device.F64:
		return throughputs[gpu.capability].tensorF64 > 0
	}
	return false
}

// info returns the part of a device.Info that needs neither a context nor NVML.
func (gpu properties) info() device.Info {
	rate := throughputs[gpu.capability]
	info := device.Info{
		Name:    gpu.name,
		Kind:    device.CUDA,
		Class:   device.ClassGPU,
		Model:   gpu.model,
		Threads: int(gpu.residentThreads()),
		Caches: []device.Cache{
			// L1 and shared memory are one store, and the driver reports only how much of it can be shared memory.
			{Level: "l1", Bytes: gpu.sms * gpu.sharedBytesPerSM, BytesPerClock: rate.l1Bytes * float64(gpu.sms), Transient: true},
			{Level: "l2", Bytes: gpu.l2Bytes},
		},
		NeedsVendor: gpu.needsVendor(),
		ClockMHz:    float64(gpu.clockKHz) / 1e3,
		MemoryGBps:  gpu.dramGBytes(),
		Facts: map[string]string{
			"isa":                 fmt.Sprintf("sm_%d", gpu.capability),
			"sms":                 fmt.Sprint(gpu.sms),
			"cuda":                gpu.cudaVersion,
			device.FactPCI:        gpu.pciAddress,
			device.FactUUID:       gpu.uuid,
			device.FactRatedClock: fmt.Sprint(gpu.clockKHz / 1000),
		},
	}
	add := func(unit device.Unit, dtype device.DType, perSM float64) {
		if unit == device.FMA || gpu.hasTensorCores(dtype) {
			flopsPerClock := 2 * perSM * float64(gpu.sms)
			info.Arithmetic = append(info.Arithmetic, device.Arithmetic{Unit: unit, DType: dtype, FLOPsPerClock: flopsPerClock})
		}
	}
	add(device.FMA, device.F32, rate.f32)
	add(device.FMA, device.F64, rate.f64)
	for _, dtype := range []device.DType{device.F64, device.BF16, device.F16, device.TF32, device.FP8} {
		add(device.Tensor, dtype, rate.tensor(dtype))
	}
	return info
}

// imbalance is the busiest SM's work over the mean, for the given number of equal blocks.
func (gpu properties) imbalance(blocks int64) float64 {
	return float64(roundUp(blocks, gpu.sms)) / float64(blocks)
}

// dramGBytes returns the rated bandwidth of the GPU's memory, in GB/s.
func (gpu properties) dramGBytes() float64 {
	return 2 * float64(gpu.memoryKHz) * float64(gpu.busBits) / 8 / 1e6
}
