package verify

import (
	"fmt"
	"math"
	"sync"

	"ridgeline/internal/device"
)

// A WrongReferenceError says that a device got the reference itself wrong. That counts as a wrong result.
type WrongReferenceError struct{ Bad *Mismatch }

func (e WrongReferenceError) Error() string {
	return fmt.Sprintf("the reference that the device computed is itself wrong: %v", e.Bad)
}

// CheckRounded checks products whose output has a narrow type. Check would miss one bad element among the rounding errors of its row.
// It compares each element with reference32, which is the unscaled product in f32 and has passed Check.
func (p Product) CheckRounded(products []device.Buffer, reference32 device.Buffer) ([]Outcome, error) {
	relative, absolute := p.tolerance()
	scale := p.scale()
	output := p.DType.OutputType()
	var mu sync.Mutex
	var rounding errorSum
	outcomes, err := Buffers(products, Chunk, func() Reference {
		return func(want, tolerance []float64, offset int64) error {
			err := Values(reference32)(want, offset)
			var part errorSum
			for i := range want {
				w := want[i] * scale
				want[i] = w
				tolerance[i] = relative*math.Abs(w) + absolute
				difference := output.Round(w) - w
				part.errorSquares += difference * difference
				part.wantSquares += w * w
			}
			mu.Lock()
			defer mu.Unlock()
			rounding.add(part)
			return err
		}
	})
	for i, outcome := range outcomes {
		if outcome.Bad == nil {
			outcomes[i].Bad = p.checkSums(outcome.RelError, relativeError(rounding.errorSquares, rounding.wantSquares))
		}
	}
	return outcomes, err
}

// CheckOnDevice has the device compare every element with a reference of its own, and spot-checks that reference in float64.
func (p Product) CheckOnDevice(checker device.ProductChecker, products []device.Buffer) ([]Outcome, error) {
	check := device.ProductCheck{
		M:       p.M,
		N:       p.N,
		K:       p.K,
		A:       p.A,
		B:       p.B,
		Scale:   p.scale(),
		SumType: p.DType.SumType(),
		Probes:  p.probes(),
		Outputs: products,
	}
	check.Relative, check.Absolute = p.tolerance()
	report, err := checker.CheckProduct(check)
	if err != nil {
		return nil, err
	}
	for i, index := range check.Probes {
		if err := p.checkReference(index, report.Probes[i]); err != nil {
			return nil, err
		}
	}
	outcomes := make([]Outcome, len(products))
	for i, checked := range report.Outputs {
		if checked.Bad < 0 {
			outcomes[i].RelError = relativeError(checked.ErrorSquares, checked.WantSquares)
			outcomes[i].Bad = p.checkSums(outcomes[i].RelError, relativeError(checked.RoundingSquares, checked.WantSquares))
			continue
		}
		if err := p.checkReference(checked.Bad, checked.Want); err != nil {
			return nil, err
		}
		got := make([]float64, 1)
		if err := Values(products[i])(got, checked.Bad); err != nil {
			return nil, err
		}
		tolerance := check.Relative*math.Abs(checked.Want) + check.Absolute
		outcomes[i].Bad = &Mismatch{Index: checked.Bad, Got: got[0], Want: checked.Want, Tolerance: tolerance}
	}
	return outcomes, nil
}

// probes returns the elements at which a device's reference is recomputed: the four corners, and random ones.
// A deep product gets fewer, since each costs 2·K generated values.
func (p Product) probes() []int64 {
	const most, termBudget = 32, 1 << 21
	elements := p.M * p.N
	probes := []int64{0, p.N - 1, elements - p.N, elements - 1}
	for i := range min(most, termBudget/p.K) {
		probes = append(probes, int64(device.Hash(p.A.Key, ^uint64(i))%uint64(elements)))
	}
	return probes
}

// checkReference recomputes one element of a device's reference, and returns a WrongReferenceError if that differs.
func (p Product) checkReference(index int64, got float64) error {
	a := make([]float64, min(p.K, Chunk))
	b := make([]float64, len(a))
	var want float64
	for k := int64(0); k < p.K; k += Chunk {
		count := min(p.K-k, Chunk)
		p.A.Values(a[:count], index/p.N*p.K+k)
		p.B.Values(b[:count], index%p.N*p.K+k)
		sum, _ := Dot(a[:count], b)
		want += sum * p.scale()
	}
	tolerance := SumTolerance(p.DType.SumType(), p.K, p.termNorm())
	if math.Abs(got-want) <= tolerance {
		return nil
	}
	return WrongReferenceError{&Mismatch{Index: index, Got: got, Want: want, Tolerance: tolerance}}
}
