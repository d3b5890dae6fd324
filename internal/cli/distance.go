package cli

import (
	"context"

	"github.com/spf13/cobra"

	"ridgeline/internal/cluster"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/distance"
)

func (in *invocation) distanceCommand() *cobra.Command {
	var shared *measuringFlags
	command := &cobra.Command{
		Use:     "distance",
		Short:   "Measure the latency and bandwidth of each cache, memory and device link",
		Example: "  ridgeline distance\n  ridgeline distance --device cpu\n  ridgeline distance --device cuda:0,cuda:1",
		Args:    cobra.NoArgs,
		RunE: in.action(func(ctx context.Context, _ []string) error {
			return in.measure(ctx, shared, func(workers *cluster.Pool, _ []record.Record) (plan, error) {
				return planOneSuite(ctx, workers, shared.selection, record.Distance, func(targets []suite.Target) (*distance.Plan, error) {
					return distance.NewPlan(distance.Request{Seed: shared.seed}, targets)
				})
			})
		}),
	}
	shared = in.addMeasuringFlags(command, "the CPU and every GPU")
	return command
}
