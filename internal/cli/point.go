package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"ridgeline/internal/record"
)

// A point is a kernel that the user measured.
type point struct {
	name                  string
	flops, bytes, seconds float64
}

func parsePoint(text string) (point, error) {
	fields := strings.Split(text, ",")
	if len(fields) < 4 || strings.TrimSpace(fields[0]) == "" {
		return point{}, errors.New("a point is name,flops,bytes,seconds")
	}
	// The name may hold commas of its own.
	numbers := fields[len(fields)-3:]
	p := point{name: strings.TrimSpace(strings.Join(fields[:len(fields)-3], ","))}
	for i, value := range []*float64{&p.flops, &p.bytes, &p.seconds} {
		number, err := strconv.ParseFloat(strings.TrimSpace(numbers[i]), 64)
		inRange := math.Abs(math.Log10(number)) <= 30 // false for NaN, zero and negative numbers
		if err != nil || !inRange {
			return p, fmt.Errorf("%q is not a number between 1e-30 and 1e30", numbers[i])
		}
		*value = number
	}
	return p, nil
}

func (p point) record() record.Record {
	return record.Record{
		Schema: record.Schema,
		Suite:  record.Roofline,
		Case:   p.name,
		Impl:   record.ImplUser,
		Params: record.Params{},
		Status: record.OK,
		Labels: []string{record.LabelUnverified},
		Metrics: map[string]float64{
			record.FLOPs:  p.flops,
			record.Bytes:  p.bytes,
			record.TimeUS: p.seconds * 1e6,
			record.GFLOPs: p.flops / p.seconds / 1e9,
			record.GBytes: p.bytes / p.seconds / 1e9,
		},
	}
}
