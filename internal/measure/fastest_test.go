package measure

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func TestFastestFindsTheQuickestLaunchAnywhere(t *testing.T) {
	for quickest := range 16 {
		var d simulatedDevice
		var launches []Launch
		for i := range 16 {
			cost := time.Duration(20+(i+16-quickest)%16) * time.Microsecond
			launches = append(launches, d.launch("", always(cost)))
		}
		got, err := Harness{Time: d.time, Effort: Effort{Budget: 100 * time.Millisecond}}.Fastest(launches...)
		if got != quickest || err != nil {
			t.Errorf("got %d, want %d: %v", got, quickest, err)
		}
	}
}

func TestFastestIsNotMisledByAClockThatFalls(t *testing.T) {
	var d simulatedDevice
	// The first sample alone is taken before the power cap acts.
	capped := func(cost time.Duration) func() time.Duration {
		return func() time.Duration {
			if d.log.Len() <= 2 {
				return cost * 3 / 4
			}
			return cost
		}
	}
	var launches []Launch
	for _, cost := range []time.Duration{105, 100, 110, 120} {
		launches = append(launches, d.launch("x", capped(cost*time.Millisecond)))
	}
	if got, err := (Harness{Time: d.time}).Fastest(launches...); got != 1 || err != nil {
		t.Errorf("got %d: %v", got, err)
	}
}

func TestFastestCallsSlowLaunchesOnlyAFewTimes(t *testing.T) {
	var d simulatedDevice
	var launches []Launch
	for _, name := range strings.Split("abcdefghijklmnop", "") {
		launches = append(launches, d.launch(name, always(time.Second)))
	}
	_, err := Harness{Time: d.time, Effort: Effort{Budget: 100 * time.Millisecond}}.Fastest(launches...)
	if got := d.log.String(); got != "aabbccddabba" || err != nil {
		t.Errorf("called %s: %v", got, err)
	}
}

func TestFastestFlushesBeforeEverySample(t *testing.T) {
	var d simulatedDevice
	h := Harness{Time: d.time, Flush: d.launch(".", always(0))}
	got, err := h.Fastest(d.launch("a", always(3)), d.launch("b", always(2)), d.launch("c", always(1)))
	if log := d.log.String(); log != "a.ab.bc.c.c.b.b.c" || got != 2 || err != nil {
		t.Errorf("chose %d after %s: %v", got, log, err)
	}
}

func TestFastestLeavesOutLaunchesThatFail(t *testing.T) {
	var d simulatedDevice
	refused := errors.New("refused")
	fails := func() error { return refused }
	h := Harness{Time: d.time}
	if got, err := h.Fastest(fails, d.launch("", always(time.Second)), fails); got != 1 || err != nil {
		t.Errorf("got %d: %v", got, err)
	}
	if _, err := h.Fastest(fails, fails); err != refused {
		t.Errorf("got %v", err)
	}
}
