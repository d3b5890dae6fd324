package measure

import "slices"

// A Sensor reports the state of a device.
type Sensor interface {
	ReadSensors() Reading
}

// A Reading has 0 for whatever could not be read.
type Reading struct {
	ClockMHz, PowerW, TemperatureC float64
	// Throttle says why the clock is being held down.
	Throttle []string
	// ThrottleUnknown is set where the device does not say, so that no reason is not taken for no throttling.
	ThrottleUnknown bool
}

// Conditions are a series' readings in brief: the median of each figure, and every throttle reason seen.
type Conditions struct {
	Reading
	// ThrottledFraction is the share of samples that had a throttle reason.
	ThrottledFraction float64
}

// Conditions returns false where nothing was read.
func (s Series) Conditions() (Conditions, bool) {
	var c Conditions
	told, throttled := 0, 0
	for _, r := range s.Readings {
		if !r.ThrottleUnknown {
			told++
		}
		if len(r.Throttle) > 0 {
			throttled++
			c.Throttle = append(c.Throttle, r.Throttle...)
		}
	}
	slices.Sort(c.Throttle)
	c.Reading = Reading{
		ClockMHz:     s.medianRead(func(r Reading) float64 { return r.ClockMHz }),
		PowerW:       s.medianRead(func(r Reading) float64 { return r.PowerW }),
		TemperatureC: s.medianRead(func(r Reading) float64 { return r.TemperatureC }),
		Throttle:     slices.Compact(c.Throttle), ThrottleUnknown: told == 0,
	}
	c.ThrottledFraction = float64(throttled) / float64(max(told, 1))
	return c, c.ClockMHz > 0 || c.PowerW > 0 || c.TemperatureC > 0 || throttled > 0
}

// medianRead leaves out the readings that lack the figure, and is 0 if all do.
func (s Series) medianRead(figure func(Reading) float64) float64 {
	var read []float64
	for _, r := range s.Readings {
		if v := figure(r); v > 0 {
			read = append(read, v)
		}
	}
	if read == nil {
		return 0
	}
	return Median(read)
}

// PowerCap is the one throttle reason that a healthy card shows under load.
const PowerCap = "power-cap"

// HardwareThermal is the reason given when a device's own circuits slow it to save it from heat.
const HardwareThermal = "hardware-thermal"

// Slowdowns returns the throttle reasons that a healthy device does not show.
func Slowdowns(reasons []string) []string {
	return slices.DeleteFunc(slices.Clone(reasons), func(reason string) bool { return reason == "" || reason == PowerCap })
}
