package measure

import "slices"

// A Sensor reports the state of a device.
type Sensor interface {
	Sense() Reading
}

// A Reading has 0 for whatever could not be read.
type Reading struct {
	ClockMHz, PowerW, TemperatureC float64
	// Throttle says why the clock is being held down.
	Throttle []string
}

// Conditions are a series' readings in brief: the median of each figure, and every throttle reason seen.
type Conditions struct {
	Reading
	// ThrottledFraction is the share of samples that had a throttle reason.
	ThrottledFraction float64
}

// Conditions returns false where nothing was read.
func (s Series) Conditions() (Conditions, bool) {
	var clocks, powers, temperatures []float64
	var c Conditions
	throttled := 0
	for _, r := range s.Readings {
		clocks, powers, temperatures = append(clocks, r.ClockMHz), append(powers, r.PowerW), append(temperatures, r.TemperatureC)
		if len(r.Throttle) > 0 {
			throttled++
			c.Throttle = append(c.Throttle, r.Throttle...)
		}
	}
	if len(clocks) == 0 {
		return c, false
	}
	slices.Sort(c.Throttle)
	c.Reading = Reading{Median(clocks), Median(powers), Median(temperatures), slices.Compact(c.Throttle)}
	c.ThrottledFraction = float64(throttled) / float64(len(clocks))
	return c, c.ClockMHz > 0 || c.PowerW > 0 || c.TemperatureC > 0
}

// PowerCap is the one throttle reason that a healthy card shows under load.
const PowerCap = "power-cap"
