package moe

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"ridgeline/internal/device"
	"ridgeline/internal/flagvalue"
	"ridgeline/internal/models"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/expertjob"
	"ridgeline/internal/suites/moe/results"
)

// newCommand returns `ridgeline moe`.
func newCommand() suite.Command {
	request := NewRequest()
	command := &cobra.Command{
		Use:   results.Suite.Name,
		Short: "Time and verify MoE dispatch and combine, beside a dense all-to-all",
		Example: "  ridgeline moe\n" +
			"  srun -N8 --exclusive --mem=0 --gpus-per-node=8 ridgeline moe --ep 8,16,32,64\n" +
			"  ridgeline moe --model dsv3-671b --tokens 16384 --capacity 1.5",
		Args: cobra.NoArgs,
	}
	var modelValues []string
	addMoEFlags(command, &request, &modelValues)
	body := func(ctx context.Context, session suite.Session) error {
		return runCommand(ctx, session, request, modelValues)
	}
	return suite.Command{Command: command, Run: body, DefaultDevices: expertjob.DefaultDevices}
}

func runCommand(ctx context.Context, session suite.Session, request Request, modelValues []string) error {
	if err := request.ApplyFlags(session.Options()); err != nil {
		return err
	}
	err := session.Validate(ctx, func() (err error) {
		request.Models, err = suite.ReadInput(ctx, func() ([]models.Model, error) { return models.Load(modelValues) })
		if err == nil {
			request, err = request.Resolve()
		}
		return err
	})
	if err != nil {
		return err
	}
	return session.Measure(ctx, request.Planner(func(sites []suite.Site) (suite.Setup, error) {
		return planWithNotes(request, sites)
	}))
}

func addMoEFlags(command *cobra.Command, r *Request, modelValues *[]string) {
	flags := command.Flags()
	r.AddFlags(command)
	flags.Var(flagvalue.CommaList("N,...", &r.EPs, flagvalue.CountUpTo(device.MaxExperts)), "ep",
		"degrees of expert parallelism, each run on the first ranks (default all the ranks; on several nodes, also 8, 16, 32 and 64)")
	flags.Var(flagvalue.Single("N", &r.DP, flagvalue.CountUpTo(device.MaxExperts)), "dp",
		"degree of data parallelism: EP / DP ranks hold the same tokens (default EP)")
	flagvalue.AddModels(command, modelValues, "default pplx-kernels' two shapes")
	flags.Var(flagvalue.Single("N", &r.Experts, flagvalue.CountUpTo(device.MaxExperts)), "experts", "experts in all (default 64 and 256)")
	flags.Var(flagvalue.Single("N", &r.TopK, flagvalue.CountUpTo(device.MaxTopK)), "top-k", "experts for each token (default 6 and 8)")
	flags.Var(flagvalue.Single("N", &r.Hidden, flagvalue.CountUpTo(MaxHidden)), "hidden", "elements of a token (default 2048 and 7168)")
	flags.Var(flagvalue.CommaList("N,...", &r.Tokens, flagvalue.CountUpTo(MaxTokens)), "tokens",
		"tokens on each rank (default 1,4,8,16,32,64,128)")
	addDTypeFlag(command, &r.In, "in-dtype", "the tokens' type", device.E4M3, device.BF16, device.F16)
	addDTypeFlag(command, &r.Expert, "expert-dtype", "the type of the experts' outputs, by default --out-dtype",
		device.F32, device.BF16, device.F16)
	addDTypeFlag(command, &r.Out, "out-dtype", "the combined tokens' type", device.BF16, device.F16)
	flagvalue.AddChoice(command, &r.Routing, "routing", expertjob.Routings, "how tokens choose experts")
	flags.Var(flagvalue.Single("N", &r.MaxNodes, flagvalue.CountUpTo(device.MaxExperts)), "max-nodes",
		"keep each token's experts within so many nodes")
	flags.Var(flagvalue.Single("F", &r.Capacity, parseCapacity), "capacity",
		"give each expert room for F times the mean rows (default room for every token)")
	flags.BoolVar(&r.Graph, "graph", false, "replay dispatch and combine from a CUDA graph, on one node")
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

func addDTypeFlag(command *cobra.Command, value *device.DType, name, usage string, choices ...device.DType) {
	command.Flags().Var(flagvalue.Single("name", value, func(text string) (device.DType, error) {
		if dtype := dtypeSpellings[strings.ToLower(text)]; slices.Contains(choices, dtype) {
			return dtype, nil
		}
		return flagvalue.Choose(text, choices)
	}), name, usage+": "+flagvalue.Join(choices))
	flagvalue.Complete(command, name, flagvalue.Strings(choices)...)
}
