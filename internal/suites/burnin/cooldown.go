package burnin

import (
	"fmt"
	"time"

	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/burnin/results"
)

// This file waits for a device to cool down after its burn-in, so that its heat does not slow the suites that follow.

const (
	longestCoolDown = 2 * time.Minute
	// A device has cooled down once it is within coolMargin degrees of its temperature before the burn-in.
	coolMargin       = 5
	coolPollInterval = 250 * time.Millisecond
)

// A coolDownResult is the outcome of waiting for a device to cool. Cold is its temperature before the burn-in, or 0 if unknown.
type coolDownResult struct {
	Took         time.Duration
	Cold, Ending float64
	Cooled       bool
}

// waitUntilCool waits until the device is near its cold temperature and not throttled, for at most the longest time.
// With no temperature sensor, it waits a tenth of that.
func waitUntilCool(sensor measure.Sensor, cold float64, longest time.Duration) coolDownResult {
	start := time.Now()
	for {
		reading := sensor.ReadSensors()
		c := coolDownResult{Took: time.Since(start), Cold: cold, Ending: reading.TemperatureC}
		cool := c.Took >= longest/10
		if cold > 0 && c.Ending > 0 {
			cool = c.Ending <= cold+coolMargin
		}
		c.Cooled = cool && len(measure.Slowdowns(reading.Throttle)) == 0
		if c.Cooled || c.Took >= longest {
			return c
		}
		time.Sleep(min(coolPollInterval, longest/10))
	}
}

// describe fills in the record of the cool-down, whose case is results.Settle.
func (c coolDownResult) describe(r record.Record) record.Record {
	addMetrics(&r, results.CoolDownMetrics{DurationS: c.Took.Seconds(), TemperatureC: max(c.Ending, 0)})
	switch {
	case !c.Cooled:
		r.Details[results.DetailCooled] = "no"
		r.Warnings = []string{"it had not settled when the wait ended, which may slow the suites that follow"}
		if c.Cold > 0 {
			r.Warnings[0] += fmt.Sprintf("; it began at %.0f °C", c.Cold)
		}
	case c.Cold > 0 && c.Ending > 0:
		r.Details[results.DetailCooled] = "yes"
	default:
		r.Details[results.DetailCooled] = "unknown"
	}
	return r
}
