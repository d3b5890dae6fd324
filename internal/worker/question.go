package worker

import (
	"ridgeline/internal/backend/cuda"
	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/suite"
)

const (
	identify cluster.Method[question, system] = "survey.identify"
	listGPUs cluster.Method[question, answer] = "survey.list-gpus"
	describe cluster.Method[question, answer] = "survey.describe"
	supports cluster.Method[question, answer] = "survey.supports"
)

type question struct {
	Device  string
	Threads int
	Problem string
	DType   device.DType
	Impl    device.Impl
}

type answer struct {
	GPUs []device.Info
	Info device.Info
	refusal
}

func serveSurvey(handlers cluster.Handlers, open suite.Opener) {
	identify.Handle(handlers, func(question) (system, error) { return thisSystem(), nil })
	listGPUs.Handle(handlers, func(question) (answer, error) {
		gpus, err := cuda.ListDevices()
		for i := range gpus {
			gpus[i].Class = device.ClassGPU
		}
		return answer{GPUs: gpus, refusal: refusalOf(err)}, nil
	})
	describe.Handle(handlers, func(q question) (answer, error) {
		device, err := open(q.Device, q.Threads)
		if err != nil {
			return answer{refusal: refusalOf(err)}, nil
		}
		return answer{Info: device.Info()}, nil
	})
	supports.Handle(handlers, func(q question) (answer, error) {
		device, err := open(q.Device, q.Threads)
		if err == nil {
			err = device.Supports(q.Problem, q.DType, q.Impl)
		}
		return answer{refusal: refusalOf(err)}, nil
	})
}
