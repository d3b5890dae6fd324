package collective

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"ridgeline/internal/device"
	"ridgeline/internal/flagvalue"
	"ridgeline/internal/format/nccltests"
	"ridgeline/internal/suite"
)

// minNarrowedBytes is the smallest size at which the command looks for the cause of a slow result.
// The time of a smaller call is mostly latency, which says nothing of a slow link.
const minNarrowedBytes = 1 << 20

// newCommand returns `ridgeline collective`.
func newCommand() suite.Command {
	request := NewRequest()
	command := &cobra.Command{
		Use:   "collective OP",
		Short: "Time and verify a collective operation, with nccl-tests' flags",
		Long: "Time and verify a collective operation, with nccl-tests' flags: over NCCL on GPUs, or over shared memory and TCP.\n" +
			"OP is one of " + flagvalue.Join(device.Operations) + ".",
		Example: "  ridgeline collective all_reduce -b 8 -e 1G -f 2 -g 8\n" +
			"  ridgeline collective alltoall --hosts 'gpu[01-16]' -b 1M -e 1G -f 4\n" +
			"  srun -N4 --exclusive --mem=0 --gpus-per-node=8 ridgeline collective all_gather -d bfloat16",
		ValidArgs: flagvalue.Strings(device.Operations),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("collective needs one operation: %s", flagvalue.Join(device.Operations))
			}
			operation, err := flagvalue.Choose(strings.TrimSuffix(args[0], "_perf"), device.Operations)
			request.Operations = []device.Operation{operation}
			return err
		},
	}
	addNCCLTestsFlags(command, &request)
	flags := command.Flags()
	flags.Var(flagvalue.Int(&request.Ranks, 1, 1<<20), "ranks", "ranks in all, spread evenly over the nodes (default one for each GPU)")
	flags.Var(flagvalue.Single("shm|tcp", &request.Transport, flagvalue.OneOf(SharedMemory, TCP)), "transport",
		"links between CPU ranks (default shm within a node, tcp between nodes)")
	flagvalue.Complete(command, "transport", SharedMemory, TCP)
	flags.StringVar(&request.Split, "split", "",
		"run in groups at once: by `node`, by rail, or as NCCL_TESTS_SPLIT would, such as 'MOD 8'")
	flagvalue.Complete(command, "split", ByNode, ByRail)
	var thresholds []busBWThreshold
	flags.Var(flagvalue.CommaList("SIZE=GB/s,...", &thresholds, parseBusBWThreshold), "min-busbw",
		"fail under this bus bandwidth at this size, such as 1G=350")
	flagvalue.AddInterface(command, &request.Interface)

	body := func(ctx context.Context, session suite.Session) error {
		request.MinBusBW = map[int64]float64{}
		for _, threshold := range thresholds {
			request.MinBusBW[threshold.size] = threshold.rate
		}
		return runCommand(ctx, session, request)
	}
	return suite.Command{Command: command, Run: body, DefaultDevices: "every GPU, or the CPU where there is none"}
}

func runCommand(ctx context.Context, session suite.Session, request Request) error {
	if err := readNCCLTestsVariables(&request); err != nil {
		return suite.BadInput{Cause: err}
	}
	options := session.Options()
	devices, err := options.OneDeviceSet()
	if err != nil {
		return err
	}
	request.Seed = options.Seed
	request.Kind = devices.Kind
	request.GPUs = devices.GPUs
	request, err = request.Resolve()
	if err != nil {
		return err
	}
	return session.Measure(ctx, suite.Planner{
		CPUOnly: device.ClassOf(request.Kind) == device.ClassCPU,
		Group: func(run suite.RunState, sites []suite.Site, _ suite.DeviceSet) (suite.Setup, error) {
			return planWithNarrowing(run, request, sites, minNarrowedBytes)
		},
	})
}

// A busBWThreshold is one value of --min-busbw: a size in bytes, and a rate in GB/s.
type busBWThreshold struct {
	size int64
	rate float64
}

func parseBusBWThreshold(text string) (busBWThreshold, error) {
	sizeText, rateText, _ := strings.Cut(text, "=")
	rate, err := strconv.ParseFloat(strings.TrimSpace(rateText), 64)
	inRange := rate > 0 && rate < 1e12
	if err != nil || !inRange {
		return busBWThreshold{}, fmt.Errorf("%q is not a size and a rate in GB/s, such as 1G=350", text)
	}
	size, err := nccltests.ParseSize(sizeText)
	return busBWThreshold{size: size, rate: rate}, err
}
