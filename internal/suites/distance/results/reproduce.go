package results

import (
	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
)

func describeCase(r record.Record) string {
	words := []string{r.Case, r.Params.Text(record.ParamKernel), r.Params.Text(record.ParamMemory)}
	if r.Peer != nil {
		words = []string{r.At.Device, "to", r.Peer.Device}
	}
	for _, name := range []string{record.ParamSize, record.ParamStrideBytes, record.ParamWays, record.ParamMemoryNode} {
		if value := r.Params.Text(name); value != "" {
			words = append(words, name+"="+value)
		}
	}
	if bytes, known := r.Params.Int(record.ParamBytes); known && r.Case == record.LatencyCurve {
		words = append(words, human.Bytes(float64(bytes)))
	}
	return human.Join(" ", words...)
}

// addReproduceFlags completes the command that measures a record's case again.
func addReproduceFlags(c *judge.Command, _ judge.Run, r record.Record) {
	if r.Peer != nil {
		r.At.Device += "," + r.Peer.Device
	}
	c.Flag("device", r.At.Device)
}
