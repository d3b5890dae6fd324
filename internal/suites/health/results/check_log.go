package results

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/kernellog"
	"ridgeline/internal/partition"
)

// This file turns lines of the kernel log into problems. An Xid is an error code from NVIDIA's driver, and an SXid one for an NVSwitch.

const (
	clearLog  = " A reboot or dmesg --clear then takes the message out of the log."
	xidRemedy = "Follow NVIDIA's Xid catalogue: for most codes, drain the node and reset the GPU." + clearLog
	logRemedy = "Read the kernel log around these lines, and give it to the vendor of the part that they name." + clearLog
)

// isBeyondRecovery matches the messages of a GPU that no reset has brought back.
var isBeyondRecovery = regexp.MustCompile(`(?i)fallen off the bus|lost from bus|recovery failed`)

// A message is one line of the kernel log, classified.
type message struct {
	line string
	// when is the part of the run in which it was logged, as in Log.When.
	when     string
	severity severity
	// device is the part that it names, or "". what is the event in a few words.
	device, what, remedy string
}

func (list *problems) checkLogs(node *Node, logs []Log) {
	var messages []message
	for _, log := range logs {
		for _, line := range log.Lines {
			if m, matters := node.classifyLine(line, log.When); matters {
				messages = append(messages, m)
			}
		}
		if log.Overrun {
			list.forDevice("").warn("overrun", "A larger log_buf_len on the kernel's command line holds more.",
				"kernel log overflowed or was cleared %s", period(log.When))
		}
	}
	type event struct {
		device, what, when string
		severity           severity
	}
	for _, same := range partition.By(messages, func(m message) event { return event{m.device, m.what, m.when, m.severity} }) {
		m := same[0]
		p := list.forDevice(m.device).add(m.severity, "log "+m.what, m.remedy, "%s logged %s", m.what, period(m.when))
		p.evidence = partition.Keys(same, func(m message) string { return m.line })
		p.isNew = m.when != Start
	}
}

func period(when string) string {
	switch when {
	case Start:
		return "since boot"
	case End:
		return "during the run"
	case Resumed:
		return "before the run was resumed"
	}
	return "during " + when
}

// classifyLine returns the event in a line, and its severity. It reports false if the line is not about the hardware under test.
func (n *Node) classifyLine(line, when string) (m message, matters bool) {
	m = message{line: line, when: when, device: n.deviceIn(line), remedy: logRemedy}
	if event, isXid := kernellog.ParseXid(line); isXid {
		return n.classifyXid(m, event)
	}
	kind, _ := kernellog.Classify(line)
	isOfGPU := kind == kernellog.GPUReset || kind == kernellog.GPUHang || strings.Contains(line, "amdgpu")
	// A GPU that this run was not granted belongs to another job.
	if isOfGPU && m.device == "" && n.NarrowedBy != "" {
		return m, false
	}
	isOld := when == Start
	isUncorrected := kernellog.IsUncorrected(line)
	failsIf := func(condition bool) {
		if condition {
			m.severity = severityFail
		}
	}
	switch kind {
	case kernellog.GPUReset, kernellog.GPUHang:
		// An earlier job's bad kernel can hang a GPU, which a reset then cures.
		m.what = kind
		failsIf(!isOld || isBeyondRecovery.MatchString(line))
	case kernellog.NICFault:
		m.what = kind
		failsIf(!isOld && m.device != "")
	case kernellog.MachineCheck, kernellog.RAS:
		// The machine would not be running after a fatal error, so the firmware has kept that record from an earlier boot.
		isFromEarlierBoot := isOld && strings.Contains(line, "[Hardware Error]") && strings.Contains(line, "fatal")
		m.what = "hardware error"
		if isUncorrected && !isFromEarlierBoot {
			m.what = "uncorrected hardware error"
			m.severity = severityFail
		}
	case kernellog.AER:
		// Corrected errors are left out here, since the links' AER counters report them.
		m.what = "uncorrected PCIe error"
		failsIf(!isOld && m.device != "")
		return m, isUncorrected
	default:
		return m, false
	}
	return m, true
}

func (n *Node) classifyXid(m message, event kernellog.XidEvent) (_ message, matters bool) {
	if event.IsSwitch {
		m.device = ""
		m.what = fmt.Sprintf("SXid %d of the NVSwitch at %s", event.Code, event.Address)
		m.remedy = "Follow the Fabric Manager's guide: after a fatal one, drain the node and reset all its GPUs and switches." + clearLog
		if event.Fatal {
			m.severity = severityFail
		}
		return m, true
	}
	if kernellog.IsApplicationXid(event.Code) || m.device == "" && n.NarrowedBy != "" {
		return m, false
	}
	meaning := kernellog.HardwareFault(event, m.line)
	m.what = fmt.Sprint("Xid ", event.Code)
	m.remedy = xidRemedy
	if meaning != "" {
		m.what += " (" + meaning + ")"
		m.severity = severityFail
	}
	if m.device == "" {
		m.what += " of the GPU at " + event.Address
	}
	// A container shares its host's log, and may have no GPU at all.
	if m.when == Start && n.GPUCount == 0 {
		m.severity = severityWarn
	}
	return m, true
}

// deviceIn returns the GPU or compute port whose address, or that of a link above it, is in the line.
func (n *Node) deviceIn(line string) string {
	line = strings.ToLower(line)
	mentions := func(address string) bool { return address != "" && strings.Contains(line, address) }
	// An Xid's address has no function.
	if i := slices.IndexFunc(n.GPUs, func(gpu GPU) bool { return mentions(inventory.PCISlot(gpu.PCI)) }); i >= 0 {
		return n.GPUs[i].Name
	}
	if i := slices.IndexFunc(n.Ports, func(port Port) bool { return port.IsCompute() && mentions(port.PCI) }); i >= 0 {
		return n.Ports[i].Name
	}
	if i := slices.IndexFunc(n.Links, func(link Link) bool { return mentions(link.Above) || mentions(link.Below) }); i >= 0 {
		return n.Links[i].Device
	}
	return ""
}
