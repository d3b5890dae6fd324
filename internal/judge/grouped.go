package judge

import (
	"strings"

	"ridgeline/internal/op"
	"ridgeline/internal/result"
)

// groupedShape is the shape that ran, as --shape takes it.
func groupedShape(r result.Record) string {
	p := r.Params
	return strings.Join([]string{p.Text(result.ParamM), p.Text(result.ParamN), p.Text(result.ParamK), p.Text(result.ParamGroups)}, ",")
}

func (c *commandLine) grouped(r result.Record) {
	c.flag("device", r.At.Device)
	c.flag("shape", groupedShape(r))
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
