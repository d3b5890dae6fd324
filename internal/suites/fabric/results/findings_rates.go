package results

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/results/linkpeers"
	"ridgeline/internal/suites/fabric/results/links"
)

// This file checks the median link against what the hardware can carry, which finds a fleet that is slow throughout.
// A link's ceiling is its port's rate, or that of its PCIe link if that is lower. A group is all the results of one test at one size.

const (
	// unsaturatedShare is what the fleet's median must reach with messages that may be too small to fill a link.
	// Healthy 200 Gbit/s ports give 0.89 to 0.95 at 64 KiB.
	unsaturatedShare = 0.87
	// besideSaturatedShare takes its place where larger messages have been judged too.
	besideSaturatedShare = 0.75
	// tcpGBits is a rate that one TCP stream reaches on any core that is not starved. It bounds what is asked of a fast interface.
	tcpGBits = 0.25
	// tcpFailShare is the part of the expected rate under which a busy host no longer explains TCP's.
	tcpFailShare = 0.25
)

// isBandwidthBound reports whether the group's messages are large enough to fill a link.
func isBandwidthBound(g *linkpeers.LinkGroup) bool {
	bytes := record.ParamsAs[Params](g.Example).Bytes
	return bytes >= linkpeers.CeilingBytes && !g.IsLatency() && g.Median() > 0
}

// ceilings fails a fleet whose median link is too far under its ceiling. Single slow links are reported elsewhere.
func (f *linkAnalysis) ceilings() []record.Finding {
	var short evidenceLines
	var summary string
	check := func(example *record.Record, share, ceiling, wanted float64) {
		if share < wanted {
			symptom := judge.Versus(record.LinkRateMetric, share*ceiling, "in "+testName(example), "floor", wanted*ceiling)
			summary = cmp.Or(summary, "the median link: "+symptom)
			short.add(example, func() string {
				return fmt.Sprintf("%s: the median link reaches %s of its ceiling of %s Gbit/s, where %s is expected",
					pointName(example), human.Percent(share), human.Number(ceiling), human.Percent(wanted))
			})
		}
	}
	smallShare := unsaturatedShare
	if f.Load != nil {
		if share, ceiling, known := f.shareOfCeiling(f.Load.Group, f.Load.Saturating); known {
			check(f.Load.Saturating[0], share, ceiling, linkpeers.CeilingShare)
			smallShare = besideSaturatedShare
		}
	}
	// The largest messages come first.
	for _, g := range partition.Filter(f.Groups, isBandwidthBound) {
		share, ceiling, known := f.shareOfCeiling(g, healthyFirstPass(g))
		if known && record.ParamsAs[Params](g.Example).Bytes >= linkpeers.SaturatingBytes {
			check(g.Example, share, ceiling, linkpeers.CeilingShare)
			smallShare = besideSaturatedShare
		} else if known {
			check(g.Example, share, ceiling, smallShare)
		}
	}
	if short.count == 0 {
		return nil
	}
	finding := judge.Unplaced(record.Fail, judge.BelowCeiling, summary,
		"Look for what every node shares: MTU, PFC and ECN, PCIe ACS and relaxed ordering, the IOMMU, firmware, "+
			"and oversubscribed uplinks. This finding's command may need more --qps to fill a link. "+
			"If the hardware can do no more, state its rate with --ceiling.")
	finding.Evidence = short.evidence()
	finding.Reproduce = f.command(short.first, nil)
	return []record.Finding{finding}
}

// healthyFirstPass returns a group's records without the retests, and without the slow links, which have findings of their own.
func healthyFirstPass(g *linkpeers.LinkGroup) (records []*record.Record) {
	for _, m := range g.Measurements {
		if !m.Retest && !m.Failed && m.Score >= g.Baseline.Limit {
			records = append(records, m.Record)
		}
	}
	return records
}

// shareOfCeiling returns the medians over some records, whose directions are summed if the group's are.
func (f *linkAnalysis) shareOfCeiling(g *linkpeers.LinkGroup, records []*record.Record) (share, ceiling float64, known bool) {
	var shares, ceilings []float64
	for _, r := range records {
		if own := g.Ceiling(r, f.manifest.Expectations.CeilingGBits); own > 0 && r.Status == record.OK {
			shares = append(shares, r.Metrics[record.GBits]/own)
			ceilings = append(ceilings, own)
		}
	}
	if len(shares) == 0 {
		return 0, 0, false
	}
	slices.Sort(shares)
	return shares[len(shares)/2], measure.Median(ceilings), true
}

// softwareRates judges TCP and software RDMA, whose rate depends on the CPU. It checks TCP against its interfaces' speed.
// If there is no speed or threshold to check against, it warns of that.
func (f *linkAnalysis) softwareRates() []record.Finding {
	main := f.mainGroup()
	if main == nil || main.Median() == 0 {
		return nil
	}
	overTCP := links.ParseTest(main.Example.Case).OverTCP()
	speed := f.interfaceSpeed(main.Example)
	if overTCP && speed > 0 && isBandwidthBound(main) {
		return f.underInterfaceSpeed(main, speed)
	}
	if !overTCP && !slices.Contains(main.Example.Labels, record.LabelSoftwareRDMA) || f.hasLimit(main) {
		return nil
	}
	summary := "the median link: " + withUnit(main.Example, main.Median()) + ", with no threshold to check it against"
	finding := judge.Unplaced(record.Warn, judge.KindUngated, summary,
		"If that is too little, give a limit with --expect. `ridgeline init expect` writes one from a good run.")
	finding.Evidence = []string{pointName(main.Example) + ": no link speed applies, so the links were compared only with each other"}
	finding.Reproduce = f.command(main.Example, nil)
	return []record.Finding{finding}
}

// hasLimit reports whether a threshold, an expectation, an earlier run or --ceiling sets a limit on the group.
func (f *linkAnalysis) hasLimit(g *linkpeers.LinkGroup) bool {
	expected := slices.ContainsFunc(f.manifest.Expectations.Baselines, func(baseline record.Baseline) bool {
		return baseline.Suite == record.Fabric && baseline.Case == g.Example.Case
	})
	hasCeiling := f.manifest.Expectations.CeilingGBits > 0 && isBandwidthBound(g)
	return expected || hasCeiling || g.Threshold > 0 || g.Inherited.Limit > 0
}

// interfaceSpeed is the Gbit/s of the slower end of a link, or 0 where neither states one.
func (f *linkAnalysis) interfaceSpeed(r *record.Record) float64 {
	var speeds []float64
	for _, end := range []record.Place{r.At, *r.Peer} {
		var speed float64
		if _, err := fmt.Sscanf(f.fact(end, record.FactRate), "%g Gbit/s", &speed); err == nil && speed > 0 {
			speeds = append(speeds, speed)
		}
	}
	if len(speeds) == 0 {
		return 0
	}
	return slices.Min(speeds)
}

func (f *linkAnalysis) underInterfaceSpeed(g *linkpeers.LinkGroup, speed float64) []record.Finding {
	const remedy = "Stop other work on the nodes. Then look for a rate limit (tc qdisc), a duplex or MTU mismatch, " +
		"packet loss, or a slower link between the nodes."
	expected := min(speed/2, tcpGBits)
	if g.Median() >= expected {
		return nil
	}
	summary := fmt.Sprintf("the median link: %s over TCP, on interfaces of %s", withUnit(g.Example, g.Median()), withUnit(g.Example, speed))
	finding := judge.Incomplete(judge.BelowCeiling, summary, remedy)
	if g.Median() < tcpFailShare*expected {
		finding = judge.Unplaced(record.Fail, judge.BelowCeiling, summary, remedy)
	}
	finding.Evidence = []string{fmt.Sprintf("%s: at least %s is expected, and under %s fails",
		pointName(g.Example), withUnit(g.Example, expected), human.Number(tcpFailShare*expected))}
	finding.Reproduce = f.command(g.Example, nil)
	return []record.Finding{finding}
}
