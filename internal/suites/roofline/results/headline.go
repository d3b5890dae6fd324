package results

import (
	"ridgeline/internal/gpumodel"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
)

// headlines returns the fastest GEMM and triad. The GEMM is in bf16 on a GPU, and in f32 on a CPU.
func headlines(run judge.Run) (all []judge.Headline) {
	isUsualGEMM := func(r *record.Record) bool {
		usualType := "f32"
		if isOnGPU(r) {
			usualType = "bf16"
		}
		return r.Case == "gemm" && r.Params.Text("dtype") == usualType
	}
	if h, found := run.Headline(Name, record.FLOPRateMetric, isUsualGEMM); found {
		h.Name = paramsOf(*h.Records[0]).DType + " GEMM"
		all = append(all, withStandards(run, h))
	}
	if h, found := run.Headline(Name, record.ByteRateMetric, func(r *record.Record) bool { return r.Case == "triad" }); found {
		h.Name = "memory triad"
		all = append(all, withStandards(run, h))
	}
	return all
}

// withStandards adds the floor of a GPU's model, and the theory of the unit or memory that limits the kernel.
// Without a theory, it takes the measured roof.
func withStandards(run judge.Run, h judge.Headline) judge.Headline {
	kernel := h.Records[0]
	if isOnGPU(kernel) {
		fleet := judge.NewFleet(run)
		s := gpuLimits{platform: gpumodel.PlatformOf(fleet.Models[kernel.At]), watts: fleet.PowerLimit(kernel.At)}
		if held, hasFloor := s.withLimit(kernel); hasFloor {
			h.Limit = judge.Floor(held.limit)
		}
	}
	own := paramsOf(*kernel)
	var theory float64
	for _, ceiling := range CeilingsOf(run.Records, kernel.At, own.Threads) {
		params := paramsOf(ceiling)
		if h.Metric == record.FLOPRateMetric && params.DType == own.DType {
			theory = max(theory, metricsOf(ceiling).TheoreticalGFLOPs)
		} else if h.Metric == record.ByteRateMetric && params.Level == dramLevel {
			theory = max(theory, metricsOf(ceiling).TheoreticalGBytes)
		}
	}
	if theory > 0 {
		h.Peak = judge.Standard{Name: "theory", Value: theory}
	} else {
		h.Peak = h.Roof(RoofFraction)
	}
	return h
}
