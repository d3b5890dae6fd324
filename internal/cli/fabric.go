package cli

import (
	"cmp"
	"context"
	"errors"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ridgeline/internal/cluster"
	"ridgeline/internal/cluster/launcher"
	"ridgeline/internal/format/cvs"
	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/inventory/rdma"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric"
	"ridgeline/internal/suites/fabric/pairing"
)

type fabricFlags struct {
	*measuringFlags
	request fabric.Request
	config  string
	plan    bool
	// failed is read from the run that is retested.
	failed *judge.Failures
}

func (in *invocation) fabricCommand() *cobra.Command {
	f := new(fabricFlags)
	command := &cobra.Command{
		Use:   "fabric",
		Short: "Test the links between nodes, and name the bad one",
		Long: "Test the links between nodes with perftest, or over TCP where there is no RDMA, and retest until a slow one has a culprit.\n" +
			"It reads the cluster file and the IB Perf config of AMD's Cluster Validation Suite (CVS) as they are. Flags override them.",
		Example: "  ridgeline fabric --hosts 'gpu[001-256]'\n" +
			"  ridgeline fabric --cluster cluster.json --config ibperf_config.json --plan\n" +
			"  srun -N8 --exclusive ridgeline fabric --pairing all --size 4K,64K,1M",
		Args: cobra.NoArgs,
		RunE: in.action(func(ctx context.Context, _ []string) error { return in.fabric(ctx, f) }),
	}
	r, flags := &f.request, command.Flags()
	addConfigFlag(command, &f.config)
	addPortFlags(command, r)
	addChoice(command, &r.Pairing, "pairing", pairing.Modes, "default the config's, or adaptive")
	addChoices(command, &r.Tests, "test", fabric.Tests, "tests to run")
	flags.Var(list[int64]{&r.Sizes, "bytes,...", true, countUpTo[int64](math.MaxInt32)}, "size", "message sizes (default 64K, or 128K over TCP; 2 for latency)")
	flags.Var(list[int]{&r.QPs, "N,...", true, countUpTo(16384)}, "qps", "queue pairs, or TCP streams (default 4, or 1 over TCP or Soft-RoCE)")
	flags.Var(single("duration", &r.Duration, parseDuration), "duration", "time of each bandwidth point; a bare number is seconds (default 4s, or 1s over TCP)")
	flags.Func("gid-index", "the GID's `index` on every port, or auto to choose for each (default auto)", func(text string) (err error) {
		if r.GIDIndex = new(rdma.AutoGID); !strings.EqualFold(text, "auto") {
			err = whole(r.GIDIndex, 0, 255).Set(text)
		}
		return err
	})
	flags.Var(whole(&r.Port, 1, 65472), "port", "the first rail's TCP port; each other takes the next (default any that is free)")
	addToleranceFlag(command, &r.Tolerance)
	flags.BoolVar(&f.plan, "plan", false, "list the pairs and the points, and run nothing")
	f.measuringFlags = in.addMeasuringFlags(command, "")
	f.addAgainFlags()
	flags.Lookup("timeout").Usage, flags.Lookup("timeout").DefValue = "deadline of each process (default 30s past its duration, and 1m for perftest's latency)", ""
	// A link has no choice of device, and its traffic needs no seed.
	flags.Lookup("device").Hidden, flags.Lookup("seed").Hidden = true, true
	flags.Lookup("only").Usage = "take just these `nodes` of the cluster file or the job"
	f.lenient, f.patient, f.narrowsJob = true, true, true
	command.AddCommand(in.fabricInstallCommand())
	return command
}

// addPortFlags adds the flags that choose which ports the fabric tests, and how.
func addPortFlags(command *cobra.Command, r *fabric.Request) {
	addChoice(command, &r.Engine, "engine", []string{fabric.Perftest, fabric.TCP}, "default perftest where the nodes have RDMA ports, or with a config")
	flags := command.Flags()
	flags.Var(list[string]{&r.Include, "name,...", true, parseName}, "nic", "test only these ports or interfaces")
	flags.Var(list[string]{&r.Exclude, "name,...", true, parseName}, "exclude-nic", "leave out these ports or interfaces")
}

func (in *invocation) fabric(ctx context.Context, f *fabricFlags) error {
	task, _ := launcher.Detect(launcher.Getenv)
	if err := readInTaskZero(ctx, task, func() error { return in.readFabricFlags(ctx, f, task.Size) }); err != nil {
		return err
	}
	if f.plan {
		return in.previewFabric(ctx, f, task.Size)
	}
	return in.measure(ctx, f.measuringFlags, func(workers *cluster.Pool, earlier []record.Record) (p plan, err error) {
		hosts, err := f.narrow(workers.Hosts())
		if f.request.Earlier, p.parent = earlier, f.retest; err == nil {
			err = in.addFabric(ctx, workers, hosts, f.request, &p)
		}
		p.failed = f.failed
		p.expectations.Inherited = f.failed.Baselines()
		return p, err
	})
}

// readFabricFlags refuses all that it can before any node is contacted.
func (in *invocation) readFabricFlags(ctx context.Context, f *fabricFlags, tasks int) (err error) {
	f.failed, err = in.recall(ctx, f.measuringFlags, nil, record.Fabric)
	if f.request.Focus = f.failed.Hosts(record.Fabric); err != nil {
		return err
	}
	f.request.Baselines = f.failed.Baselines()
	if len(f.selection.Devices) > 0 {
		return errors.New("fabric takes no --device: it tests from each port's own GPU where there are GPUs, and --nic picks the ports")
	}
	if f.timeout != usualTimeout || f.command.Flags().Changed("timeout") {
		f.request.Deadline = f.timeout
	}
	if _, err := f.listed(ctx); err != nil {
		return err
	}
	if f.request, err = in.withConfig(ctx, f.request, f.measuringFlags, f.config); err != nil || tasks > 1 {
		return err
	}
	if f.request.PodsFromNodes() {
		_, err = pairing.Make(pairing.Sequential, hostlist.Names(f.nodes.Hosts), nil)
	} else {
		_, err = f.request.Schedule(hostlist.Names(f.nodes.Hosts), nil)
	}
	return err
}

// withConfig reads the config, if there is one, and resolves the request.
func (in *invocation) withConfig(ctx context.Context, r fabric.Request, flags *measuringFlags, path string) (fabric.Request, error) {
	nodes, err := flags.listed(ctx)
	if r.Pods = nodes.Pods; err != nil {
		return r, err
	} else if path != "" {
		runDir, _ := filepath.Abs(cmp.Or(flags.resume, flags.out, record.DefaultParent)) // without one, the placeholder gets a warning
		config, err := readInput(ctx, func() (cvs.Config, error) { return cvs.ReadConfig(path, nodes, runDir) })
		if err != nil {
			return r, err
		}
		r.Config = &config
		in.warn(config.Warnings...)
		in.warn(r.Expectations().Ungated)
	}
	return r.Resolve()
}

func (in *invocation) addFabric(ctx context.Context, workers *cluster.Pool, hosts []string, r fabric.Request, p *plan) error {
	remote := fabric.NewRemote(workers, r)
	cases, err := fabric.NewPlan(r, fabric.Survey(ctx, workers, hosts, r), remote)
	if err != nil {
		return err
	}
	if r.Engine == "" && cases.Engine() == fabric.TCP && slices.ContainsFunc(cases.Inventory(), func(n record.Node) bool { return len(n.Devices) > 0 }) {
		in.say("no two nodes have an RDMA port, so the fabric is tested over TCP")
	}
	p.addInventory(cases.Inventory())
	p.notes, p.suites, p.expectations = append(p.notes, cases.Notes()...), append(p.suites, cases), r.Expectations()
	p.records, p.begun = cases.Records(), func(directory record.Directory) { remote.Log = directory.Append }
	return nil
}
