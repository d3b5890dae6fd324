package results

import (
	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
)

// addReproduceFlags completes the command that measures a record's case again.
func addReproduceFlags(c *judge.Command, _ judge.Run, r record.Record) {
	c.Flag("device", r.At.Device)
	c.Flag("shape", r.GroupedShape())
	c.Flag("pass", r.Case)
	c.Flag("recipe", r.Params.Text(record.ParamRecipe))
	// Another recipe is compared with every bf16 path.
	if r.Params.Text(record.ParamRecipe) == "bf16" {
		c.Flag("impl", r.Impl)
	}
	c.Flag("scale", r.Params.Text(record.ParamScale))
	if split := r.Params.Text(record.ParamSplit); split != record.SplitGiven {
		c.Flag("split", split)
	}
	c.Flag("offsets", r.Params.Text(record.ParamOffsets))
}

// describeCase names a record's pass, implementation, shape and recipe.
func describeCase(r record.Record) string {
	return judge.DescribeParams(r, human.Join(" ", r.Case, r.Impl, r.GroupedShape()), record.ParamRecipe)
}
