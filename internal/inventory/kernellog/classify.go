package kernellog

import (
	"regexp"
	"strings"
)

// The kinds of kernel message that signal a fault. Match.IsWarning tells which messages only warn.
const (
	Xid             = "NVIDIA Xid"
	QueueEviction   = "driver queue eviction"
	GPUReset        = "GPU reset"
	GPUHang         = "GPU hang"
	GPUPageFault    = "GPU page fault"
	AER             = "PCIe AER"
	MachineCheck    = "machine check"
	RAS             = "RAS error"
	KernelBug       = "kernel BUG or trace"
	LinkDown        = "link down"
	CompletionQueue = "completion-queue error"
	Uverbs          = "uverbs error"
	NICFault        = "NIC fault"
	IOMMUFault      = "IOMMU fault"
	Oversubscribed  = "oversubscribed GPU queues"
)

// phrases returns a pattern that matches any of the choices as whole words, ignoring case.
func phrases(choices ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(?:` + strings.Join(choices, "|") + `)\b`)
}

// Fragments that the rules' patterns share.
const (
	amdgpu     = `(?:amdgpu|kfd)\b.*\b`
	nicDrivers = `(?:mlx[45]_\w+|bnxt_(?:re|en)\w*|ionic\w*|irdma|efa|infiniband)\b.*\b`
	failure    = `(?:err|errors?|fail|failed|failure)`
)

// rules map patterns to kinds; the first match wins. Each pattern describes an event and not just a keyword,
// since drivers also announce at start-up that they support AER, RAS, resets and machine checks.
var rules = []struct {
	kind    string
	pattern *regexp.Regexp
}{
	{Xid, phrases(`NVRM: Xid`, `SXid \(PCI`)},
	{QueueEviction, phrases(`queues? evicted`, `evicting (?:pasid|process)\b.*\bqueues`,
		`failed to evict (?:process )?queues?`, `queue preemption failed`, `no more SDMA queue to allocate`)},
	{Oversubscribed, phrases(`runlist is getting oversubscribed`)},
	{IOMMUFault, phrases(`IO_PAGE_FAULT`, `DMAR: .*\bfault (?:addr|status reg)`, `arm-smmu\S* .*\bevent 0x\w+ received`)},
	{GPUReset, phrases(`GPU (?:\w+ )?reset`, amdgpu+`(?:mode[012]|baco|ring) reset`, `GPU recovery failed`)},
	{GPUHang, phrases(`GPU (?:hang|hung|lockup)`, `fallen off the bus`, amdgpu+`ring \S+ timeout`, `qcm fence wait loop timeout`,
		`cp might be in an unrecoverable state`, amdgpu+`fatal error`,
		amdgpu+`(?:failed to respond|preemption (?:failed|time ?out)|device lost from bus)`)},
	{GPUPageFault, phrases(amdgpu+`(?:page|VM) fault`, `GPU fault detected`, `\w*VM_L2_PROTECTION_FAULT_STATUS`,
		`illegal (?:register access|instruction) in command stream`)},
	{AER, phrases(`PCIe Bus Error`, `AER:.*\berror (?:message )?received`, `aer_status`,
		`AER: (?:device recovery|can't recover)`, `DPC: containment event`)},
	{MachineCheck, phrases(`machine check(?: events? logged| exception|: \w+)`, `mce:.*\bhardware error`)},
	{RAS, phrases(`hardware error\]: .*\w`, `[1-9]\d* (?:new )?(?:correctable|uncorrectable|deferred) hardware errors?`,
		`uncorrectable hardware error`,
		`EDAC \w+: \d+ [CU]E`, `memory failure: 0x\w+`, amdgpu+`poison (?:is )?(?:consum|creat)\w+`)},
	{KernelBug, phrases(`(?-i:BUG): \w+`, `kernel BUG at`, `Oops: \w+`, `call trace`, `kernel panic`,
		`general protection fault(?:,|:) \w+`, `WARNING: (?:CPU: \d+|\S+ at \S+ CPU)`,
		`(?:soft|hard) lockup(?: -| on) CPU`, `blocked for more than \d+ seconds`, `detected (?:expedited )?stalls? on CPUs?`)},
	{LinkDown, phrases(`link (?:is |status definitely )?down`, `infiniband \S+ set down`, `cable (?:unplugged|error)`)},
	{CompletionQueue, phrases(`(?:cq|cqe|completion) (?:err|error|overrun|overflow)`, `error cqe`, `completion with error`, `dump_cqe`)},
	{Uverbs, phrases(`\w*uverbs\w*\b.*\b`+failure, failure+`\b.*\b\w*uverbs\w*`)},
	{NICFault, phrases(nicDrivers + `(?:health compromised|fatal error|firmware (?:internal error|reset|stall)|` +
		`fw (?:stall|heartbeat stalled)|cmdq\b.*\b(?:timed ?out|status 0x\w+)|tx timeout|` +
		`insufficient power|high temperature|queue catastrophic)`)},
}

// harmless matches lines that look like faults and are not: an empty disk bay, a virtual interface, the audit of a program's
// access, and what amdgpu logs when a program exits.
var harmless = phrases(`freeing queue vital buffer`, `SATA link down`, `sent link down event`, `audit: type`,
	`(?:veth|docker|cni|cali|lxc|virbr)\w*:? .*\blink (?:is )?down`)

// Classify returns the kind of fault that a line of the log reports, if any.
func Classify(line string) (kind string, ok bool) {
	for _, rule := range rules {
		if rule.pattern.MatchString(line) && !harmless.MatchString(line) {
			return rule.kind, true
		}
	}
	return "", false
}

var corrected = phrases(`corrected`, `correctable`, `(?-i:CE)`)

// IsWarning reports whether the message is about a slowdown or a corrected error, which warns and does not fail a node.
func (m Match) IsWarning() bool {
	switch m.Kind {
	case Oversubscribed:
		return true
	case Xid:
		event, isXid := ParseXid(m.Line)
		return isXid && !event.IsSwitch && !IsApplicationXid(event.Code) && HardwareFault(event, m.Line) == ""
	case AER:
		// One AER event logs several lines. Only the first two give its severity, so the others count as warnings.
		return !IsUncorrected(m.Line)
	case RAS:
		return corrected.MatchString(m.Line) && !IsUncorrected(m.Line)
	}
	return false
}
