package results

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/gpumodel"
	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file checks a GPU's triad and GEMM against floors. A floor is the least that a healthy GPU of its model reaches.
// The GPU's ceilings cannot stand in for these kernels, since they do less with each byte.

// A kernel with no floor must reach these shares of the GPU's own ceiling.
// A healthy triad reaches all of it, and a GEMM about 70%.
const leastTriadOfRoof, leastGEMMOfRoof = 0.6, 0.25

// leastOfFasterRoof is the share for our GEMM where the ceiling may come from the vendor's library, whose instructions are several
// times faster.
const leastOfFasterRoof = 0.08

// leastTriadBytes is the smallest triad that is judged. It is too large for any cache, and takes far longer than a launch.
const leastTriadBytes = 192 << 20

// A kernelWithLimit is a kernel's record, with the limit that it must reach.
type kernelWithLimit struct {
	*record.Record
	metric record.Metric
	// limit allows for the card's power limit, and defaultLimit does not. against says where limit is from.
	limit, defaultLimit float64
	against             string
	// conclusive says that a healthy card of this model is known to reach the limit with this kernel.
	conclusive bool
}

func (k kernelWithLimit) share() float64 { return k.metric.Of(k.Record) / k.limit }

// allMiss reports whether every implementation of a case is under a limit.
func allMiss(impls []kernelWithLimit, limit float64) bool {
	return !slices.ContainsFunc(impls, func(k kernelWithLimit) bool { return !judge.Misses(k.Record, k.metric, limit) })
}

func (k kernelWithLimit) evidence() string {
	return fmt.Sprintf("%s: %s, %s", describeCase(*k.Record), k.metric.Format(k.metric.Of(k.Record)), k.against)
}

// A gpuLimits has what is needed to work out the limit of each of one GPU's kernels.
type gpuLimits struct {
	platform gpumodel.Platform
	watts    float64
	// hasTheory is false of an emulated card, whose kernels bear no relation to its ceilings.
	hasTheory bool
	// mayHaveVendorRoof says that the tensor cores' ceiling is labelled a lower bound.
	mayHaveVendorRoof bool
}

// withLimit returns a record with its limit. It reports false for one whose kernel or size has none.
func (s gpuLimits) withLimit(r *record.Record) (kernelWithLimit, bool) {
	if r.Impl != "tuned" && r.Impl != "vendor" {
		return kernelWithLimit{}, false
	}
	params := paramsOf(*r)
	switch r.Case {
	case "triad":
		const arrays, leastElementBytes = 3, 4
		bytes := max(r.Metrics[record.Bytes], arrays*leastElementBytes*float64(params.Size))
		if bytes < leastTriadBytes || params.Cache == CacheHot {
			return kernelWithLimit{}, false
		}
		if s.platform.HBM.Healthy > 0 {
			return s.withFloor(r, record.ByteRateMetric, s.platform.HBM, bytes, true), true
		}
		return s.withShareOfRoof(r, record.ByteRateMetric, leastTriadOfRoof, metricsOf(*r).PeakGBytes)
	case "gemm":
		if flops := largeGEMMFLOPs(params); flops > 0 && (params.DType == "bf16" || params.DType == "f32") {
			return s.withGEMMLimit(r, flops)
		}
	case Peak:
		// Blackwell's ceiling is one of the vendor's GEMMs, and the only one in a quick run.
		isVendorGEMM := s.platform.TunedGEMM == gpumodel.Portable && s.platform.TrustIn(r.Variant) == gpumodel.Measured
		if isVendorGEMM && params.DType == "bf16" && params.Regime == Burst {
			return s.withFloor(r, record.FLOPRateMetric, s.platform.GEMM, r.Metrics[record.FLOPs], true), true
		}
	}
	return kernelWithLimit{}, false
}

func (s gpuLimits) withGEMMLimit(r *record.Record, flops float64) (kernelWithLimit, bool) {
	trust := s.platform.TrustIn(r.Variant)
	if r.Impl == "vendor" {
		trust = gpumodel.Measured
	}
	isBF16 := paramsOf(*r).DType == "bf16"
	hasFloor := isBF16 && s.platform.GEMM.Healthy > 0
	share := leastGEMMOfRoof
	switch {
	case hasFloor && trust == gpumodel.Measured:
		return s.withFloor(r, record.FLOPRateMetric, s.platform.GEMM, flops, true), true
	case hasFloor && trust == gpumodel.Unmeasured:
		return s.withFloor(r, record.FLOPRateMetric, s.platform.GEMM.Scaled(gpumodel.UnmeasuredShare), flops, false), true
	case isBF16 && s.mayHaveVendorRoof && trust != gpumodel.Measured:
		share = leastOfFasterRoof
	}
	return s.withShareOfRoof(r, record.FLOPRateMetric, share, metricsOf(*r).PeakGFLOPs)
}

// largeGEMMFLOPs returns the work of a GEMM whose tiles keep all of a GPU busy, and 0 for any other.
func largeGEMMFLOPs(p Params) float64 {
	const quickSide, leastSide, multiple = 2048, 4096, 1024
	isQuick := p.Size == quickSide && (p.Cache != CacheCold || p.DType == "f32")
	flops := 2.0
	for _, side := range []int64{p.M, p.N, p.K} {
		side = cmp.Or(side, p.Size)
		if !isQuick && (side < leastSide || side%multiple != 0) {
			return 0
		}
		flops *= float64(side)
	}
	return flops
}

// withFloor sets a record's limit to a floor of its model. work is the kernel's FLOPs or bytes.
func (s gpuLimits) withFloor(r *record.Record, metric record.Metric, floor gpumodel.Floor, work float64, conclusive bool) kernelWithLimit {
	k := kernelWithLimit{Record: r, metric: metric, conclusive: conclusive}
	k.limit = floor.Scaled(s.platform.ShareAtPower(s.watts)).Limit(work)
	k.defaultLimit = floor.Limit(work)
	k.against = judge.FloorText(floor, metric, k.limit)
	if k.limit < k.defaultLimit {
		k.against += fmt.Sprintf(", at its power limit of %.0f W", s.watts)
	}
	return k
}

// withShareOfRoof sets a record's limit to a share of the GPU's own ceiling. It reports false if there is no ceiling to trust.
func (s gpuLimits) withShareOfRoof(r *record.Record, metric record.Metric, share, roof float64) (kernelWithLimit, bool) {
	k := kernelWithLimit{Record: r, metric: metric, limit: share * roof}
	k.against = fmt.Sprintf("where the floor is %s, or %s of its own ceiling", metric.Format(k.limit), human.Percent(share))
	return k, roof > 0 && s.hasTheory
}

// checkFloors compares one GPU's kernels with their floors, and returns at most one finding.
func checkFloors(run judge.Run, fleet *judge.Fleet, records []*record.Record) []record.Finding {
	at := records[0].At
	s := gpuLimits{platform: gpumodel.PlatformOf(fleet.Models[at]), watts: fleet.PowerLimit(at)}
	s.hasTheory = slices.ContainsFunc(records, func(r *record.Record) bool {
		_, known := gpuCeilingOf(r)
		return known
	})
	s.mayHaveVendorRoof = slices.ContainsFunc(records, func(r *record.Record) bool {
		return r.Case == Peak && slices.Contains(r.Labels, lowerBoundLabel)
	})
	var low, limited []kernelWithLimit
	for _, impls := range partition.By(s.withLimits(records), func(k kernelWithLimit) string { return k.Case + fmt.Sprint(k.Params) }) {
		// An implementation that reaches a limit shows that the card can, whatever the others do.
		for _, k := range impls {
			switch {
			case allMiss(impls, k.limit):
				low = append(low, k)
			case allMiss(impls, k.defaultLimit):
				limited = append(limited, k)
			}
		}
	}
	switch {
	case low != nil:
		return []record.Finding{floorFinding(run, fleet, records, low)}
	case limited != nil:
		symptom := run.Versus(limited[0].Record, limited[0].metric, "floor", limited[0].defaultLimit)
		return []record.Finding{{
			Level: record.Warn, Kind: judge.KindBelowFloor, At: []record.Place{at}, Evidence: judge.Map(limited, kernelWithLimit.evidence),
			Summary:   fmt.Sprintf("%v: %s (power capped at %.0f W)", at, symptom, s.watts),
			Remedy:    fmt.Sprintf("Its default is %.0f W. nvidia-smi -q -d POWER shows the limits.", s.platform.PowerLimitW),
			Reproduce: run.Reproduce(*limited[0].Record),
		}}
	}
	return nil
}

func (s gpuLimits) withLimits(records []*record.Record) (kernels []kernelWithLimit) {
	for _, r := range records {
		if k, ok := s.withLimit(r); ok {
			kernels = append(kernels, k)
		}
	}
	return kernels
}

func floorFinding(run judge.Run, fleet *judge.Fleet, records []*record.Record, low []kernelWithLimit) record.Finding {
	at := low[0].At
	slices.SortStableFunc(low, func(a, b kernelWithLimit) int { return cmp.Compare(a.share(), b.share()) })
	f := record.Finding{
		Level: record.Fail, Kind: judge.KindBelowFloor, At: []record.Place{at}, Evidence: judge.Map(low, kernelWithLimit.evidence),
		Summary: fmt.Sprintf("%v: %s", at, run.Versus(low[0].Record, low[0].metric, "floor", low[0].limit)),
		Remedy:  slowGPURemedy, Reproduce: run.Reproduce(*low[0].Record),
	}
	uncontradicted := partition.Filter(low, func(k kernelWithLimit) bool { return !k.isContradicted(records) })
	// A kernel of unknown speed cannot fail a card alone, and two of them can.
	kernels := partition.Keys(uncontradicted, func(k kernelWithLimit) string { return k.Case + k.Impl })
	switch {
	case fleet.Busy[at] || slices.ContainsFunc(records, (*record.Record).WasShared):
		f.Summary += judge.SharedGPU
		f.Remedy = judge.BusyRemedy
		return judge.AsIncomplete(f, "busy")
	case uncontradicted == nil:
		f.Summary += judge.Contradicted
		f.Remedy = "Measure it again with nothing else running."
		return judge.AsIncomplete(f, "unconfirmed")
	case len(kernels) < 2 && !uncontradicted[0].conclusive:
		f.Summary += judge.UnprovenKernel
		f.Remedy = "Measure it again with --impl tuned,vendor. If the vendor's kernel is fast, the card is healthy."
		return judge.AsIncomplete(f, "unconfirmed")
	}
	return f
}

// isContradicted reports whether another kernel reached the limit on the same part of the GPU. Nothing contradicts a gross shortfall.
func (k kernelWithLimit) isContradicted(records []*record.Record) bool {
	own := paramsOf(*k.Record)
	return k.share() >= judge.GrossShare && slices.ContainsFunc(records, func(other *record.Record) bool {
		if !isKernel(*other) || other.Supplied() || k.metric.Of(other) < k.limit {
			return false
		}
		if k.Case == "triad" {
			return resource(other) == dramLevel
		}
		return other.Case == "gemm" && paramsOf(*other).DType == own.DType
	})
}
