package groupedgemm

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"ridgeline/internal/device"
	"ridgeline/internal/flagvalue"
	"ridgeline/internal/lowp"
	"ridgeline/internal/models"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/groupedgemm/results"
)

// newCommand returns `ridgeline grouped-gemm`.
func newCommand() suite.Command {
	var (
		request     Request
		modelValues []string
		sizes       models.Model
	)
	command := &cobra.Command{
		Use:   results.Suite.Name,
		Short: "Time the matrix products of MoE training, and say whether low precision pays",
		Example: "  ridgeline grouped-gemm --model dsv3-671b\n" +
			"  ridgeline grouped-gemm --model dsv3-671b --ep 32,64 --tokens 4096 --recipe mxfp8,fp8-block\n" +
			"  ridgeline grouped-gemm --shape 4096,2048,7168,3 --offsets 0,33,4000 --pass fwd",
		Args: cobra.NoArgs,
	}
	flags := command.Flags()
	flags.Var(flagvalue.Repeated("M,N,K,G", &request.Shapes, parseGroupedShape), "shape",
		"the rows of all groups, a weight's two sides, and the groups; may be repeated")
	flagvalue.AddModels(command, &modelValues, "default the first three; with --ep, dsv3-671b")
	flagvalue.AddModelSizes(command, &sizes)
	flags.Var(flagvalue.CommaList("N,...", &request.EPs, flagvalue.ParseCount), "ep",
		"degrees of expert parallelism, from which to derive the model's shapes")
	flags.Var(flagvalue.Single("N", &request.Tokens, flagvalue.ParseCount), "tokens", "tokens on each rank, for --ep")
	flagvalue.AddChoices(command, &request.Recipes, "recipe", device.Recipes, "recipes to compare with bf16 (default mxfp8)")
	flagvalue.AddChoice(command, &request.Rule, "scale", []lowp.ScaleRule{lowp.Floor, lowp.RCeil},
		"how mxfp8 picks a scale; default floor; rceil also makes fp8-block's powers of two")
	flagvalue.AddChoice(command, &request.Split, "split", Splits, "how rows are split between groups; default random, from --seed")
	flags.Var(flagvalue.Single("N,...", &request.Offsets, parseOffsets), "offsets", "the row at which each group of a --shape ends")
	flagvalue.AddChoices(command, &request.Impls, "impl", Impls, "implementations (default all that load)")
	flagvalue.AddChoices(command, &request.Passes, "pass", Passes, "passes (default both)")

	body := func(ctx context.Context, session suite.Session) error {
		request.Seed = session.Options().Seed
		err := session.Validate(ctx, func() error {
			loaded, err := suite.ReadInput(ctx, func() ([]models.Model, error) { return models.Load(modelValues) })
			if err != nil {
				return err
			}
			if request.Models, err = models.WithSizes(loaded, sizes); err != nil {
				return err
			}
			return request.Check()
		})
		if err != nil {
			return err
		}
		planNode := func(run suite.RunState, targets []suite.Target) (suite.Plan, error) {
			if len(run.Devices) == 0 {
				targets = preferGPUs(targets)
			}
			return NewPlan(request, targets)
		}
		return session.Measure(ctx, suite.Planner{PerDevice: planNode})
	}
	return suite.Command{Command: command, Run: body, DefaultDevices: "every GPU, or the CPU where there is none"}
}

// preferGPUs drops the CPU from a node's targets, if they include a GPU.
func preferGPUs(targets []suite.Target) []suite.Target {
	if !slices.ContainsFunc(targets, func(t suite.Target) bool { return t.Class == device.ClassGPU }) {
		return targets
	}
	return slices.DeleteFunc(targets, func(t suite.Target) bool { return t.Class == device.ClassCPU })
}

func parseGroupedShape(text string) (s Shape, err error) {
	err = flagvalue.ParseShape(text, "M,N,K,G, such as 16384,2048,7168,4", &s.M, &s.N, &s.K, &s.G)
	return s, err
}

// parseOffsets reads the row at which each group ends. A repeated row is an empty group.
func parseOffsets(text string) (offsets []int32, err error) {
	for item := range strings.SplitSeq(text, ",") {
		end, err := strconv.ParseInt(strings.TrimSpace(item), 10, 32)
		if err != nil || end < 0 {
			return nil, fmt.Errorf("%q is not a row from 0 to %d", item, math.MaxInt32)
		}
		offsets = append(offsets, int32(end))
	}
	return offsets, nil
}
