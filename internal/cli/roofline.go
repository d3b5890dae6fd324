package cli

import (
	"context"
	"math"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"ridgeline/internal/cluster"
	"ridgeline/internal/device"
	"ridgeline/internal/format/matrixmarket"
	"ridgeline/internal/inventory"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/roofline"
	"ridgeline/internal/worker"
)

func (in *invocation) rooflineCommand() *cobra.Command {
	var (
		shared  *measuringFlags
		request roofline.Request
		threads []int
	)
	command := &cobra.Command{
		Use:   "roofline",
		Short: "Measure the ceilings, and place verified kernels under them",
		Example: "  ridgeline roofline --kernel gemm --dtype bf16 --size 1024,2048,4096\n" +
			"  ridgeline roofline --kernel triad --device cpu --threads 1,2,4\n" +
			"  ridgeline roofline --kernel spmv --matrix west0067.mtx",
		Args: cobra.NoArgs,
	}
	command.RunE = in.action(func(ctx context.Context, _ []string) (err error) {
		if command.Flags().Changed("matrix") && request.MatrixName == "" {
			return suite.BadInputf("--matrix needs a file")
		}
		shared.selection.Threads = threads
		if devices := shared.selection.Devices; len(threads) > 0 && len(devices) > 0 && !slices.Contains(devices, device.CPU) {
			return suite.BadInputf("--threads applies to the CPU, which --device leaves out")
		}
		request.Seed = shared.seed
		if request, err = request.Resolve(); err != nil {
			return err
		}
		return in.measure(ctx, shared, func(workers *cluster.Pool, _ []record.Record) (p plan, err error) {
			if request.MatrixName != "" {
				if request.Matrix, err = readMatrix(ctx, request.MatrixName); err != nil {
					return p, err
				}
			}
			return planRoofline(ctx, workers, shared.selection, request)
		})
	})
	flags := command.Flags()
	addChoices(command, &request.Kernels, "kernel", roofline.KernelNames(), "kernels (default all)")
	addChoices(command, &request.Impls, "impl", device.Impls, "implementations (default all that load)")
	addChoices(command, &request.DTypes, "dtype", []device.DType{device.F32, device.F64, device.BF16}, "element types (default all)")
	addChoices(command, &request.Patterns, "pattern", roofline.Patterns, "generated matrices for spmv (default all)")
	flags.Var(list[int64]{&request.Sizes, "N,...", true, parseCount}, "size", "elements, a matrix's side, rows, or a transform's length: 4096, 4K, 2^12 or 1e6")
	flags.Var(list[[2]int64]{&request.Shapes, "M,N", false, parseShape}, "shape", "rows and columns for gemv; may be repeated")
	flags.Var(list[int]{&threads, "N,...", true, parseThreads}, "threads", "CPU thread counts (default all that the process may use)")
	flags.StringVar(&request.MatrixName, "matrix", "", "a Matrix Market `file` for spmv, plain or gzipped")
	flags.BoolVar(&request.Cold, "cold", false, "flush the caches before each sample, even where the problem fits in them")
	shared = in.addMeasuringFlags(command, "the CPU and every GPU")
	return command
}

func planRoofline(ctx context.Context, workers *cluster.Pool, selection worker.Selection, request roofline.Request) (plan, error) {
	return planOneSuite(ctx, workers, selection, record.Roofline, func(targets []suite.Target) (*roofline.Plan, error) {
		return roofline.NewPlan(request, targets)
	})
}

func readMatrix(ctx context.Context, path string) (*device.CSR, error) {
	// The worker needs a copy, and the device another.
	allowed := int64(math.MaxInt64)
	if memory, known := inventory.ReadMemory("/"); known {
		allowed = memory.Free / 3
	}
	defer debug.FreeOSMemory() // the reader's garbage, before the worker needs the room
	return readInput(ctx, func() (*device.CSR, error) { return matrixmarket.ReadFile(path, allowed) })
}
