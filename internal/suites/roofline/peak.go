package roofline

import (
	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/verify"
)

// peak is a compute roof.
type peak struct {
	Case
	// flops is the backend's claim, which the tally must bear out.
	flops float64
}

func (p *peak) params() record.Params {
	return record.Params{"unit": string(p.Ceiling.Unit), "regime": p.Ceiling.Regime}
}

func (p *peak) cost() (cost, error) {
	return cost{flops: p.flops, output: 8 * float64(p.Threads), outputType: device.F64}, nil
}

func (p *peak) load(*suite.Workspace) {}

func (p *peak) writingTo(output device.Buffer) device.Problem {
	return device.Peak{Unit: p.Ceiling.Unit, DType: p.DType, Counts: output}
}

func (p *peak) check(outputs []device.Buffer) ([]verify.Outcome, error) {
	return verify.Totals(outputs, p.flops/2, func(sum, count float64) float64 { return sum + count })
}
