package judge

import (
	"ridgeline/internal/device"
	"ridgeline/internal/record"
)

func (c *commandLine) grouped(r record.Record) {
	c.flag("device", r.At.Device)
	c.flag("shape", r.GroupedShape())
	c.flag("pass", r.Case)
	c.flag("recipe", r.Params.Text(record.ParamRecipe))
	// Another recipe is compared with every bf16 path.
	if r.Params.Text(record.ParamRecipe) == string(device.RecipeBF16) {
		c.flag("impl", r.Impl)
	}
	c.flag("scale", r.Params.Text(record.ParamScale))
	if split := r.Params.Text(record.ParamSplit); split != record.SplitGiven {
		c.flag("split", split)
	}
	c.flag("offsets", r.Params.Text(record.ParamOffsets))
}
