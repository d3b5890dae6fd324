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

// fewErrors is how many damaged symbols or packets a port may have in a run. InfiniBand's error rate of 1e-12 is commonly
// enforced as 120 symbol errors an hour.
const fewErrors = 120

// damageLimits has the counters of physical damage, and how far each may rise in a run.
// No other counter fails a port: waits, pauses, ECN marks, CNPs, discards and retries come of congestion too,
// and bits that FEC has corrected are normal.
var damageLimits = map[string]uint64{
	// The link went down, or had to retrain.
	"link_downed": 0, "link_down_events": 0, "link_down_events_phy": 0, "carrier_down_count": 0,
	"link_error_recovery": 0, "local_link_integrity_errors": 0,
	// InfiniBand's.
	"symbol_error": fewErrors, "port_rcv_errors": fewErrors,
	// Those of ethtool's statistics.
	"rx_crc_errors": fewErrors, "rx_crc_errors_phy": fewErrors, "rx_fcs_err_frames": fewErrors, "frames_rx_bad_fcs": fewErrors,
	"rx_symbol_err_phy": fewErrors, "rx_pcs_symbol_err_phy": fewErrors, "rx_pcs_symbol_err": fewErrors,
	"rx_fec_uncorrectable_blocks": fewErrors,
}

// damage has how far each counter of damage rose.
type damage map[string]uint64

// damageIn reads changes such as "port_xmit_wait +192, symbol_error +3". It returns nil if none is of damage.
func damageIn(changes string) (found damage) {
	for change := range strings.SplitSeq(changes, ", ") {
		name, rise, _ := strings.Cut(change, " +")
		if _, isDamage := damageLimits[name]; !isDamage {
			continue
		}
		var count uint64
		if _, err := fmt.Sscan(rise, &count); err != nil || count == 0 {
			continue
		}
		if found == nil {
			found = damage{}
		}
		found[name] = count
	}
	return found
}

func (d damage) isOverLimit() bool {
	for name, count := range d {
		if count > damageLimits[name] {
			return true
		}
	}
	return false
}

func (d damage) String() string {
	describe := func(name string) string { return fmt.Sprintf("%s +%d", name, d[name]) }
	return strings.Join(judge.Map(slices.Sorted(maps.Keys(d)), describe), ", ")
}

// symptom gives the count and the limit of the first counter that is over its limit.
func (d damage) symptom() string {
	for _, name := range slices.Sorted(maps.Keys(d)) {
		if d[name] > damageLimits[name] {
			return fmt.Sprintf("%d %s during the run, limit %d", d[name], name, damageLimits[name])
		}
	}
	return ""
}

// ShowsDamage reports whether the changes of a port's counters over a run are enough to fail it.
func ShowsDamage(changes string) bool { return damageIn(changes).isOverLimit() }

// A damagedPort is one whose counters of damage rose.
type damagedPort struct {
	at record.Place
	damage
}

// damagedPorts adds up each port's damage during its tests, and takes that of the whole run where it is more.
func (f *linkAnalysis) damagedPorts() (ports []damagedPort) {
	byPort := map[record.Place]damage{}
	totalOf := func(at record.Place) damage {
		if byPort[at] == nil {
			byPort[at] = damage{}
			ports = append(ports, damagedPort{at, byPort[at]})
		}
		return byPort[at]
	}
	for r := range f.links {
		// Over TCP the counters are those of an interface, which may carry other traffic too.
		if r.Details == nil || r.Impl == "tcp" {
			continue
		}
		for name, count := range damageIn(r.Details[record.DetailCounters]) {
			totalOf(r.At)[name] += count
		}
		for name, count := range damageIn(r.Details[record.DetailPeerCounters]) {
			totalOf(*r.Peer)[name] += count
		}
	}
	for _, r := range f.nodeRecords(record.Counters) {
		for name, count := range damageIn(r.Details[record.DetailCounters]) {
			total := totalOf(r.At)
			total[name] = max(total[name], count)
		}
	}
	return ports
}

// withDamage fails each port that its counters condemn, whatever its speed. Such a port accounts for its links' trouble.
func (f *linkAnalysis) withDamage(findings []record.Finding) []record.Finding {
	const remedy = "Clean and reseat the cable at both ends, and retest. If the counters rise again, replace the cable or its optics."
	var slight []damagedPort
	for _, port := range f.damagedPorts() {
		if !port.isOverLimit() {
			slight = append(slight, port)
			continue
		}
		at := []record.Place{port.at}
		finding := record.Finding{
			Level: record.Fail, Kind: blame.Device, At: at, Remedy: remedy, Reproduce: f.withPartner(port.at.Host),
			Summary:  judge.Summary(at, "%s", port.damage.symptom()),
			Evidence: []string{"counters that rose during the run: " + port.damage.String(), f.hardware(at)},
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
	if slight == nil {
		return findings
	}
	places := judge.Map(slight, func(p damagedPort) record.Place { return p.at })
	most := slices.Max(judge.Map(slight, func(p damagedPort) uint64 { return slices.Max(slices.Collect(maps.Values(p.damage))) }))
	summary := judge.Summary(places, "up to %s during the run, limit %d", human.Plural(int64(most), "symbol or CRC error"), fewErrors)
	warning := judge.Unplaced(record.Warn, "link-errors", summary,
		"If the same ports are named in the next run, clean and reseat their cables.")
	warning.Evidence = judge.Map(slight, func(p damagedPort) string { return fmt.Sprintf("%v: %v", p.at, p.damage) })
	warning.Reproduce = f.withPartner(slight[0].at.Host)
	return append(findings, warning)
}

func isNotEmpty(line string) bool { return line != "" }
