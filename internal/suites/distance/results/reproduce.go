package results

import (
	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
)

// describeCase names a record's case in a finding.
func describeCase(r record.Record) string {
	params := paramsOf(&r)
	parts := []string{r.Case, params.Kernel, params.Memory}
	if r.Peer != nil {
		parts = []string{r.At.Device, "to", r.Peer.Device}
	}
	for _, name := range []string{ParamSize, ParamStrideBytes, ParamWays, ParamMemoryNode} {
		if value := r.Params.Text(name); value != "" {
			parts = append(parts, name+"="+value)
		}
	}
	if r.Case == LatencyCurve && params.Bytes > 0 {
		parts = append(parts, human.Bytes(float64(params.Bytes)))
	}
	return human.Join(" ", parts...)
}

// addReproduceFlags completes the command that measures a record's case again.
func addReproduceFlags(c *judge.Command, _ judge.Run, r record.Record) {
	if r.Peer != nil {
		r.At.Device += "," + r.Peer.Device
	}
	c.Flag("device", r.At.Device)
}
