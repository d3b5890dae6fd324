package health

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"ridgeline/internal/flagvalue"
	"ridgeline/internal/suite"
)

const (
	// commandTimeout is how long one driver query may take. A healthy driver can block for seconds while it frees a large job's memory.
	commandTimeout = 10 * time.Second
	// stageTimeout replaces commandTimeout under `run`, where no job prolog is waiting for the answer.
	stageTimeout = 30 * time.Second

	shortestLoad = 5 * time.Second
	longestLoad  = time.Hour
)

// A request is what the flags ask of the suite.
type request struct {
	// Timeout is how long one query may take before its driver counts as hung.
	Timeout time.Duration
	// Include and Exclude are the values of --nic and --exclude-nic. NoPorts leaves out every port.
	Include, Exclude []string
	NoPorts          bool
	// IsStage is set under `run`. The fabric suite then reports unreachable nodes, and sudo may be used to read the kernel log.
	IsStage bool
	// HasLoad says that other suites may put load on the node after its state is first read.
	HasLoad bool
}

func (r request) planner() suite.Planner {
	return suite.Planner{NodeState: func(ctx context.Context, run suite.RunState) suite.Watcher { return watch(ctx, r, run) }}
}

func newCommand() suite.Command {
	command := &cobra.Command{
		Use:   "health",
		Short: "Check a node's GPUs, links, ports and kernel log in seconds, without load",
		Long: "Check a node's GPUs, links, ports and kernel log. Without --load it opens no CUDA context, so it is safe beside a job.\n" +
			"It prints one line if all is well, and otherwise one for each problem, worst first. --json adds the evidence and the remedy.",
		Example: "  ridgeline health\n  ridgeline health --expect expect.json --hosts 'gpu[001-256]'\n  ridgeline health --load 20s",
		Args:    cobra.NoArgs,
	}
	var r request
	var load time.Duration
	flags := command.Flags()
	flags.Var(flagvalue.Single("duration", &load, parseLoad), "load",
		"also load all GPUs at once and check each result, within this time in all")
	flags.Lookup("load").DefValue = "" // which keeps a default of 0s out of the help
	flags.StringSliceVar(&r.Exclude, "exclude-nic", nil, "leave out these `ports` or interfaces, which are meant to be unused")

	return suite.Command{
		Command:          command,
		DefaultDevices:   "every GPU",
		Expects:          true,
		Brief:            true,
		SkipsUnreachable: true,
		ShortTimeout:     true,
		EditSharedFlags: func(shared *pflag.FlagSet) {
			shared.Lookup("out").Usage = "`folder` for the results (default none: no file is written)"
			shared.Lookup("json").Usage = "print one JSON document in place of the lines"
			shared.Lookup("timeout").Usage = "longest that a driver may take to answer one query; a bare number is seconds"
			shared.Lookup("timeout").DefValue = commandTimeout.String()
		},
		Run: func(ctx context.Context, session suite.Session) error {
			r.Timeout = commandTimeout
			if flags.Changed("timeout") {
				r.Timeout = session.Options().Timeout
			}
			r.HasLoad = load > 0
			if r.HasLoad {
				return session.MeasureWithLoad(ctx, r.planner(), load)
			}
			return session.Measure(ctx, r.planner())
		},
	}
}

func parseLoad(text string) (time.Duration, error) {
	length, err := flagvalue.ParseSeconds(text)
	if err != nil || length < shortestLoad || length > longestLoad {
		return 0, fmt.Errorf("it must be a time from %v to %.0fh, such as 20s", shortestLoad, longestLoad.Hours())
	}
	return length, nil
}

// newRunStage returns the suite's stage of `run`. It adds no flags, and reads the fabric suite's to learn which ports are in use.
func newRunStage(command *cobra.Command) suite.Stage {
	values := func(flag string) []string { return strings.Fields(command.Flags().Lookup(flag).Value.String()) }
	return suite.Stage{Planner: func(context.Context, suite.Session) (suite.Planner, error) {
		r := request{Timeout: stageTimeout, Include: values("nic"), Exclude: values("exclude-nic"), IsStage: true, HasLoad: true}
		r.NoPorts = command.Flags().Lookup("engine").Value.String() == "tcp"
		return r.planner(), nil
	}}
}
