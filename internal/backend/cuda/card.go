package cuda

import (
	"encoding/hex"
	"fmt"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"ridgeline/internal/device"
)

// PortableVariable, when set to 1, makes a Hopper card run the kernels that other cards get.
const PortableVariable = "RIDGELINE_CUDA_PORTABLE"

const oldestCapability = 75

// A card is what the driver says of a GPU. Planning needs nothing else, so tests reach it without one.
type card struct {
	name              string
	model, pciAddress string
	uuid              string
	driver            string
	// capability is 90 for sm_90.
	capability                int
	sms, threadsPerSM         int64
	sharedBytesPerSM, l2Bytes int64
	// clockKHz and memoryKHz are the rated clocks, not the present ones.
	clockKHz, memoryKHz, busBits int64
	portable                     bool
}

// perClock is the multiply-adds that one SM does in a clock, and the bytes that it reads from L1. 0 is unknown.
type perClock struct{ f32, f64, tensorF64, tensorBF16, l1Bytes float64 }

// rates follow the CUDA programming guide and NVIDIA's architecture papers. Where the tensor rate differs between
// the cards of one capability, it is left out.
var rates = map[int]perClock{
	75:  {f32: 64, f64: 2},
	80:  {f32: 64, f64: 32, tensorF64: 64, tensorBF16: 1024, l1Bytes: 128},
	86:  {f32: 128, f64: 2},
	89:  {f32: 128, f64: 2},
	90:  {f32: 128, f64: 64, tensorF64: 128, tensorBF16: 2048, l1Bytes: 128},
	100: {f32: 128, f64: 64, tensorF64: 64, tensorBF16: 4096},
	120: {f32: 128, f64: 2},
}

func readCard(index int, ordinal uintptr) (card, error) {
	var err error
	attribute := func(id uintptr) int64 {
		var value int32
		if err == nil {
			err = driver.call("cuDeviceGetAttribute", uintptr(unsafe.Pointer(&value)), id, ordinal)
		}
		return int64(value)
	}
	text := func(function string) string {
		var value [256]byte
		if err == nil {
			err = driver.call(function, uintptr(unsafe.Pointer(&value)), uintptr(len(value)), ordinal)
		}
		return unix.ByteSliceToString(value[:])
	}
	version, _ := driverVersion() // Count has been here
	// The numbers are CUdevice_attribute's.
	c := card{
		name:             device.GPUName(index),
		model:            text("cuDeviceGetName"),
		pciAddress:       strings.ToLower(text("cuDeviceGetPCIBusId")),
		driver:           versionText(version),
		capability:       int(10*attribute(75) + attribute(76)),
		sms:              attribute(16),
		threadsPerSM:     attribute(39),
		sharedBytesPerSM: attribute(81),
		l2Bytes:          attribute(38),
		clockKHz:         attribute(13),
		memoryKHz:        attribute(36),
		busBits:          attribute(37),
		portable:         os.Getenv(PortableVariable) == "1",
	}
	var uuid [16]byte
	if err == nil {
		err = driver.call("cuDeviceGetUuid_v2", uintptr(unsafe.Pointer(&uuid)), ordinal)
	}
	if err != nil {
		return c, err
	}
	c.uuid = hex.EncodeToString(uuid[:])
	if c.capability < oldestCapability {
		err = fmt.Errorf("the %s is sm_%d, and the kernels need sm_75 or later", c.model, c.capability)
	}
	return c, err
}

func (c card) hopper() bool { return c.capability == 90 && !c.portable }

func (c card) residentThreads() int64 { return c.sms * c.threadsPerSM }

// hasTensor is false for the f64 instructions of cards that run them no faster than their FMA units.
func (c card) hasTensor(dtype device.DType) bool {
	return dtype == device.BF16 && c.capability >= 80 || dtype == device.F64 && rates[c.capability].tensorF64 > 0
}

func (c card) info() device.Info {
	rate := rates[c.capability]
	info := device.Info{
		Name:    c.name,
		Kind:    device.CUDA,
		Model:   c.model,
		Threads: int(c.residentThreads()),
		Caches: []device.Cache{
			// L1 and shared memory are one store, and the driver tells only how much of it can be shared memory.
			{Level: "l1", Bytes: c.sms * c.sharedBytesPerSM, BytesPerClock: rate.l1Bytes * float64(c.sms), Transient: true},
			{Level: "l2", Bytes: c.l2Bytes},
		},
		ClockMHz:   float64(c.clockKHz) / 1e3,
		MemoryGBps: 2 * float64(c.memoryKHz) * float64(c.busBits) / 8 / 1e6,
		Facts: map[string]string{
			"isa": fmt.Sprintf("sm_%d", c.capability), "sms": fmt.Sprint(c.sms), "cuda": c.driver,
			device.FactPCI: c.pciAddress, device.FactUUID: c.uuid, device.FactRatedClock: fmt.Sprint(c.clockKHz / 1000),
		},
	}
	add := func(unit device.Unit, dtype device.DType, perSM float64) {
		if unit == device.FMA || c.hasTensor(dtype) {
			info.Arithmetic = append(info.Arithmetic, device.Arithmetic{Unit: unit, DType: dtype, FLOPsPerClock: 2 * perSM * float64(c.sms)})
		}
	}
	add(device.FMA, device.F32, rate.f32)
	add(device.FMA, device.F64, rate.f64)
	add(device.Tensor, device.F64, rate.tensorF64)
	add(device.Tensor, device.BF16, rate.tensorBF16)
	return info
}

// imbalance is the busiest SM's work over the mean, for equal blocks.
func (c card) imbalance(blocks int64) float64 {
	return float64(ceilDiv(blocks, c.sms)*c.sms) / float64(blocks)
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }
