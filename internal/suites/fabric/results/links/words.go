package links

import (
	"strings"

	"ridgeline/internal/human"
)

// Name leaves out the memory and the labels.
func (s Series) Name() string { return human.Join(", ", s.Test, s.Settings()) }

// Name leaves out the memory and the labels.
func (p Point) Name() string { return human.Join(", ", p.Test, p.Size(), p.Settings()) }

// Size is "" where the records have none.
func (p Point) Size() string {
	if p.Bytes <= 0 {
		return ""
	}
	return human.Bytes(float64(p.Bytes))
}

// Settings are the queue pairs and the direction.
func (s Series) Settings() string {
	var qps, way string
	if s.QPs > 0 && strings.HasPrefix(s.Test, "tcp") {
		qps = human.Plural(s.QPs, "stream")
	} else if s.QPs > 0 {
		qps = human.Plural(s.QPs, "QP")
	}
	if s.OneWay() {
		way = "one-way"
	} else if !s.Latency() {
		way = "both directions summed"
	}
	return human.Join(", ", qps, way)
}

// Buffers says where the data was, if the records do.
func (s Series) Buffers() string {
	switch {
	case s.OnGPU() && s.DMABuf:
		return s.Memory + " memory by DMA-BUF"
	case s.Memory != "":
		return s.Memory + " memory"
	}
	return ""
}

// Unit is that of a Link's Value.
func (s Series) Unit() string {
	if s.Latency() {
		return "µs"
	}
	return "Gbit/s"
}
