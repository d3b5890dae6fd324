package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"ridgeline/internal/device"
	"ridgeline/internal/format/nccltests"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/collective"
)

func (in *invocation) collectiveCommand() *cobra.Command {
	request := collective.NewRequest()
	command := &cobra.Command{
		Use:   "collective OP",
		Short: "Time and verify a collective operation, with nccl-tests' flags",
		Long: "Time and verify a collective operation, with nccl-tests' flags: over NCCL on GPUs, or over shared memory and TCP.\n" +
			"OP is one of " + strings.Join(texts(device.Operations), ", ") + ".",
		Example: "  ridgeline collective all_reduce -b 8 -e 1G -f 2 -g 8\n" +
			"  ridgeline collective alltoall --hosts 'gpu[01-16]' -b 1M -e 1G -f 4\n" +
			"  srun -N4 ridgeline collective all_gather -d bfloat16",
		ValidArgs: texts(device.Operations),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("collective needs one operation: %s", strings.Join(texts(device.Operations), ", "))
			}
			operation, err := choose(strings.TrimSuffix(args[0], "_perf"), device.Operations)
			request.Operations = []device.Operation{operation}
			return err
		},
	}
	addNCCLTestsFlags(command, &request)
	flags := command.Flags()
	flags.Var(whole(&request.Ranks, 1, 1<<20), "ranks", "ranks in all, dealt evenly to the nodes (default one for each GPU)")
	flags.Var(single("shm|tcp", &request.Transport, func(word string) (string, error) {
		return choose(word, []string{collective.SharedMemory, collective.TCP})
	}), "transport", "links between CPU ranks (default shm within a node, tcp between nodes)")
	complete(command, "transport", collective.SharedMemory, collective.TCP)
	flags.StringVar(&request.Split, "split", "", "run in groups at once: by `node`, by rail, or as NCCL_TESTS_SPLIT would, such as 'MOD 8'")
	complete(command, "split", collective.ByNode, collective.ByRail)
	var thresholds []threshold
	flags.Var(list[threshold]{&thresholds, "SIZE=GB/s,...", true, parseThreshold}, "min-busbw", "fail under this bus bandwidth at this size, such as 1G=350")
	addInterfaceFlag(command, &request.Interface)
	shared := in.addMeasuringFlags(command, "every GPU, or the CPU where there is none")

	command.RunE = in.action(func(ctx context.Context, _ []string) (err error) {
		request.Seed, request.MinBusBW = shared.seed, map[int64]float64{}
		for _, t := range thresholds {
			request.MinBusBW[t.size] = t.rate
		}
		if err := readNCCLTestsVariables(&request); err != nil {
			return suite.BadInput{Cause: err}
		}
		if request.Kind, request.GPUs, err = onePlacement(shared.selection.Devices); err != nil {
			return err
		}
		if request, err = request.Resolve(); err != nil {
			return err
		}
		return in.measureRanks(ctx, shared, request.Kind, func(sites []suite.Site) (plan, error) {
			cases, err := collective.NewPlan(request, sites)
			if err != nil {
				return plan{}, err
			}
			narrowing := cases.Narrowing(sites, func(sofar []record.Record, whole *record.Record) (bool, float64) {
				// The time of a small call is mostly latency, which says nothing of a slow link.
				if bytes, _ := whole.Params.Int("bytes"); bytes < 1<<20 {
					return false, 0
				}
				return registry.Judge().SlowCollective(in.soFar(sofar), whole)
			})
			return plan{suites: []suite.Plan{cases, narrowing}}, nil
		})
	})
	return command
}

func addInterfaceFlag(command *cobra.Command, name *string) {
	command.Flags().StringVar(name, "interface", "", "the network `interface` between nodes (default NCCL's choice; for CPU ranks, where each was reached)")
}

type threshold struct {
	size int64
	rate float64
}

func parseThreshold(text string) (t threshold, err error) {
	size, rate, _ := strings.Cut(text, "=")
	if t.rate, err = strconv.ParseFloat(strings.TrimSpace(rate), 64); err != nil || !(t.rate > 0 && t.rate < 1e12) {
		return t, fmt.Errorf("%q is not a size and a rate in GB/s, such as 1G=350", text)
	}
	t.size, err = nccltests.ParseSize(size)
	return t, err
}
