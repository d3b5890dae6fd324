package burnin

import (
	"fmt"
	"time"

	"ridgeline/internal/measure"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

const (
	longestRest = 2 * time.Minute
	// A device has settled within nearCold degrees of where it began.
	nearCold   = 5
	coolingGap = 250 * time.Millisecond
)

// cooling is how a rest went. Its temperatures are 0 where there is no sensor.
type cooling struct {
	Took         time.Duration
	Cold, Ending float64
	Cooled       bool
}

// cool waits until the device is near its cold temperature and not slowed. With no thermometer, it rests a tenth of the time.
func cool(sensor measure.Sensor, cold float64, longest time.Duration) cooling {
	for start := time.Now(); ; time.Sleep(min(coolingGap, longest/10)) {
		now := sensor.ReadSensors()
		c := cooling{Took: time.Since(start), Cold: cold, Ending: now.TemperatureC}
		if cold > 0 && c.Ending > 0 {
			c.Cooled = c.Ending <= cold+nearCold
		} else {
			c.Cooled = c.Took >= longest/10
		}
		if c.Cooled = c.Cooled && len(measure.Slowdowns(now.Throttle)) == 0; c.Cooled || c.Took >= longest {
			return c
		}
	}
}

func (c cooling) describe(r record.Record) record.Record {
	r.Metrics[record.DurationS] = c.Took.Seconds()
	suite.SetKnown(r, record.TemperatureC, c.Ending)
	switch {
	case !c.Cooled:
		r.Details[record.DetailCooled] = "no"
		r.Warnings = []string{"it had not settled when the wait ended, which may slow the suites that follow"}
		if c.Cold > 0 {
			r.Warnings[0] += fmt.Sprintf("; it began at %.0f °C", c.Cold)
		}
	case c.Cold > 0 && c.Ending > 0:
		r.Details[record.DetailCooled] = "yes"
	default:
		r.Details[record.DetailCooled] = "unknown"
	}
	return r
}
