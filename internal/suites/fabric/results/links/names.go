package links

import "ridgeline/internal/human"

// Name returns the test and its Settings, without the memory and the labels.
func (s Series) Name() string { return human.Join(", ", s.Test, s.Settings()) }

// Name returns the test, its Size and its Settings, without the memory and the labels.
func (p Point) Name() string { return human.Join(", ", p.Test, p.Size(), p.Settings()) }

// Size returns the message size with its unit, or "" where the records have none.
func (p Point) Size() string {
	if p.Bytes <= 0 {
		return ""
	}
	return human.Bytes(float64(p.Bytes))
}

// Settings describes the QP count and the direction.
func (s Series) Settings() string {
	var qps, direction string
	if s.QPs > 0 {
		qps = human.Plural(s.QPs, s.Kind.Connection())
	}
	if s.OneWay() {
		direction = "one-way"
	} else if !s.IsLatency() {
		direction = "both directions summed"
	}
	return human.Join(", ", qps, direction)
}

// Buffers names the memory that held the data, or returns "" where the records do not say.
func (s Series) Buffers() string {
	switch {
	case s.OnGPU() && s.DMABuf:
		return s.Memory + " memory by DMA-BUF"
	case s.Memory != "":
		return s.Memory + " memory"
	}
	return ""
}

// Unit returns the unit of a Link's Value.
func (s Series) Unit() string {
	if s.IsLatency() {
		return "µs"
	}
	return "Gbit/s"
}
