package results

import (
	"fmt"
	"slices"

	"ridgeline/internal/gpumodel"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
)

// This file checks a burn-in's GEMM and memory test against floors.
// A floor is the least that a healthy GPU of its model reaches, and so needs no other GPU to compare with.

// sustainedShare is the share of a floor that a load must reach.
// It is under 1 because the load runs hot, beside the node's other GPUs, and checks its results as it goes.
const sustainedShare = 0.8

// loadsBelowFloor checks each steady load against the floor of its model of GPU.
// It leaves out the GPUs that have already failed the comparison with their peers.
func loadsBelowFloor(run judge.Run, amongPeers []record.Finding) (findings []record.Finding) {
	fleet := judge.NewFleet(run)
	named := map[record.Place]bool{}
	for _, f := range amongPeers {
		if f.Level == record.Fail {
			named[f.At[0]] = true
		}
	}
	for i := range run.Records {
		r := &run.Records[i]
		if r.Status != record.OK || !isSteady(r.Case) || named[r.At] || fleet.Busy[r.At] {
			continue
		}
		floor, metric, trust := loadFloor(fleet, r)
		limit := floor.Share * floor.Healthy
		if trust == gpumodel.Portable || !judge.Misses(r, metric, limit) {
			continue
		}
		share := metric.Of(r) / limit
		f := record.Finding{
			Level: record.Fail, Kind: judge.KindBelowFloor, At: []record.Place{r.At}, Reproduce: reproduceOnNode(run, *r),
			Summary:  fmt.Sprintf("%v: %s", r.At, run.Versus(r, metric, "floor", limit)),
			Evidence: []string{fmt.Sprintf("%s: %s, %s", run.Describe(*r), metric.Format(metric.Of(r)), judge.FloorText(floor, metric, limit))},
			Remedy:   "Look at its clock, power and temperature in the report. Check its cooling; if it is slow and cool, have it replaced.",
		}
		switch {
		case r.WasShared():
			f.Summary += judge.SharedGPU
			f.Remedy = judge.BusyRemedy
			f = judge.AsIncomplete(f, "busy")
		case trust == gpumodel.Unmeasured && share >= judge.GrossShare:
			f.Summary += judge.UnprovenKernel
			f.Remedy = "`ridgeline roofline` checks the vendor's kernels against the floor too."
			f = judge.AsIncomplete(f, "unconfirmed")
		}
		findings = append(findings, f)
	}
	return findings
}

// loadFloor is floorOf, lowered for a load that lasts, for the card's power limit, and for a kernel of unknown speed.
func loadFloor(fleet *judge.Fleet, r *record.Record) (gpumodel.Floor, record.Metric, gpumodel.KernelTrust) {
	platform := gpumodel.PlatformOf(fleet.Models[r.At])
	floor, metric, trust := floorOf(platform, r)
	floor = floor.Scaled(sustainedShare * platform.ShareAtPower(fleet.PowerLimit(r.At)))
	if trust == gpumodel.Unmeasured {
		floor = floor.Scaled(gpumodel.UnmeasuredShare)
	}
	return floor, metric, trust
}

// floorOf returns the floor that applies to a steady load, and how much is known of its kernel's speed.
func floorOf(platform gpumodel.Platform, r *record.Record) (gpumodel.Floor, record.Metric, gpumodel.KernelTrust) {
	if r.Case == BurnMemory {
		// The memory kernel suits every card, so it is never Portable. It has run on the same cards as our GEMM.
		return platform.HBM, record.ByteRateMetric, max(platform.TunedGEMM, gpumodel.Unmeasured)
	}
	// A card that is short of memory gets a smaller product.
	const leastSide = 4096
	isSmall := slices.ContainsFunc([]string{"m", "n", "k"}, func(name string) bool {
		side, known := r.Params.Int(name)
		return known && side < leastSide
	})
	if isSmall || r.Params.Text("dtype") != "bf16" {
		return gpumodel.Floor{}, record.FLOPRateMetric, gpumodel.Portable
	}
	return platform.GEMM, record.FLOPRateMetric, platform.TrustIn(r.Variant)
}
