package cli

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/lowp"
	"ridgeline/internal/models"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/groupedgemm"
	"ridgeline/internal/worker"
)

func (in *invocation) groupedGEMMCommand() *cobra.Command {
	var (
		shared  *measuringFlags
		request groupedgemm.Request
	)
	command := &cobra.Command{
		Use:   record.GroupedGEMM,
		Short: "Time the matrix products of MoE training, and say whether low precision pays",
		Example: "  ridgeline grouped-gemm --model dsv3-671b\n" +
			"  ridgeline grouped-gemm --model dsv3-671b --ep 32,64 --tokens 4096 --recipe mxfp8,fp8-block\n" +
			"  ridgeline grouped-gemm --shape 4096,2048,7168,3 --offsets 0,33,4000 --pass fwd",
		Args: cobra.NoArgs,
	}
	command.RunE = in.action(func(ctx context.Context, _ []string) error {
		request.Seed = shared.seed
		if err := request.Check(); err != nil {
			return err
		}
		return in.measure(ctx, shared, func(workers *cluster.Pool, _ []record.Record) (plan, error) {
			return planGroupedGEMM(ctx, workers, shared.selection, request)
		})
	})
	flags := command.Flags()
	flags.Var(list[groupedgemm.Shape]{&request.Shapes, "M,N,K,G", false, parseGroupedShape}, "shape", "the rows of all groups, a weight's two sides, and the groups; may be repeated")
	addChoices(command, &request.Models, "model", models.Names(), "models whose shapes to take (default all; with --ep, dsv3-671b)")
	flags.Var(list[int64]{&request.EPs, "N,...", true, parseCount}, "ep", "degrees of expert parallelism, from which to derive the model's shapes")
	flags.Var(single("N", &request.Tokens, parseCount), "tokens", "tokens on each rank, for --ep")
	addChoices(command, &request.Recipes, "recipe", device.Recipes, "recipes to set against bf16 (default mxfp8)")
	addChoice(command, (*string)(&request.Rule), "scale", texts([]lowp.ScaleRule{lowp.Floor, lowp.RCeil}), "how mxfp8 picks a scale; default floor; rceil also makes fp8-block's powers of two")
	addChoice(command, &request.Split, "split", groupedgemm.Splits, "how rows are split between groups; default random, from --seed")
	flags.Var(single("N,...", &request.Offsets, parseOffsets), "offsets", "the row at which each group of a --shape ends")
	addChoices(command, &request.Impls, "impl", groupedgemm.Impls, "implementations (default all that load)")
	addChoices(command, &request.Passes, "pass", groupedgemm.Passes, "passes (default both)")
	shared = in.addMeasuringFlags(command, "every GPU, or the CPU where there is none")
	return command
}

func planGroupedGEMM(ctx context.Context, workers *cluster.Pool, selection worker.Selection, request groupedgemm.Request) (plan, error) {
	return planOneSuite(ctx, workers, selection, record.GroupedGEMM, func(targets []suite.Target) (*groupedgemm.Plan, error) {
		if len(selection.Devices) == 0 && slices.ContainsFunc(targets, func(t suite.Target) bool { return t.Kind == device.CUDA }) {
			targets = slices.DeleteFunc(targets, func(t suite.Target) bool { return t.Kind == device.CPU })
		}
		return groupedgemm.NewPlan(request, targets)
	})
}

func parseGroupedShape(text string) (s groupedgemm.Shape, err error) {
	err = parseSides(text, "M,N,K,G, such as 16384,2048,7168,4", &s.M, &s.N, &s.K, &s.G)
	return s, err
}

// parseOffsets keeps repeats, which are empty groups.
func parseOffsets(text string) (offsets []int32, err error) {
	for word := range strings.SplitSeq(text, ",") {
		end, err := strconv.ParseInt(strings.TrimSpace(word), 10, 32)
		if err != nil || end < 0 {
			return nil, fmt.Errorf("%q is not a row from 0 to %d", word, math.MaxInt32)
		}
		offsets = append(offsets, int32(end))
	}
	return offsets, nil
}
