package measure

import "time"

// Throughput calls take repeatedly for the duration, and returns the bytes per second that those calls report.
// It leaves out the first fifth of the time, when TCP's congestion window is still opening and a traffic shaper allows a burst.
func Throughput(duration time.Duration, take func() (int, error)) (perSecond float64, err error) {
	var (
		started = time.Now()
		from    time.Duration
		total   int64
	)
	for {
		n, err := take()
		now := time.Since(started)
		total += int64(n)
		switch {
		case err != nil:
			return 0, err
		case from == 0 && now >= duration/5:
			from = now
			total = 0
		case from > 0 && now >= duration:
			return float64(total) / (now - from).Seconds(), nil
		}
	}
}

// TimeEach times up to a thousand calls one by one, for their distribution, and runs check, untimed, after each.
// It warms up first, and stops early once the budget is spent and it has ten samples.
func TimeEach(budget time.Duration, call, check func() error) (seconds []float64, err error) {
	const warmUp, fewest, most = 5, 10, 1000
	started := time.Now()
	wantsMore := func() bool {
		return len(seconds) < fewest || len(seconds) < most && time.Since(started) < budget
	}
	for i := 0; wantsMore(); i++ {
		before := time.Now()
		if err := call(); err != nil {
			return nil, err
		}
		if i >= warmUp {
			seconds = append(seconds, time.Since(before).Seconds())
		}
		if err := check(); err != nil {
			return nil, err
		}
	}
	return seconds, nil
}
