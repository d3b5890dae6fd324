package collective

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"ridgeline/internal/device"
	"ridgeline/internal/flagvalue"
	"ridgeline/internal/format/nccltests"
)

// allValues is the value with which nccl-tests' flags take each choice in turn.
const allValues = "all"

// addNCCLTestsFlags adds the flags of nccl-tests, under the same names and letters.
func addNCCLTestsFlags(command *cobra.Command, r *Request) {
	flags := command.Flags()
	size := func(value *int64) flagvalue.Scalar[int64] {
		return flagvalue.Single("SIZE", value, nccltests.ParseSize)
	}
	flags.VarP(size(&r.Min), "minbytes", "b", "first size: 8, 1.5K, 32M, 1G (default 32M; for all_reduce, 4·2^20 + 611 floats)")
	flags.VarP(size(&r.Max), "maxbytes", "e", "last size")
	flags.VarP(size(&r.Step), "stepbytes", "i", "step between sizes (default 1M)")
	flags.VarP(flagvalue.Int(&r.Factor, 1, 1<<30), "stepfactor", "f", "factor between sizes, in place of -i")
	flags.VarP(flagvalue.Int(&r.PerProcess, 1, 1024), "ngpus", "g", "GPUs that one process drives on each node, or in each task")
	flags.VarP(flagvalue.Int(&r.Pace.Calls, 1, 1<<20), "iters", "n",
		"calls in each sample (default enough for a millisecond, and on GPUs at least 20)")
	flags.VarP(flagvalue.Int(&r.Pace.WarmupCalls, 0, 1<<20), "warmup_iters", "w", "untimed calls at each size")
	flags.VarP(flagvalue.Int(&r.Checks, 0, 1000), "check", "c", "checked runs at each size, before the timed ones; 0 checks nothing")
	flags.VarP(flagvalue.Single("NAME", &r.Reductions, func(name string) ([]device.Reduction, error) {
		if strings.EqualFold(name, allValues) {
			return device.Reductions, nil
		}
		reduction, err := flagvalue.Choose(name, device.Reductions)
		return []device.Reduction{reduction}, err
	}), "op", "o", flagvalue.Join(device.Reductions)+" or all")
	flagvalue.Complete(command, "op", append(flagvalue.Strings(device.Reductions), allValues)...)
	flags.VarP(flagvalue.Single("NAME", &r.DTypes, func(name string) ([]device.DType, error) {
		r.EveryType = strings.EqualFold(name, allValues)
		if r.EveryType {
			return device.DTypes, nil
		}
		dtype, err := nccltests.ParseType(name)
		return []device.DType{dtype}, err
	}), "datatype", "d", strings.Join(nccltests.TypeNames, ", ")+" or all")
	flagvalue.Complete(command, "datatype", append([]string{allValues}, nccltests.TypeNames...)...)
	flags.VarP(flagvalue.Single("N", &r.Root, func(text string) (int, error) {
		if strings.EqualFold(text, allValues) {
			return EveryRoot, nil
		}
		return flagvalue.IntBetween(EveryRoot, 1<<20)(text)
	}), "root", "r", "the root's rank; -1 or all takes each in turn")
	flags.VarP(flagvalue.Int(&r.Average, OfRankZero, Longest), "average", "a",
		"whose time: 0 rank 0's, 1 the mean, 2 the shortest, 3 the longest")
	flags.VarP(flagvalue.Int(&r.Replays, 0, 1<<16), "cudagraph", "G", "capture each sample in a CUDA graph, and launch it so many times")
	flags.VarP(flagvalue.Int(&r.Cycles, 0, maxCases), "run_cycles", "N", "times to run the sweep; 0 goes on until it is interrupted")
	flags.VarP(flagvalue.Int(&r.Registration, device.Unregistered, device.RegisterSymmetric), "local_register", "R",
		"register the buffers with NCCL: 1 locally, 2 as symmetric windows")

	for _, u := range unsupportedFlags {
		flags.VarP(flagvalue.Single("N", new(string), func(text string) (string, error) {
			if text != u.accepted || text == "" {
				return "", fmt.Errorf("nccl-tests' -%s is not supported%s", u.short, u.advice)
			}
			return text, nil
		}), u.long, u.short, "")
		flags.Lookup(u.long).Hidden = true
	}
}

// unsupportedFlags are the flags of nccl-tests that Ridgeline lacks.
// Giving one is an error that names it, unless the value is the one in accepted, which is nccl-tests' default.
var unsupportedFlags = []struct{ short, long, accepted, advice string }{
	{short: "t", long: "nthreads", accepted: "1", advice: "; --ranks starts a process for each GPU"},
	{short: "m", long: "agg_iters", accepted: "1"},
	{short: "p", long: "parallel_init", accepted: "0"},
	{short: "z", long: "blocking", accepted: "0", advice: "; -n 1 puts a barrier before every call"},
	{short: "y", long: "stream_null", accepted: "0"},
	{short: "C", long: "report_cputime", accepted: "0"},
	{short: "x", long: "cta_policy", advice: "; set NCCL_CTA_POLICY"},
	{short: "D", long: "device_implementation", accepted: "0"},
	{short: "V", long: "device_cta_count", accepted: "16"},
	{short: "S", long: "report_timestamps", accepted: "0", advice: "; each record has the time that it started"},
	{short: "J", long: "output_file", advice: "; give --json or --out"},
	{short: "M", long: "memory", accepted: "0"},
	{short: "u", long: "unalign", accepted: "0"},
	{short: "I", long: "per_iter_timing", accepted: "0", advice: "; each record has an interval"},
	{short: "K", long: "per_iter_skip", accepted: "0"},
}

// readNCCLTestsVariables applies nccl-tests' environment variables. Flags override them.
func readNCCLTestsVariables(r *Request) (err error) {
	if os.Getenv("NCCL_TESTS_MIN_BW") != "" {
		return errors.New("NCCL_TESTS_MIN_BW is not supported, since a mean over sizes says little; give --min-busbw SIZE=GB/s")
	}
	if mask := os.Getenv("NCCL_TESTS_SPLIT_MASK"); r.Split == "" && mask != "" {
		r.Split = "AND 0x" + strings.TrimPrefix(strings.ToLower(mask), "0x")
	} else if r.Split == "" {
		r.Split = os.Getenv("NCCL_TESTS_SPLIT")
	}
	if first := os.Getenv("NCCL_TESTS_DEVICE"); first != "" {
		r.FirstGPU, err = strconv.Atoi(first)
		if err != nil || r.FirstGPU < 0 {
			return fmt.Errorf("NCCL_TESTS_DEVICE=%.20q is not a GPU's index", first)
		}
	}
	return nil
}
