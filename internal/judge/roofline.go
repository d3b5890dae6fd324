package judge

import "ridgeline/internal/record"

func (c *commandLine) roofline(r record.Record) {
	flag := c.flag
	flag("device", r.At.Device)
	if r.At.Device == "cpu" {
		flag("threads", r.Params.Text("threads"))
	}
	if r.Case == record.Peak {
		// Every ceiling is measured before any kernel, and the sustained ones before a GEMM.
		flag("kernel", "gemm")
		flag("impl", "tuned")
	} else {
		flag("kernel", r.Case)
		flag("impl", r.Impl)
		flag("dtype", r.Params.Text("dtype"))
		flag("pattern", r.Params.Text("pattern"))
		switch {
		case r.Params.Text("matrix") != "":
			flag("matrix", r.Params.Text("matrix"))
		case r.Case == "gemv" && r.Params.Text("rows") != "":
			flag("shape", r.Params.Text("rows")+","+r.Params.Text("cols"))
		default:
			flag("size", r.Params.Text("size"))
		}
		if r.Params.Text("cache") == "cold" {
			c.text += " --cold"
		}
	}
}
