// Package layer times and verifies a whole MoE layer, forward and backward, at each degree of expert parallelism and in each recipe.
package layer

import (
	"context"

	"github.com/spf13/cobra"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/flagvalue"
	"ridgeline/internal/lowp"
	"ridgeline/internal/models"
	"ridgeline/internal/partition"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/expertjob"
	"ridgeline/internal/suites/layer/results"
)

// Definition is the suite, for the registry. It has no part in `run`, which knows no model.
var Definition = suite.Definition{
	Suite:   results.Suite,
	Rules:   results.Rules,
	Views:   results.Views,
	Command: newCommand,
	Serve: func(handlers cluster.Handlers, backends suite.Backends) {
		Serve(handlers, backends.Open, backends.OpenDispatcher)
	},
}

// modelFlags are the flags that say which layers to measure.
type modelFlags struct {
	values []string
	sizes  models.Model
	// sharedWidth and maxNodes are -1 unless they were given.
	sharedWidth, maxNodes int
}

// newCommand returns `ridgeline layer`.
func newCommand() suite.Command {
	request := NewRequest()
	model := modelFlags{sharedWidth: -1, maxNodes: -1}
	command := &cobra.Command{
		Use:   results.Name,
		Short: "Time a whole MoE layer of your model, and say which EP and precision to use",
		Example: "  ridgeline layer --model Qwen3-30B-A3B/config.json\n" +
			"  ridgeline layer --model dsv3-671b --ep 8,64 --tokens 4096 --pass fwd_bwd\n" +
			"  ridgeline layer --experts 64 --top-k 4 --hidden 4096 --width 2048 --recipe fp8-block",
		Args: cobra.NoArgs,
	}
	flags := command.Flags()
	flagvalue.AddModels(command, &model.values, "or give the four sizes")
	flagvalue.AddModelSizes(command, &model.sizes)
	addOverride(command, &model.sharedWidth, "shared-width", "the shared experts' intermediate size together, or 0 for none")
	addOverride(command, &model.maxNodes, "max-nodes", "keep each token's experts within so many nodes, or 0 for no limit")
	flags.Var(flagvalue.CommaList("N,...", &request.EPs, flagvalue.CountUpTo(device.MaxExperts)), "ep",
		"degrees of expert parallelism; one larger than the machine is projected (default 1, 2, 4 and so on, up to all the ranks)")
	flags.Var(flagvalue.CommaList("N,...", &request.Tokens, flagvalue.CountUpTo(maxTokens)), "tokens",
		"tokens on each rank (default 128,4096; on the CPU, 128)")
	flagvalue.AddChoices(command, &request.Recipes, "recipe", device.MoERecipes, "recipes to compare with bf16 (default all)")
	flagvalue.AddChoice(command, &request.Rule, "scale", []lowp.ScaleRule{lowp.Floor, lowp.RCeil},
		"how mxfp8 picks a scale; rceil also makes fp8-block's powers of two")
	flagvalue.AddChoices(command, &request.Passes, "pass", passes, "passes (default both)")
	flagvalue.AddChoice(command, &request.Routing, "routing", routings, "how tokens choose experts")
	request.AddFlags(command)
	body := func(ctx context.Context, session suite.Session) error {
		return runCommand(ctx, session, request, model)
	}
	return suite.Command{Command: command, Run: body, DefaultDevices: expertjob.DefaultDevices}
}

// addOverride adds a flag that replaces one of the model's values, and may be 0.
func addOverride(command *cobra.Command, value *int, name, usage string) {
	command.Flags().Var(flagvalue.Int(value, 0, flagvalue.MaxModelSize), name, usage+" (default the model's)")
	command.Flags().Lookup(name).DefValue = ""
}

func (f modelFlags) load() ([]models.Model, error) {
	loaded, err := models.Load(f.values)
	if err == nil {
		loaded, err = models.WithSizes(loaded, f.sizes)
	}
	for i := range loaded {
		if f.sharedWidth >= 0 && loaded[i].Shared != int64(f.sharedWidth) {
			loaded[i].Shared = int64(f.sharedWidth)
			loaded[i].Name = ""
		}
		if f.maxNodes >= 0 {
			loaded[i].MaxNodes = f.maxNodes
		}
	}
	return partition.Unique(loaded), err
}

func runCommand(ctx context.Context, session suite.Session, request Request, model modelFlags) error {
	if err := request.ApplyFlags(session.Options()); err != nil {
		return err
	}
	err := session.Validate(ctx, func() (err error) {
		if request.Models, err = suite.ReadInput(ctx, model.load); err != nil {
			return err
		}
		return request.Check()
	})
	if err != nil {
		return err
	}
	return session.Measure(ctx, request.Planner(func(sites []suite.Site) (suite.Setup, error) {
		plan, err := NewPlan(request, sites)
		if err != nil {
			return suite.Setup{}, err
		}
		return suite.Setup{Plans: []suite.Plan{plan}, Notes: plan.Notes}, nil
	}))
}
