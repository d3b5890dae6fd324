package distance

import (
	"context"

	"github.com/spf13/cobra"

	"ridgeline/internal/suite"
)

// newCommand returns `ridgeline distance`.
func newCommand() suite.Command {
	return suite.Command{
		Command: &cobra.Command{
			Use:     "distance",
			Short:   "Measure the latency and bandwidth of each cache, memory and device link",
			Example: "  ridgeline distance\n  ridgeline distance --device cpu\n  ridgeline distance --device cuda:0,cuda:1",
			Args:    cobra.NoArgs,
		},
		DefaultDevices: "the CPU and every GPU",
		Run:            func(ctx context.Context, session suite.Session) error { return session.Measure(ctx, presetPlanner) },
	}
}
