package judge

import (
	"ridgeline/internal/op"
	"ridgeline/internal/result"
)

func (c *commandLine) grouped(r result.Record) {
	c.flag("device", r.At.Device)
	c.flag("shape", r.GroupedShape())
	c.flag("pass", r.Case)
	c.flag("recipe", r.Params.Text(result.ParamRecipe))
	// Another recipe is compared with every bf16 path.
	if r.Params.Text(result.ParamRecipe) == string(op.RecipeBF16) {
		c.flag("impl", r.Impl)
	}
	c.flag("scale", r.Params.Text(result.ParamScale))
	if split := r.Params.Text(result.ParamSplit); split != result.SplitGiven {
		c.flag("split", split)
	}
	c.flag("offsets", r.Params.Text(result.ParamOffsets))
}
