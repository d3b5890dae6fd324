package measure

import "slices"

// A Sensor reports the state of a device.
type Sensor interface {
	ReadSensors() Reading
}

// A Reading is a device's clock, power, temperature and throttling at one moment. A value that could not be read is 0.
type Reading struct {
	ClockMHz, PowerW, TemperatureC float64
	// Throttle lists the reasons that the clock is being held down.
	Throttle []string
	// ThrottleUnknown is set if the device does not report throttling, so that an empty Throttle proves nothing.
	ThrottleUnknown bool
}

// Conditions summarise a series' readings: the median of each sensor, and every throttle reason seen.
type Conditions struct {
	Reading
	// ThrottledFraction is the share of samples that had a throttle reason.
	ThrottledFraction float64
}

// Conditions summarises the series' readings. It returns false if no sensor could be read.
func (s Series) Conditions() (Conditions, bool) {
	var c Conditions
	reported, throttled := 0, 0
	for _, r := range s.Readings {
		if !r.ThrottleUnknown {
			reported++
		}
		if len(r.Throttle) > 0 {
			throttled++
			c.Throttle = append(c.Throttle, r.Throttle...)
		}
	}
	slices.Sort(c.Throttle)
	c.Reading = Reading{
		ClockMHz:        s.medianReading(func(r Reading) float64 { return r.ClockMHz }),
		PowerW:          s.medianReading(func(r Reading) float64 { return r.PowerW }),
		TemperatureC:    s.medianReading(func(r Reading) float64 { return r.TemperatureC }),
		Throttle:        slices.Compact(c.Throttle),
		ThrottleUnknown: reported == 0,
	}
	c.ThrottledFraction = float64(throttled) / float64(max(reported, 1))
	return c, c.ClockMHz > 0 || c.PowerW > 0 || c.TemperatureC > 0 || throttled > 0
}

// medianReading returns the median of one field over the readings that have it, or 0 if none does.
func (s Series) medianReading(field func(Reading) float64) float64 {
	var read []float64
	for _, r := range s.Readings {
		if v := field(r); v > 0 {
			read = append(read, v)
		}
	}
	if read == nil {
		return 0
	}
	return Median(read)
}

// PowerCap is the one throttle reason that a healthy GPU shows under load.
const PowerCap = "power-cap"

// HardwareThermal is the throttle reason of a device whose own circuits have cut its clock because it is overheating.
const HardwareThermal = "hardware-thermal"

// Slowdowns returns the throttle reasons that a healthy device does not show.
func Slowdowns(reasons []string) []string {
	return slices.DeleteFunc(slices.Clone(reasons), func(reason string) bool { return reason == "" || reason == PowerCap })
}
