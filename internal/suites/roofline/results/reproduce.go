package results

import (
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
)

// addReproduceFlags completes the command that measures a record's case again.
func addReproduceFlags(c *judge.Command, _ judge.Run, r record.Record) {
	c.Flag("device", r.At.Device)
	if r.At.Device == record.CPU {
		c.Flag("threads", r.Params.Text("threads"))
	}
	if r.Case == record.Peak {
		// Every ceiling is measured before any kernel, and the sustained ones before a GEMM.
		c.Flag("kernel", "gemm")
		c.Flag("impl", "tuned")
	} else {
		c.Flag("kernel", r.Case)
		c.Flag("impl", r.Impl)
		c.Flag("dtype", r.Params.Text("dtype"))
		c.Flag("pattern", r.Params.Text("pattern"))
		switch {
		case r.Params.Text("matrix") != "":
			c.Flag("matrix", r.Params.Text("matrix"))
		case r.Case == "gemv" && r.Params.Text("rows") != "":
			c.Flag("shape", r.Params.Text("rows")+","+r.Params.Text("cols"))
		default:
			c.Flag("size", r.Params.Text("size"))
		}
		if r.Params.Text("cache") == "cold" {
			c.Text += " --cold"
		}
	}
}

// describeCase names a record's ceiling or kernel in a few words.
func describeCase(r record.Record) string {
	switch {
	case r.Params.Text("level") != "":
		return judge.DescribeParams(r, r.Case, "level", "traffic")
	case r.Case == record.Peak:
		return judge.DescribeParams(r, r.Case, "unit", "dtype", "regime")
	}
	return judge.DescribeCase(r)
}
