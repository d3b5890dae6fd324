package suite

import (
	"context"

	"ridgeline/internal/cluster"
	"ridgeline/internal/record"
)

// A NeedsCeilings case is held to the ceilings that the run has measured on its target.
type NeedsCeilings interface {
	// Under returns the case with those among the records.
	Under(sofar []record.Record) Case
}

// Batches is a Suite whose cases are all known in advance.
type Batches[C NeedsCeilings] [][]C

// Next hands each case its ceilings.
func (b *Batches[C]) Next(sofar []record.Record) (cases []Case) {
	if len(*b) == 0 {
		return nil
	}
	for _, c := range (*b)[0] {
		cases = append(cases, c.Under(sofar))
	}
	*b = (*b)[1:]
	return cases
}

// Remaining counts the cases that Next has yet to return.
func (b *Batches[C]) Remaining() (n int) {
	for _, batch := range *b {
		n += len(batch)
	}
	return n
}

// MeasureAt sends a case to the worker of its device.
func MeasureAt[C Case](ctx context.Context, workers *cluster.Pool, method cluster.Method[C, []record.Record], c C) ([]record.Record, error) {
	worker, err := workers.Owner(c.At().Host, c.At().Device).Worker(c.At().Device)
	if err != nil {
		return nil, err
	}
	return method.Call(ctx, worker, c)
}
