package cli

import (
	"context"

	"github.com/spf13/cobra"

	"ridgeline/internal/result"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/roofline"
)

func (in *invocation) runCommand() *cobra.Command {
	var (
		shared measuringFlags
		quick  bool
		suites []string
	)
	command := &cobra.Command{
		Use:     "run",
		Short:   "Run every suite that applies, then give the verdict and the report",
		Example: "  ridgeline run\n  ridgeline run --quick --device cuda:0",
		Args:    cobra.NoArgs,
		RunE: in.action(func(ctx context.Context, _ []string) error {
			request := roofline.Request{Breadth: roofline.Everyday, Seed: shared.seed}
			if quick {
				request.Breadth = roofline.Quick
			}
			return in.measure(ctx, shared, func(targets []suite.Target) ([]suite.Suite, error) {
				plan, err := roofline.NewPlan(request, targets)
				return []suite.Suite{plan}, err
			})
		}),
	}
	command.Flags().BoolVar(&quick, "quick", false, "take smaller sizes and fewer samples, and leave out the vendors' libraries")
	addChoices(command, &suites, "suite", []string{result.Roofline}, "suites to run (default all)")
	shared.addTo(command)
	return command
}
