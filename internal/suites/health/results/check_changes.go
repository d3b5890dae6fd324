package results

import (
	"slices"

	"ridgeline/internal/human"
)

// This file compares a node's state at the start of a run with its state at the end.
// It reports the error counters that rose, and the GPUs and ports that disappeared.

// retriesPerMinute is the most PCIe replays, or corrected AER errors, that only warn. It is DCGM's limit. A healthy link has a few.
const retriesPerMinute = 8

const correctedRemedy = "No data was lost, but such errors often come before worse ones. Have it serviced if they recur."

// checkChanges finds the counts that rose between two readings, and the parts that went away.
func (list *problems) checkChanges(first, last *Node) {
	before := len(*list)
	minutes := max((last.UnixTime-first.UnixTime)/60, 1)
	allowedRetries := retriesPerMinute * minutes
	for _, was := range first.GPUs {
		i := slices.IndexFunc(last.GPUs, func(gpu GPU) bool { return gpu.Name == was.Name })
		// A driver that is hung or broken lists nothing, which is reported once for the node.
		isListed := last.HungIn == "" && last.DriverFailure == "" && last.GPUsUnread == ""
		if i >= 0 {
			list.forDevice(was.Name).checkGPUChanges(was, last.GPUs[i], allowedRetries)
		} else if isListed {
			list.forDevice(was.Name).fail("lost", lostRemedy, "disappeared during the run")
		}
	}
	for _, was := range first.Links {
		if i := slices.IndexFunc(last.Links, func(link Link) bool { return link.Above == was.Above }); i >= 0 {
			list.forDevice(was.Device).checkLinkChanges(first, was, last.Links[i], allowedRetries)
		}
	}
	for _, was := range first.rails() {
		if i := slices.IndexFunc(last.Ports, func(port Port) bool { return port.Name == was.Name }); i >= 0 {
			list.forDevice(was.Name).checkPortChanges(was, last.Ports[i])
		} else if last.HungIn == "" {
			list.forDevice(was.Name).fail("port", cableRemedy, "disappeared during the run")
		}
	}
	host := list.forDevice("")
	host.checkRise(severityWarn, "edac-corrected", correctedRemedy, "corrected memory error", first.MemoryCorrected, last.MemoryCorrected)
	for i := before; i < len(*list); i++ {
		(*list)[i].isNew = true
	}
}

// rise is 0 for a counter that was not read both times, or that was reset.
func rise(before, after *int64) int64 {
	if before == nil || after == nil {
		return 0
	}
	return max(*after-*before, 0)
}

func (p deviceProblems) checkRise(s severity, check, remedy, noun string, before, after *int64) {
	if count := rise(before, after); count > 0 {
		p.add(s, check, remedy, "%s during the run", human.Plural(count, noun))
	}
}

func retrySeverity(retries, allowed int64) severity {
	if retries > allowed {
		return severityFail
	}
	return severityWarn
}

func (p deviceProblems) checkGPUChanges(was, is GPU, allowedRetries int64) {
	p.checkRise(severityFail, "ecc", resetRemedy, "uncorrected ECC error", was.ECCUncorrected, is.ECCUncorrected)
	p.checkRise(severityFail, "remap-pending", resetRemedy, "remapped row", was.RemappedRows, is.RemappedRows)
	p.checkRise(severityFail, "retire-pending", resetRemedy, "retired page", was.RetiredPages, is.RetiredPages)
	p.checkRise(severityFail, "link-errors", "Have the GPU and its board serviced.", "NVLink or xGMI error", was.LinkErrors, is.LinkErrors)
	replays := rise(was.PCIeReplays, is.PCIeReplays)
	p.checkRise(retrySeverity(replays, allowedRetries), "replays", pcieRemedy, "PCIe replay", was.PCIeReplays, is.PCIeReplays)
	p.checkRise(severityWarn, "ecc-corrected", correctedRemedy, "corrected ECC error", was.ECCCorrected, is.ECCCorrected)
	if isUnder(is.LinksUp, was.LinksUp) {
		p.fail("nvlink", nvlinkRemedy, "%s lost during the run", human.Plural(*was.LinksUp-*is.LinksUp, "NVLink"))
	}
}

func (p deviceProblems) checkLinkChanges(node *Node, was, is Link, allowedRetries int64) {
	if count := rise(was.Fatal, is.Fatal) + rise(was.NonFatal, is.NonFatal); count > 0 {
		p.fail("aer "+was.Above, pcieRemedy, "%s on %s during the run", human.Plural(count, "uncorrected AER error"), was.name(node))
	}
	if count := rise(was.Corrected, is.Corrected); count > 0 {
		p.add(retrySeverity(count, allowedRetries), "aer-corrected "+was.Above, pcieRemedy,
			"%s on %s during the run", human.Plural(count, "corrected AER error"), was.name(node))
	}
}

func (p deviceProblems) checkPortChanges(was, is Port) {
	switch {
	case !is.isActive():
		p.fail("port", cableRemedy, "went down during the run, and is %s", is.stateText())
	case is.RateGbit < was.RateGbit:
		p.fail("rate", cableRemedy, "fell from %s to %s during the run", was.rateText(), is.rateText())
	default:
		p.checkRise(severityFail, "flaps", cableRemedy, "link flap", was.Flaps, is.Flaps)
	}
	p.checkRise(severityFail, "recoveries", cableRemedy, "link retraining", was.Recoveries, is.Recoveries)
	p.checkRise(severityWarn, "symbol-errors", cableRemedy, "symbol error", was.SymbolErrors, is.SymbolErrors)
}
