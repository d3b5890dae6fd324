package results

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"ridgeline/internal/blame"
	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file fails the ports whose physical-layer error counters rose during the run, such as symbol errors and link-down events.

// maxErrorsPerRun is how many symbol or CRC errors a port may have in a run. InfiniBand's error rate of 1e-12 is commonly
// enforced as 120 symbol errors an hour.
const maxErrorsPerRun = 120

// errorLimits has the counters of physical-layer errors, and how far each may rise in a run.
// No other counter fails a port: waits, pauses, ECN marks, CNPs, discards and retries come of congestion too,
// and bits that FEC has corrected are normal.
var errorLimits = map[string]uint64{
	// The link went down, or had to retrain.
	"link_downed": 0, "link_down_events": 0, "link_down_events_phy": 0, "carrier_down_count": 0,
	"link_error_recovery": 0, "local_link_integrity_errors": 0,
	// InfiniBand's port counters.
	"symbol_error": maxErrorsPerRun, "port_rcv_errors": maxErrorsPerRun,
	// Ethernet's counters, as ethtool names them.
	"rx_crc_errors": maxErrorsPerRun, "rx_crc_errors_phy": maxErrorsPerRun,
	"rx_fcs_err_frames": maxErrorsPerRun, "frames_rx_bad_fcs": maxErrorsPerRun,
	"rx_symbol_err_phy": maxErrorsPerRun, "rx_pcs_symbol_err_phy": maxErrorsPerRun, "rx_pcs_symbol_err": maxErrorsPerRun,
	"rx_fec_uncorrectable_blocks": maxErrorsPerRun,
}

// A linkErrors maps the name of each error counter to how far it rose.
type linkErrors map[string]uint64

// parseLinkErrors reads changes such as "port_xmit_wait +192, symbol_error +3". It returns nil if none is in errorLimits.
func parseLinkErrors(changes string) (found linkErrors) {
	for change := range strings.SplitSeq(changes, ", ") {
		name, rise, _ := strings.Cut(change, " +")
		if _, isErrorCounter := errorLimits[name]; !isErrorCounter {
			continue
		}
		var count uint64
		if _, err := fmt.Sscan(rise, &count); err != nil || count == 0 {
			continue
		}
		if found == nil {
			found = linkErrors{}
		}
		found[name] = count
	}
	return found
}

func (d linkErrors) isOverLimit() bool {
	for name, count := range d {
		if count > errorLimits[name] {
			return true
		}
	}
	return false
}

func (d linkErrors) String() string {
	describe := func(name string) string { return fmt.Sprintf("%s +%d", name, d[name]) }
	return strings.Join(judge.Map(slices.Sorted(maps.Keys(d)), describe), ", ")
}

// symptom gives the count and the limit of the first counter that is over its limit.
func (d linkErrors) symptom() string {
	for _, name := range slices.Sorted(maps.Keys(d)) {
		if d[name] > errorLimits[name] {
			return fmt.Sprintf("%d %s during the run, limit %d", d[name], name, errorLimits[name])
		}
	}
	return ""
}

// ShowsDamage reports whether the changes of a port's counters over a run are enough to fail it.
func ShowsDamage(changes string) bool { return parseLinkErrors(changes).isOverLimit() }

// A portErrors is a port whose error counters rose.
type portErrors struct {
	at record.Place
	linkErrors
}

// portsWithErrors adds up each port's errors during its tests. Where the count over the whole run is higher, it takes that.
func (f *linkAnalysis) portsWithErrors() (ports []portErrors) {
	byPort := map[record.Place]linkErrors{}
	totalOf := func(at record.Place) linkErrors {
		if byPort[at] == nil {
			byPort[at] = linkErrors{}
			ports = append(ports, portErrors{at, byPort[at]})
		}
		return byPort[at]
	}
	for r := range f.links {
		// Over TCP the counters are those of an interface, which may carry other traffic too.
		if r.Details == nil || r.Impl == "tcp" {
			continue
		}
		for name, count := range parseLinkErrors(r.Details[record.DetailCounters]) {
			totalOf(r.At)[name] += count
		}
		for name, count := range parseLinkErrors(r.Details[record.DetailPeerCounters]) {
			totalOf(*r.Peer)[name] += count
		}
	}
	for _, r := range f.nodeRecords(record.Counters) {
		for name, count := range parseLinkErrors(r.Details[record.DetailCounters]) {
			total := totalOf(r.At)
			total[name] = max(total[name], count)
		}
	}
	return ports
}

// withCounterFailures adds a failure for each port whose errors are over a limit, whatever its speed.
// That failure replaces the findings on the port's links, since it explains them.
func (f *linkAnalysis) withCounterFailures(findings []record.Finding) []record.Finding {
	const remedy = "Clean and reseat the cable at both ends, and retest. If the counters rise again, replace the cable or its optics."
	var withinLimit []portErrors
	for _, port := range f.portsWithErrors() {
		if !port.isOverLimit() {
			withinLimit = append(withinLimit, port)
			continue
		}
		at := []record.Place{port.at}
		finding := record.Finding{
			Level: record.Fail, Kind: blame.Device, At: at, Remedy: remedy, Reproduce: f.withPartner(port.at.Host),
			Summary:  judge.Summary(at, "%s", port.linkErrors.symptom()),
			Evidence: []string{"counters that rose during the run: " + port.linkErrors.String(), f.hardware(at)},
		}
		findings = slices.DeleteFunc(findings, func(other record.Finding) bool {
			if other.Level == record.Fail && slices.Equal(other.At, at) {
				finding.Evidence = append(finding.Evidence, other.Evidence...)
			}
			return len(other.At) <= 2 && slices.Contains(other.At, port.at)
		})
		finding.Evidence = partition.Filter(partition.Unique(finding.Evidence), isNotEmpty)
		findings = append(findings, finding)
	}
	if withinLimit == nil {
		return findings
	}
	places := judge.Map(withinLimit, func(p portErrors) record.Place { return p.at })
	most := slices.Max(judge.Map(withinLimit, func(p portErrors) uint64 { return slices.Max(slices.Collect(maps.Values(p.linkErrors))) }))
	summary := judge.Summary(places, "up to %s during the run, limit %d", human.Plural(int64(most), "symbol or CRC error"), maxErrorsPerRun)
	warning := judge.Unplaced(record.Warn, "link-errors", summary,
		"If the same ports are named in the next run, clean and reseat their cables.")
	warning.Affects = places
	warning.Evidence = judge.Map(withinLimit, func(p portErrors) string { return fmt.Sprintf("%v: %v", p.at, p.linkErrors) })
	warning.Reproduce = f.withPartner(withinLimit[0].at.Host)
	return append(findings, warning)
}

func isNotEmpty(line string) bool { return line != "" }
