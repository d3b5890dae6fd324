package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"ridgeline/internal/device"
	"ridgeline/internal/models"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/moe"
	"ridgeline/internal/worker"
)

func (in *invocation) moeCommand() *cobra.Command {
	request := moe.NewRequest()
	command := &cobra.Command{
		Use:   record.MoE,
		Short: "Time and verify MoE dispatch and combine, beside a dense all-to-all",
		Example: "  ridgeline moe\n" +
			"  srun -N8 ridgeline moe --ep 8,16,32,64\n" +
			"  ridgeline moe --model dsv3-671b --tokens 16384 --capacity 1.5",
		Args: cobra.NoArgs,
	}
	addMoEFlags(command, &request)
	shared := in.addMeasuringFlags(command, "every GPU, or the CPU where there is none")
	command.RunE = in.action(func(ctx context.Context, _ []string) (err error) {
		request.Seed, request.Timeout = shared.seed, shared.timeout
		if request.Kind, request.GPUs, err = onePlacement(shared.selection.Devices); err != nil {
			return err
		}
		if request, err = request.Resolve(); err != nil {
			return err
		}
		return in.measureRanks(ctx, shared, request.Kind, func(sites []suite.Site) (plan, error) { return planMoE(request, sites) })
	})
	return command
}

func addMoEFlags(command *cobra.Command, r *moe.Request) {
	flags := command.Flags()
	flags.Var(single("N", &r.Ranks, countUpTo(device.MaxExperts*4)), "ranks", "ranks in all, dealt evenly to the nodes (default one for each GPU)")
	flags.Var(list[int]{&r.EPs, "N,...", true, countUpTo(device.MaxExperts)}, "ep",
		"degrees of expert parallelism, each run on the first ranks (default all the ranks; on several nodes, also 8, 16, 32 and 64)")
	flags.Var(single("N", &r.DP, countUpTo(device.MaxExperts)), "dp", "degree of data parallelism: EP / DP ranks hold the same tokens (default EP)")
	addChoices(command, &r.Models, "model", models.Names(), "models whose shapes to take, in place of the reference's two")
	flags.Var(single("N", &r.Experts, countUpTo(device.MaxExperts)), "experts", "experts in all (default 64 and 256)")
	flags.Var(single("N", &r.TopK, countUpTo(device.MaxTopK)), "top-k", "experts for each token (default 6 and 8)")
	flags.Var(single("N", &r.Hidden, countUpTo(moe.MaxHidden)), "hidden", "elements of a token (default 2048 and 7168)")
	flags.Var(list[int]{&r.Tokens, "N,...", true, countUpTo(moe.MaxTokens)}, "tokens", "tokens on each rank (default 1,4,8,16,32,64,128)")
	addDType(command, &r.In, "in-dtype", "the tokens' type", device.E4M3, device.BF16, device.F16)
	addDType(command, &r.Expert, "expert-dtype", "the type of the experts' outputs, by default --out-dtype", device.F32, device.BF16, device.F16)
	addDType(command, &r.Out, "out-dtype", "the combined tokens' type", device.BF16, device.F16)
	addChoice(command, &r.Routing, "routing", moe.Routings, "how tokens choose experts")
	flags.Var(single("N", &r.MaxNodes, countUpTo(device.MaxExperts)), "max-nodes", "keep each token's experts within so many nodes")
	flags.Var(single("F", &r.Capacity, parseCapacity), "capacity", "give each expert room for F times the mean rows (default room for every token)")
	addChoice(command, &r.Transport, "transport", moe.Transports, "default shm or ipc within a node, and tcp or nccl between nodes")
	flags.Var(single("N", &r.NodeRanks, countUpTo(device.MaxExperts)), "node-ranks", "treat every N ranks of a host as a node")
	flags.BoolVar(&r.Graph, "graph", false, "replay dispatch and combine from a CUDA graph, on one node")
	addInterfaceFlag(command, &r.Interface)
}

func parseCapacity(text string) (float64, error) {
	factor, err := strconv.ParseFloat(text, 64)
	if err != nil || !(factor > 0 && factor <= device.MaxExperts) {
		return 0, fmt.Errorf("%q is not a factor above 0 and up to %d, such as 1.5", text, device.MaxExperts)
	}
	return factor, nil
}

// dtypeSpellings are PyTorch's, and those of nccl-tests.
var dtypeSpellings = map[string]device.DType{
	"fp8": device.E4M3, "f8e4m3": device.E4M3, "float8_e4m3fn": device.E4M3, "bfloat16": device.BF16,
	"fp16": device.F16, "half": device.F16, "float16": device.F16, "fp32": device.F32, "float": device.F32, "float32": device.F32,
}

func addDType(command *cobra.Command, value *device.DType, name, usage string, choices ...device.DType) {
	command.Flags().Var(single("name", value, func(word string) (device.DType, error) {
		if dtype := dtypeSpellings[strings.ToLower(word)]; slices.Contains(choices, dtype) {
			return dtype, nil
		}
		return choose(word, choices)
	}), name, usage+": "+strings.Join(texts(choices), ", "))
	complete(command, name, texts(choices)...)
}

func planMoE(request moe.Request, sites []suite.Site) (p plan, err error) {
	cases, err := moe.NewPlan(request, sites)
	if err != nil {
		return p, err
	}
	for _, note := range cases.Notes {
		p.notes = append(p.notes, worker.LeftOut(record.MoE, record.Place{Host: sites[0].Host, Device: request.Kind}, note))
	}
	p.suites = []suite.Plan{cases}
	return p, nil
}
