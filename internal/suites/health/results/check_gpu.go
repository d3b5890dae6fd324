package results

import (
	"fmt"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/inventory"
)

// This file checks what the driver reports of each GPU: whether it answers, its memory errors, its power and its temperature.

const (
	resetRemedy   = "Drain the node, and reset the GPU or reboot. If it comes back, have the GPU replaced."
	replaceRemedy = "Drain the node, and have the GPU replaced."
	lostRemedy    = "Drain the node, look for Xid 79 or RmInitAdapter in its kernel log, and power-cycle it. If it recurs, have the GPU serviced."
	hungRemedy    = "Drain the node and reboot it. If the driver is only slow to start, turn on persistence mode, or give a longer --timeout."
	coolingRemedy = "Check its cooling and its power supply."
)

// maxRetiredPages is where NVIDIA replaces a GPU. Its table holds 64.
const maxRetiredPages = 60

// recoveryActions are by nvmlDeviceGpuRecoveryAction_t.
var recoveryActions = map[int64]string{
	1: "a reset",
	2: "a reboot of the node",
	3: "its peer-to-peer traffic drained",
	4: "to be drained and reset",
}

// checkDriver finds what keeps all of a node's GPUs from being read.
func (list *problems) checkDriver(node *Node) {
	host := list.forDevice("")
	if node.HungIn != "" {
		host.fail("hung", hungRemedy, "driver hung in %s", node.HungIn)
	}
	if node.DriverFailure != "" {
		host.fail("driver", lostRemedy, "GPU driver does not start: %s", node.DriverFailure)
	}
	const remedy = "Install and load the GPUs' driver with its utilities, and give the job or the container its GPUs. --device cpu leaves them out."
	switch {
	case node.GPUsUnread == "":
	case node.IsTestedByCUDA():
		host.warn("unread", remedy, "GPU state not checked: %s", node.GPUsUnread)
	case node.CUDAGPUs == nil:
		// Otherwise the other suites say that they found no GPU to test.
		host.add(severityIncomplete, "unread", remedy, "GPU state cannot be read: %s", node.GPUsUnread)
	}
}

// checkBoard finds a GPU module that did not come up at boot, and so is not on the bus. Boards have 1, 2, 4 or 8.
// Five may be a board and a display card, and some servers had six SXM2. A guest has a whole board only if it has the NVSwitches.
func (list *problems) checkBoard(node *Node) {
	model := node.gpuModel()
	isModule := isBaseboardModel(model) && !strings.Contains(model, "SXM2") || isAMDModule(model)
	hasWholeBoard := node.Guest == 0 || node.NVSwitches > 0
	size := map[int]int{3: 4, 6: 8, 7: 8}[node.BusGPUs]
	if isModule && hasWholeBoard && size > 0 {
		list.forDevice("").fail("gpus", lostRemedy+" If that is intended, give the count in an expectations file.",
			"%d GPUs on the PCI bus, expected %d", node.BusGPUs, size)
	}
}

func (list *problems) checkGPU(gpu GPU) {
	p := list.forDevice(gpu.Name)
	address := human.Join(" ", "on the PCI bus", prefixed("at ", gpu.PCI))
	switch {
	case gpu.Lost == Unlisted:
		p.fail("lost", lostRemedy, "%s, but not listed by the driver", address)
	case gpu.Lost != "":
		p.fail("lost", lostRemedy, "lost to the driver: %s", gpu.Lost)
	case gpu.HungIn != "":
		p.fail("hung", hungRemedy, "driver hung in the query of %s", gpu.HungIn)
	}
	p.checkMemory(gpu)
	if action := orZero(gpu.RecoveryAction); action != 0 {
		needs, known := recoveryActions[action]
		if !known {
			needs = fmt.Sprint("recovery action ", action)
		}
		p.fail("recovery", resetRemedy, "the driver says it needs %s", needs)
	}
	if isSet(gpu.InfoROMCorrupt) {
		p.fail("inforom", replaceRemedy, "corrupt InfoROM")
	}
	p.checkPowerAndHeat(gpu)
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

func (p deviceProblems) checkMemory(gpu GPU) {
	if isSet(gpu.RemapFailed) {
		p.fail("remap-failed", replaceRemedy, "row remapping failed")
	}
	if count := max(orZero(gpu.ECCUncorrected), orZero(gpu.SRAMUncorrected)); count > 0 {
		p.fail("ecc", resetRemedy, "%s", human.Plural(count, "uncorrected ECC error"))
	}
	if isSet(gpu.SRAMThresholdExceeded) {
		p.fail("sram", replaceRemedy, "uncorrected SRAM errors over the limit")
	}
	if isSet(gpu.RemapPending) {
		p.fail("remap-pending", resetRemedy, "row remapping pending, needs a reset")
	}
	if isSet(gpu.RetirePending) {
		p.fail("retire-pending", resetRemedy, "page retirement pending, needs a reset")
	}
	if count := orZero(gpu.UnretirablePages); count > 0 {
		p.fail("unretirable", replaceRemedy, "%s that could not be retired", human.Plural(count, "bad page"))
	}
	switch retired := orZero(gpu.RetiredPages); {
	case gpu.Vendor == inventory.NVIDIA && retired >= maxRetiredPages:
		p.fail("retired", replaceRemedy, "%d retired pages, limit %d", retired, maxRetiredPages)
	case gpu.Vendor == inventory.AMD && retired > 0:
		p.warn("retired", "They are out of use. Have the GPU replaced if they keep growing.", "%s", human.Plural(retired, "retired page"))
	}
	if banks := orZero(gpu.BanksWithoutSpares); banks > 0 {
		p.warn("spare-rows", "The next remapping there will fail. Plan its replacement.",
			"%s with no spare rows left", human.Plural(banks, "memory bank"))
	}
	if isOff(gpu.ECCEnabled) {
		p.warn("ecc-off", "Turn it on with nvidia-smi -e 1, and reset the GPU.", "ECC is off")
	}
}

func (p deviceProblems) checkPowerAndHeat(gpu GPU) {
	if isSet(gpu.SlowedDown) {
		p.fail("slowdown", coolingRemedy, "lasting hardware slowdown (%s)", strings.ReplaceAll(gpu.Slowdowns, ",", ", "))
	}
	checkTemperature := func(what string, degrees, limit *int64) {
		if orZero(limit) > 0 && orZero(degrees) >= *limit {
			p.warn(what+"-temperature", coolingRemedy, "%s at %d °C, limit %d", what, *degrees, *limit)
		}
	}
	checkTemperature("die", gpu.TemperatureC, gpu.TemperatureLimitC)
	checkTemperature("memory", gpu.MemoryTemperatureC, gpu.MemoryTemperatureLimitC)
	if isUnder(gpu.PowerLimitW, gpu.DefaultPowerLimitW) {
		p.warn("power-limit", "If that is not intended, restore it with nvidia-smi -pl or amd-smi set.",
			"power limit %d W, default %d", *gpu.PowerLimitW, *gpu.DefaultPowerLimitW)
	}
	if isUnder(gpu.ClockMHz, gpu.DefaultClockMHz) {
		p.warn("clock", "If that is not intended, restore it with nvidia-smi -rac.",
			"application clock %d MHz, default %d", *gpu.ClockMHz, *gpu.DefaultClockMHz)
	}
}
