package fabric

import (
	"cmp"
	"context"
	"errors"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"ridgeline/internal/flagvalue"
	"ridgeline/internal/format/cvs"
	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/format/topology"
	"ridgeline/internal/inventory/rdma"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suites/fabric/pairing"
	"ridgeline/internal/suites/fabric/results"
)

// commandFlags are those of `ridgeline fabric`.
type commandFlags struct {
	request Request
	files   inputFiles
	plan    bool
}

// inputFiles are the paths of the files that a request is read from. Each may be "".
type inputFiles struct{ config, topology string }

// addFlags adds the flags that name the files, and the other flags that describe the network.
func (files *inputFiles) addFlags(command *cobra.Command, r *Request) {
	addConfigFlag(command, &files.config)
	flagvalue.AddNetwork(command, &files.topology, &r.Network)
	command.Flags().BoolVar(&r.RailOnly, "rail-only", false, "skip the round from one rail to another, for a network that has no such route")
}

// newCommand returns `ridgeline fabric`.
func newCommand() suite.Command {
	f := new(commandFlags)
	command := &cobra.Command{
		Use:   "fabric",
		Short: "Test the links between nodes, and name the bad one",
		Long: "Test the links between nodes with perftest or through libibverbs, or over TCP where there is no RDMA,\n" +
			"and retest what is slow until the part at fault is known. On a single node it tests port against port.\n" +
			"It reads the cluster file and the IB Perf config of AMD's Cluster Validation Suite (CVS) as they are. Flags override them.",
		Example: "  ridgeline fabric --hosts 'gpu[001-256]'\n" +
			"  ridgeline fabric --cluster cluster.json --config ibperf_config.json --plan\n" +
			"  srun -N8 --exclusive --mem=0 --gpus-per-node=8 ridgeline fabric --pairing all --size 4K,64K,1M",
		Args: cobra.NoArgs,
	}
	r := &f.request
	flags := command.Flags()
	f.files.addFlags(command, r)
	addPortFlags(command, r)
	flagvalue.AddChoice(command, &r.Pairing, "pairing", pairing.Modes, "default the config's, or adaptive")
	flagvalue.AddChoices(command, &r.Tests, "test", Tests, "tests to run")
	flags.Var(flagvalue.CommaList("bytes,...", &r.Sizes, flagvalue.CountUpTo[int64](math.MaxInt32)), "size",
		"message sizes (default 64K, or 128K over TCP; 2 for latency)")
	flags.Var(flagvalue.CommaList("N,...", &r.QPs, flagvalue.CountUpTo(16384)), "qps",
		"queue pairs, or TCP streams (default 4, or 1 over TCP or Soft-RoCE)")
	flags.Var(flagvalue.Single("duration", &r.Duration, parsePointDuration), "duration",
		"time of each bandwidth point; a bare number is seconds (default 4s for perftest, 2s for verbs, 1s over TCP)")
	flags.Lookup("duration").DefValue = "" // which keeps a default of 0s out of the help
	flags.Func("gid-index", "the GID's `index` on every port, or auto to choose for each (default auto)", func(text string) error {
		r.GIDIndex = new(rdma.AutoGID)
		if strings.EqualFold(text, "auto") {
			return nil
		}
		return flagvalue.Int(r.GIDIndex, 0, 255).Set(text)
	})
	flags.Var(flagvalue.Int(&r.Port, 1, 65472), "port", "the first rail's TCP port; each other takes the next (default any that is free)")
	flagvalue.AddTolerance(command, &r.Tolerance)
	flags.BoolVar(&f.plan, "plan", false, "list the pairs and the points, and run nothing")
	return suite.Command{
		Command: command,
		Run: func(ctx context.Context, session suite.Session) error {
			return f.run(ctx, session, flags.Changed("timeout"))
		},
		EditSharedFlags:  editSharedFlags,
		Subcommands:      []suite.Command{newInstallCommand()},
		Resumable:        true,
		SkipsUnreachable: true,
		ShortTimeout:     true,
		OnlyInJob:        true,
	}
}

func editSharedFlags(flags *pflag.FlagSet) {
	timeout := flags.Lookup("timeout")
	timeout.Usage = "deadline of each process (default 1m past its duration)"
	timeout.DefValue = ""
	// A link has no choice of device, and its traffic needs no seed.
	flags.Lookup("device").Hidden = true
	flags.Lookup("seed").Hidden = true
	flags.Lookup("only").Usage = "take just these `nodes` of the cluster file or the job"
}

// addPortFlags adds the flags that choose which ports the fabric tests, and how.
func addPortFlags(command *cobra.Command, r *Request) {
	flagvalue.AddChoice(command, &r.Engine, "engine", []string{Perftest, Verbs, TCP},
		"default perftest where it can run the tests, else verbs; tcp where there is no RDMA")
	flags := command.Flags()
	flags.Var(flagvalue.CommaList("name,...", &r.Include, parsePortName), "nic", "test only these ports or interfaces")
	flags.Var(flagvalue.CommaList("name,...", &r.Exclude, parsePortName), "exclude-nic", "leave out these ports or interfaces")
	addClassFlag(flags, &r.TrafficClass, "traffic-class", 255, "RoCE's traffic class, as `N` (default NCCL_IB_TC, or 0)")
	addClassFlag(flags, &r.ServiceLevel, "service-level", 15, "the service level, as `N` (default NCCL_IB_SL, or 0)")
	addClassFlag(flags, &r.PKeyIndex, "pkey-index", 65535, "the partition key's `index` (default NCCL_IB_PKEY, or 0)")
	flags.Func("perftest-arg", "more `flags` for perftest, such as --perftest-arg='-m 2048'; may be repeated", func(text string) error {
		r.PerftestArgs = append(r.PerftestArgs, strings.Fields(text)...)
		return nil
	})
}

// addClassFlag adds a number that stays nil unless it is given.
func addClassFlag(flags *pflag.FlagSet, value **int, name string, most int, usage string) {
	flags.Func(name, usage, func(text string) error {
		*value = new(int)
		return flagvalue.Int(*value, 0, most).Set(text)
	})
}

func addConfigFlag(command *cobra.Command, path *string) {
	command.Flags().StringVar(path, "config", "", "a CVS IB Perf config `file`")
}

func parsePointDuration(text string) (time.Duration, error) {
	duration, err := flagvalue.ParseSeconds(text)
	if err != nil || duration < 10*time.Millisecond || duration > 24*time.Hour {
		return 0, errors.New("it must be from 10ms to 24h, such as 500ms or 10s")
	}
	return duration, nil
}

func parsePortName(text string) (string, error) {
	if text == "" {
		return "", errors.New("a name is empty")
	}
	return text, nil
}

func (f *commandFlags) run(ctx context.Context, session suite.Session, timeoutGiven bool) error {
	if err := session.Validate(ctx, func() error { return f.resolve(ctx, session, timeoutGiven) }); err != nil {
		return err
	}
	if f.plan {
		return printPlan(ctx, session, f.request)
	}
	planPairs := func(ctx context.Context, run suite.RunState) (suite.Setup, error) {
		hosts, err := session.FilterHosts(run.Workers.Hosts())
		if err != nil {
			return suite.Setup{}, err
		}
		return planLinks(ctx, session, run, hosts, f.request)
	}
	return session.Measure(ctx, suite.Planner{Pairs: planPairs})
}

// resolve completes the request, and refuses all that it can before any node is contacted.
func (f *commandFlags) resolve(ctx context.Context, session suite.Session, timeoutGiven bool) error {
	if err := session.LoadEarlierRun(ctx); err != nil {
		return err
	}
	options := session.Options()
	if len(options.Devices) > 0 {
		return errors.New("fabric takes no --device: it tests from each port's own GPU where there are GPUs, and --nic picks the ports")
	}
	// A timeout that is not the default, and was not given now, comes from the run that is being resumed or retested.
	if timeoutGiven || options.Timeout != suite.DefaultTimeout {
		f.request.Deadline = options.Timeout
	}
	nodes, err := session.Nodes(ctx)
	if err != nil {
		return err
	}
	f.request, err = f.files.resolve(ctx, session, f.request)
	if err != nil || session.Tasks() > 1 {
		return err
	}
	hosts := hostlist.Names(nodes.Hosts)
	if f.request.testsOneNode(hosts) {
		return nil
	}
	if f.request.PodsFromNodes() {
		_, err = pairing.Make(pairing.Sequential, hosts, nil, nil)
	} else {
		_, err = f.request.Schedule(hosts, nil)
	}
	return err
}

// resolve reads the files into the request, and resolves it.
func (files inputFiles) resolve(ctx context.Context, session suite.Session, r Request) (Request, error) {
	nodes, err := session.Nodes(ctx)
	if err != nil {
		return r, err
	}
	r.Pods = nodes.Pods
	r.Topology, err = suite.ReadInput(ctx, func() (*topology.File, error) { return topology.Read(files.topology) })
	if err != nil {
		return r, err
	}
	if files.config == "" {
		return r.Resolve()
	}
	options := session.Options()
	// On failure it is "", and a config that uses it gets a warning.
	runDir, _ := filepath.Abs(cmp.Or(options.Resume, options.Out, record.DefaultParent))
	config, err := suite.ReadInput(ctx, func() (cvs.Config, error) { return cvs.ReadConfig(files.config, nodes, runDir) })
	if err != nil {
		return r, err
	}
	r.Config = &config
	session.Warn(config.Warnings...)
	session.Warn(r.Expectations().UngatedReason)
	return r.Resolve()
}

// planLinks takes the hosts through preflight, and plans a resolved request on them.
func planLinks(ctx context.Context, session suite.Session, run suite.RunState, hosts []string, r Request) (suite.Setup, error) {
	r.Earlier = run.Earlier
	r.Focus = run.Failures.Hosts(results.Suite.Name)
	r.Baselines = run.Failures.Baselines()
	remote := NewRemote(run.Workers, r)
	cases, err := NewPlan(r, InspectHosts(ctx, run.Workers, hosts, r), remote)
	if err != nil {
		return suite.Setup{}, err
	}
	nodes := cases.Inventory()
	hasInterfaces := slices.ContainsFunc(nodes, func(n record.Node) bool { return len(n.Devices) > 0 })
	if r.Engine == "" && cases.Engine() == TCP && hasInterfaces {
		session.Log("no two nodes have an RDMA port, so the fabric is tested over TCP")
	}
	if cases.whyVerbs != "" {
		session.Log("the verbs engine takes perftest's place, since " + cases.whyVerbs)
	}
	return suite.Setup{
		Plans:        []suite.Plan{cases},
		Notes:        cases.Notes(),
		Nodes:        nodes,
		Expectations: new(cases.Expectations()),
		RecordCount:  cases.Records(),
		Started:      func(directory record.Directory) { remote.Log = directory.Append },
	}, nil
}
