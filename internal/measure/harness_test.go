package measure

import (
	"errors"
	"math"
	"runtime/debug"
	"strings"
	"testing"
	"time"
)

// A simulatedDevice is a device whose clock advances only by the costs of its launches, so no test here depends on real time.
type simulatedDevice struct {
	elapsed time.Duration
	log     strings.Builder // the names of the launches, in the order in which they ran
}

func (s *simulatedDevice) time(launch Launch, calls int) (time.Duration, error) {
	start := s.elapsed
	for range calls {
		if err := launch(); err != nil {
			return 0, err
		}
	}
	return s.elapsed - start, nil
}

func (s *simulatedDevice) launch(name string, cost func() time.Duration) Launch {
	return func() error {
		s.log.WriteString(name)
		s.elapsed += cost()
		return nil
	}
}

func always(d time.Duration) func() time.Duration { return func() time.Duration { return d } }

func interleave(t *testing.T, h Harness, launches ...Launch) []Series {
	t.Helper()
	series, err := h.Interleave(launches...)
	if err != nil {
		t.Fatal(err)
	}
	return series
}

func TestInterleaveAlternatesABBAAfterAWarmUp(t *testing.T) {
	var d simulatedDevice
	flush := func() error {
		d.log.WriteString(".")
		return nil
	}
	interleave(t, Harness{Time: d.time, Flush: flush}, d.launch("A", always(time.Millisecond)), d.launch("B", always(time.Microsecond)))
	if want := "AB" + strings.Repeat(".A.B.B.A.B.A.A.B", 3); d.log.String() != want {
		t.Errorf("got  %s\nwant %s", d.log.String(), want)
	}
}

func TestDriftCancelsInARatio(t *testing.T) {
	var d simulatedDevice
	// The device slows by a tenth of its first speed with every launch, so whatever runs second loses.
	slowing := func(base float64) func() time.Duration {
		return func() time.Duration { return time.Duration(base * (1 + 0.1*float64(d.log.Len()))) }
	}
	series := interleave(t, Harness{Time: d.time}, d.launch("A", slowing(1e8)), d.launch("B", slowing(2e8)))
	if s := Speedup(series[0], series[1]); !s.HasInterval || math.Abs(s.Low-2) > 1e-6 || math.Abs(s.High-2) > 1e-6 {
		t.Errorf("got %+v, want exactly 2", s)
	}
}

func TestWhenSamplingStops(t *testing.T) {
	for _, c := range []struct {
		name              string
		cost, jitter      time.Duration
		effort            Effort
		least, most       int
		interval, settled bool
	}{
		{"when it settles", time.Second / 2, 0, Effort{Budget: time.Hour}, 12, 12, true, true},
		{"no sooner than it is told", time.Second / 2, 0, Effort{MinTime: 20 * time.Second}, 40, 40, true, true},
		{"with the budget, unsettled", time.Second / 4, time.Second / 2, Effort{Budget: 50 * time.Second}, 99, 101, true, false},
		{"after three slow samples", 2 * time.Second, 0, Effort{}, 3, 3, false, false},
	} {
		var d simulatedDevice
		cost := func() time.Duration { return c.cost + c.jitter*time.Duration(d.log.Len()%2) }
		s := Summarize(interleave(t, Harness{Time: d.time, Effort: c.effort}, d.launch("A", cost))[0].Seconds)
		if s.Samples < c.least || s.Samples > c.most || s.HasInterval != c.interval || s.Settled() != c.settled {
			t.Errorf("%s: got %+v", c.name, s)
		}
	}
}

func TestShortCallsAreBatchedAndReportedSingly(t *testing.T) {
	var d simulatedDevice
	series := interleave(t, Harness{Time: d.time}, d.launch("A", always(10*time.Microsecond)))[0]
	if math.Abs(Median(series.Seconds)-10e-6) > 1e-12 || d.log.Len() < 20*len(series.Seconds) {
		t.Errorf("median %g from %d calls in %d samples", Median(series.Seconds), d.log.Len(), len(series.Seconds))
	}
}

func TestHotSubjectsRefillTheCacheAfterEachOther(t *testing.T) {
	var d simulatedDevice
	// A call is twice as slow when the call before it was the other subject's.
	cost := func() time.Duration {
		if log := d.log.String(); strings.HasSuffix(log, "AA") || strings.HasSuffix(log, "BB") {
			return time.Millisecond
		}
		return 2 * time.Millisecond
	}
	for _, series := range interleave(t, Harness{Time: d.time, Hot: true}, d.launch("A", cost), d.launch("B", cost)) {
		if s := Summarize(series.Seconds); s.High != 1e-3 {
			t.Errorf("got %+v", s)
		}
	}
}

func TestGarbageCollectorIsOffOnlyWhileTiming(t *testing.T) {
	var d simulatedDevice
	failure := errors.New("the launch failed")
	var during int
	_, err := Harness{Time: d.time}.Interleave(func() error {
		during = debug.SetGCPercent(-1)
		return failure
	})
	if after := debug.SetGCPercent(100); !errors.Is(err, failure) || during != -1 || after == -1 {
		t.Errorf("error %v, GC percent %d during and %d after", err, during, after)
	}
}

func TestAlternateReportsTheMedianOfEachBlock(t *testing.T) {
	var turns string
	side := func(name string, seconds ...float64) Sampler {
		return func(length time.Duration) (Series, error) {
			turns += name
			if length < 200*time.Millisecond {
				t.Errorf("a block of %v", length)
			}
			return Series{Seconds: seconds}, nil
		}
	}
	series, err := Alternate(side("A", 0.1, 1, 50), side("B", 3))
	if err != nil || !strings.HasPrefix(turns, "ABBA") || len(series[0].Seconds) < 9 || Speedup(series[0], series[1]).Median != 3 {
		t.Fatalf("turns %s, series %v, error %v", turns, series, err)
	}
	if means := series[0].Means; len(means) != len(series[0].Seconds) || math.Abs(means[0]-51.1/3) > 1e-9 {
		t.Errorf("means %v", means)
	}
}

func TestThrottledSamplesAreCountedAndKept(t *testing.T) {
	s := Series{Readings: []Reading{
		{ClockMHz: 1980},
		{ClockMHz: 1200, Throttle: []string{PowerCap}},
		{ClockMHz: 1300, Throttle: []string{PowerCap}},
		{ClockMHz: 1400},
	}}
	if c, ok := s.Conditions(); !ok || c.ClockMHz != 1350 || c.ThrottledFraction != 0.5 || len(c.Throttle) != 1 {
		t.Errorf("got %+v", c)
	}
	if _, ok := (Series{Readings: []Reading{{}}}).Conditions(); ok {
		t.Error("an unread sensor gave conditions")
	}
}
