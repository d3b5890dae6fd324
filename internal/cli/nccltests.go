package cli

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"ridgeline/internal/device"
	"ridgeline/internal/format/nccltests"
	"ridgeline/internal/suites/collective"
)

const every = "all"

func addNCCLTestsFlags(command *cobra.Command, r *collective.Request) {
	flags := command.Flags()
	size := func(value *int64) scalar[int64] { return single("SIZE", value, nccltests.ParseSize) }
	flags.VarP(size(&r.Min), "minbytes", "b", "first size: 8, 1.5K, 32M, 1G (default 32M; for all_reduce, 4·2^20 + 611 floats)")
	flags.VarP(size(&r.Max), "maxbytes", "e", "last size")
	flags.VarP(size(&r.Step), "stepbytes", "i", "step between sizes (default 1M)")
	flags.VarP(whole(&r.Factor, 1, 1<<30), "stepfactor", "f", "factor between sizes, in place of -i")
	flags.VarP(whole(&r.PerProcess, 1, 1024), "ngpus", "g", "GPUs that one process drives on each node, or in each task")
	flags.VarP(whole(&r.Pace.Calls, 1, 1<<20), "iters", "n", "calls in each sample (default enough for a millisecond)")
	flags.VarP(whole(&r.Pace.WarmupCalls, 0, 1<<20), "warmup_iters", "w", "untimed calls at each size")
	flags.VarP(whole(&r.Checks, 0, 1000), "check", "c", "checked runs at each size, before the timed ones; 0 checks nothing")
	flags.VarP(single("NAME", &r.Reductions, func(name string) ([]device.Reduction, error) {
		if strings.EqualFold(name, every) {
			return device.Reductions, nil
		}
		reduction, err := choose(name, device.Reductions)
		return []device.Reduction{reduction}, err
	}), "op", "o", strings.Join(texts(device.Reductions), ", ")+" or all")
	complete(command, "op", append(texts(device.Reductions), every)...)
	flags.VarP(single("NAME", &r.DTypes, func(name string) ([]device.DType, error) {
		if r.EveryType = strings.EqualFold(name, every); r.EveryType {
			return device.DTypes, nil
		}
		dtype, err := nccltests.ParseType(name)
		return []device.DType{dtype}, err
	}), "datatype", "d", strings.Join(nccltests.TypeNames, ", ")+" or all")
	complete(command, "datatype", append([]string{every}, nccltests.TypeNames...)...)
	root := whole(&r.Root, collective.EveryRoot, 1<<20)
	flags.VarP(single("N", &r.Root, func(text string) (int, error) {
		if strings.EqualFold(text, every) {
			return collective.EveryRoot, nil
		}
		return root.parse(text)
	}), "root", "r", "the root's rank; -1 or all takes each in turn")
	flags.VarP(whole(&r.Average, collective.OfRankZero, collective.Longest), "average", "a", "whose time: 0 rank 0's, 1 the mean, 2 the shortest, 3 the longest")
	flags.VarP(whole(&r.Replays, 0, 1<<16), "cudagraph", "G", "capture each sample in a CUDA graph, and launch it so many times")

	for _, u := range unsupportedFlags {
		flags.VarP(single("N", new(string), func(text string) (string, error) {
			if text != u.harmless || text == "" {
				return "", fmt.Errorf("nccl-tests' -%s is not supported%s", u.short, u.instead)
			}
			return text, nil
		}), u.long, u.short, "")
		flags.Lookup(u.long).Hidden = true
	}
}

// unsupportedFlags are refused by name, unless they only repeat their default.
var unsupportedFlags = []struct{ short, long, harmless, instead string }{
	{"t", "nthreads", "1", "; --ranks starts a process for each GPU"},
	{"m", "agg_iters", "1", ""},
	{"N", "run_cycles", "1", ""},
	{"p", "parallel_init", "0", ""},
	{"z", "blocking", "0", "; -n 1 puts a barrier before every call"},
	{"y", "stream_null", "0", ""},
	{"C", "report_cputime", "0", ""},
	{"R", "local_register", "0", ""},
	{"x", "cta_policy", "", "; set NCCL_CTA_POLICY"},
	{"D", "device_implementation", "0", ""},
	{"V", "device_cta_count", "16", ""},
	{"S", "report_timestamps", "0", "; each record has the time that it started"},
	{"J", "output_file", "", "; give --json or --out"},
	{"M", "memory", "0", ""},
	{"u", "unalign", "0", ""},
	{"I", "per_iter_timing", "0", "; each record has an interval"},
	{"K", "per_iter_skip", "0", ""},
}

// readNCCLTestsVariables lets flags override them.
func readNCCLTestsVariables(r *collective.Request) (err error) {
	if os.Getenv("NCCL_TESTS_MIN_BW") != "" {
		return errors.New("NCCL_TESTS_MIN_BW is not supported, since a mean over sizes says little; give --min-busbw SIZE=GB/s")
	}
	if mask := os.Getenv("NCCL_TESTS_SPLIT_MASK"); r.Split == "" && mask != "" {
		r.Split = "AND 0x" + strings.TrimPrefix(strings.ToLower(mask), "0x")
	} else if r.Split == "" {
		r.Split = os.Getenv("NCCL_TESTS_SPLIT")
	}
	if first := os.Getenv("NCCL_TESTS_DEVICE"); first != "" {
		if r.FirstGPU, err = strconv.Atoi(first); err != nil || r.FirstGPU < 0 {
			return fmt.Errorf("NCCL_TESTS_DEVICE=%.20q is not a GPU's index", first)
		}
	}
	return nil
}
