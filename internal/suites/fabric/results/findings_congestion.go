package results

import (
	"fmt"
	"slices"

	"ridgeline/internal/blame"
	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/results/linkpeers"
	"ridgeline/internal/suites/fabric/results/switches"
)

// This file has the findings on the fabric as a whole. Its oversubscription is a link's rate with nothing else running, over its rate
// while the whole fleet sends. The ratio found is what was measured, and the stated one is --oversubscription.

// Factors by which the ratio found may exceed the stated one.
const (
	// ratioNoise gives no finding.
	ratioNoise = 1.1
	// ratioCollisions is what static ECMP can cost by hashing several QPs to one uplink, with at least enoughQPs for each link.
	ratioCollisions = 1.5
	// ratioFewQPs is what it can cost with fewer.
	ratioFewQPs = 3.0
)

const enoughQPs = 4

// ratioText words an oversubscription, such as "2.0:1".
func ratioText(ratio float64) string { return fmt.Sprintf("%.1f:1", max(ratio, 1)) }

// worstRatio returns the oversubscription of the tier that has most, or 1.
func worstRatio(load *linkpeers.Load, tiers []switches.TierRate) float64 {
	return slices.Max(append(judge.Map(tiers, load.Ratio), 1))
}

func tierName(tier int) string {
	switch tier {
	case 0:
		return "between nodes"
	case 2:
		return "between leaves"
	}
	return fmt.Sprint("through tier ", tier)
}

// congestion reports, once, that links slow each other. Many fabrics are built so, and it fails only against a stated design.
func (f *linkAnalysis) congestion() []record.Finding {
	load := f.Load
	if load == nil || !load.IsCongestedThroughout() {
		return nil
	}
	example := load.Group.Example
	tiers := load.TierRates()
	ratio := worstRatio(load, tiers)
	stated := f.manifest.Expectations.Oversubscription
	summary := fmt.Sprintf("the whole fabric: %s under load, %s alone, which is an oversubscription of %s",
		withUnit(example, load.UnloadedRate/ratio), human.Number(load.UnloadedRate), ratioText(ratio))
	qps := record.ParamsAs[Params](example).QPs
	isOverStated := stated > 0 && ratio > ratioCollisions*stated
	finding := judge.Unplaced(record.Warn, blame.Congestion, summary,
		"No one part is broken. If that is by design, state its ratio with --oversubscription. "+
			"If not, look for uplinks that are missing, ECMP collisions (adaptive routing or more --qps ease them), "+
			"and PFC and ECN settings.")
	switch {
	case isOverStated && qps < enoughQPs && ratio <= ratioFewQPs*stated:
		finding.Incomplete = true
		finding.Summary += ", where " + ratioText(stated) + " was stated"
		finding.Remedy = fmt.Sprintf("With %s, ECMP collisions alone can cost that much. Run again with --qps %d.",
			human.Plural(qps, "QP"), enoughQPs)
	case isOverStated:
		finding.Level = record.Fail
		finding.Kind = "oversubscribed"
		finding.Summary += ", where " + ratioText(stated) + " was stated"
	case load.Presumed:
		finding.Incomplete = true
		finding.Summary = fmt.Sprintf("many links: %s, peers %s, as an oversubscription of %s would cause",
			withUnit(example, load.UnloadedRate/ratio), human.Number(load.UnloadedRate), ratioText(ratio))
		finding.Remedy = "Run `ridgeline fabric`, which repeats such links under less load, and so tells congestion from bad paths."
	case ratio <= ratioNoise*stated:
		return nil
	}
	for _, tier := range tiers {
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s: %s %s under load, and %s with nothing shared", pointName(example),
			withUnit(example, tier.Rate), tierName(tier.Tier), human.Number(load.UnloadedRate)))
	}
	finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s were slow under load", human.Plural(len(load.Slowed), "result")))
	if unrepeated := load.Unrepeated; unrepeated > 0 && !load.Presumed {
		finding.Evidence = append(finding.Evidence,
			fmt.Sprintf("%d of them were not repeated under less load, and could hide a bad path", unrepeated))
	}
	finding.Reproduce = f.command(example, nil)
	return []record.Finding{finding}
}

// unroutedRails reports the rails between which no traffic passes. If other rails do reach each other, one that reaches neither of its
// neighbours may have lost its uplinks, and the run is incomplete.
func (f *linkAnalysis) unroutedRails() []record.Finding {
	notes := f.nodeRecords(record.AcrossRails)
	if notes == nil {
		return nil
	}
	routes := judge.Map(notes, record.ParamsAs[RouteParams])
	anyRouted := false
	for r := range f.links {
		anyRouted = anyRouted || r.At.Device != r.Peer.Device && f.fact(r.At, record.FactRail) != f.fact(*r.Peer, record.FactRail)
	}
	isolated := slices.ContainsFunc(routes, func(out RouteParams) bool {
		return slices.ContainsFunc(routes, func(in RouteParams) bool { return in.ToRail == out.FromRail })
	})
	finding := judge.Unplaced(record.Warn, "rail-only", "the whole fabric: no traffic between rails, so that round was skipped",
		"If that is by design, --rail-only skips the attempt. If not, check the spines, and the routes between the rails' subnets.")
	if anyRouted {
		finding.Summary = "no traffic passes " + human.FirstFew(partition.Keys(routes, describeRoute), 4) + ", while other rails reach each other"
		finding.Incomplete = isolated
	}
	finding.Evidence = partition.Keys(notes, (*record.Record).Problem)
	finding.Reproduce = f.withPartner(notes[0].At.Host)
	return []record.Finding{finding}
}

func describeRoute(route RouteParams) string {
	return fmt.Sprintf("from rail %d to rail %d", route.FromRail, route.ToRail)
}
