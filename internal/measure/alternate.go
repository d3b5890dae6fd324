package measure

import (
	"time"

	"gonum.org/v1/gonum/stat"
)

// BlockLength is the least time that one implementation runs in Alternate before the next takes its turn.
const BlockLength = 200 * time.Millisecond

// A Sampler runs for at least the given time, returns its samples, and then sleeps until its next turn.
type Sampler func(length time.Duration) (Series, error)

// Alternate compares implementations that cannot share a process, such as ours and PyTorch's. They take turns in the order of
// Harness.Interleave, and each turn is a block of samples, BlockLength long. Each returned sample is the median of one block.
func Alternate(sides ...Sampler) ([]Series, error) {
	series := make([]Series, len(sides))
	for round := range minSamples {
		for _, i := range turnOrder(round, len(sides)) {
			block, err := sides[i](BlockLength)
			if err != nil {
				return nil, err
			}
			series[i].Seconds = append(series[i].Seconds, Median(block.Seconds))
			series[i].Means = append(series[i].Means, stat.Mean(block.Seconds, nil))
			series[i].Calls = block.Calls
			series[i].Readings = append(series[i].Readings, block.Readings...)
		}
	}
	return series, nil
}

// Sampler adapts a launch in this process for Alternate.
func (h Harness) Sampler(launch Launch) Sampler {
	return func(length time.Duration) (Series, error) {
		defer pauseGC()()
		s, err := h.warmUp(launch)
		if err != nil {
			return Series{}, err
		}
		for len(s.Seconds) == 0 || s.spent < length {
			if err := h.sample(s); err != nil {
				return Series{}, err
			}
		}
		return s.Series, nil
	}
}
