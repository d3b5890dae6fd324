package kernellog

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An XidEvent is an error that NVIDIA's driver has logged for a GPU, or as an SXid for an NVSwitch.
type XidEvent struct {
	Code     int
	IsSwitch bool
	// Address is the device's PCI address. For a GPU it has no function number.
	Address string
	// Fatal is set where the line says so, as those of NVSwitches and of NVLink 5 do.
	Fatal bool
}

var (
	xidLine     = regexp.MustCompile(`\b(S?)Xid \((?:PCI:)?([0-9a-fA-F:.]+)[^)]*\): (\d{1,6})\b`)
	fatalMarker = regexp.MustCompile(`[ ,]Fatal\b`)
)

// ParseXid reports false for a line that has neither an Xid nor an SXid.
func ParseXid(line string) (event XidEvent, ok bool) {
	match := xidLine.FindStringSubmatch(line)
	if match == nil {
		return event, false
	}
	event = XidEvent{IsSwitch: match[1] != "", Address: strings.ToLower(match[2]), Fatal: fatalMarker.MatchString(line)}
	event.Code, _ = strconv.Atoi(match[3]) // it is all digits
	return event, true
}

// IsApplicationXid reports whether an Xid is caused by a program (a bad address, or being killed) and not by the hardware.
func IsApplicationXid(code int) bool { return slices.Contains([]int{13, 31, 43, 45}, code) }

// hardwareXids are those for which NVIDIA's catalogue calls for a reset, a reboot or a repair, and those that report faulty memory.
var hardwareXids = map[int]string{
	46:  "the GPU stopped processing",
	48:  "a double-bit ECC error",
	54:  "no auxiliary power",
	57:  "memory training failed",
	58:  "unstable memory",
	62:  "a microcontroller halted",
	64:  "a failed row remapping",
	74:  "an NVLink error",
	79:  "it fell off the bus",
	94:  "a contained, uncorrected memory error",
	95:  "an uncontained memory error",
	109: "a context switch timed out",
	110: "a security fault",
	119: "the GSP timed out",
	120: "a GSP error",
	136: "NVLink training failed",
	140: "an unrecovered ECC error",
	143: "it failed to initialise",
	151: "a key rotation error",
	155: "an NVLink error",
	156: "a resource was retired",
	157: "a resource could not be retired",
	158: "a fatal timeout",
	161: "a memory channel could not be retired",
	167: "a fatal PCIe timeout",
	168: "its memory has shrunk",
	169: "a microcontroller halted",
	171: "an uncorrected DRAM error",
	172: "an uncorrected SRAM error",
}

// harmlessXids stop no program and lose no data: corrected errors (92, 121), the InfoROM's wear, test messages, and power smoothing.
var harmlessXids = []int{92, 93, 106, 107, 121, 162, 163, 164, 165}

const recoveryActionChanged = 154

func isNVLink5(code int) bool { return code >= 144 && code <= 150 }

// needsRecovery matches an Xid 154 that calls for a reset or a reboot.
var needsRecovery = regexp.MustCompile(`to 0x[124]\b`)

// HardwareFault names the fault that a GPU's Xid reports, or returns "" if it does not fail the GPU.
// line is the kernel's message, or "" where only the code is known.
func HardwareFault(event XidEvent, line string) string {
	switch {
	case isNVLink5(event.Code) && event.Fatal:
		return "a fatal NVLink error"
	case event.Code == recoveryActionChanged && needsRecovery.MatchString(line):
		return "it needs a reset"
	}
	return hardwareXids[event.Code]
}

// IsHarmless reports whether a GPU's Xid is known to stop no program and to lose no data. line is as for HardwareFault.
func IsHarmless(event XidEvent, line string) bool {
	// Only their lines say how serious these are.
	if isNVLink5(event.Code) || event.Code == recoveryActionChanged {
		return line != "" && HardwareFault(event, line) == ""
	}
	return slices.Contains(harmlessXids, event.Code)
}

// Describe names the fault in a line of the log in a few words, such as "Xid 79" or "machine check".
func Describe(line string) string {
	event, isXid := ParseXid(line)
	switch {
	case isXid && event.IsSwitch:
		return fmt.Sprint("SXid ", event.Code)
	case isXid:
		return fmt.Sprint("Xid ", event.Code)
	}
	kind, _ := Classify(line)
	return cmp.Or(kind, "kernel error")
}
