package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"ridgeline/internal/flagvalue"
	"ridgeline/internal/format/cvs"
	"ridgeline/internal/format/topology"
	"ridgeline/internal/intake"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/suite"
)

type reportFlags struct {
	format    string
	out       string
	config    string
	expect    string
	only      string
	tolerance float64
	topology  string
	network   record.Network
	json      bool
	verbose   bool
	points    []registry.UserPoint
}

func (in *invocation) reportCommand() *cobra.Command {
	var flags reportFlags
	command := &cobra.Command{
		Use:   "report PATH...",
		Short: "Judge and render runs, and other tools' logs",
		Long: "Judge and render run directories, their zips, records.jsonl files and other tools' logs, which are never altered. " +
			"Several runs are overlaid.\n" +
			"A run of `ridgeline run` gets its overview, as when it ran. --verbose or --format table gives all its tables.\n" +
			"A run that is named with its retests gets one verdict: accepted, once they have cleared all that failed.\n" +
			"Logs of nccl-tests, rccl-tests, perftest, pplx-kernels and torchao are told apart by content. A folder of logs is one run,\n" +
			"and so are all the logs that are named one by one.\n" +
			"With --json or any --format but table, files are written only if --out is given. The exit code is always the verdict.",
		Example: "  ridgeline report ridgeline-runs/20260102-150405\n  ridgeline report pairs/*.log\n" +
			"  ridgeline report RUN --format zip --only gpu007 > ticket.zip\n  ridgeline report RUN RETEST...\n" +
			"  ridgeline report laptop server --point mine,2e9,4e8,0.0013",
		PreRun: func(command *cobra.Command, _ []string) {
			// The overview shows neither the tables nor a user's points.
			flags.verbose = flags.verbose || command.Flags().Changed("format") || flags.points != nil
		},
		Args: func(_ *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New("report needs a run directory, a records.jsonl file or a log")
			}
			return nil
		},
		RunE: in.action(func(ctx context.Context, paths []string) error { return in.report(ctx, paths, flags) }),
	}
	command.Flags().StringVar(&flags.format, "format", "table", "what to print: "+strings.Join(formats, ", "))
	flagvalue.Complete(command, "format", formats...)
	command.Flags().BoolVar(&flags.verbose, "verbose", false, "print every result of a whole run, in place of its overview")
	command.Flags().Var(flagvalue.Repeated("name,flops,bytes,seconds", &flags.points, registry.ParsePoint), "point",
		"add a kernel of your own to the chart, labelled unverified; may be repeated")
	command.Flags().StringVar(&flags.config, "config", "", "a CVS IB Perf config `file`, whose thresholds take the place of the run's")
	command.Flags().StringVar(&flags.only, "only", "", "judge all the nodes, and report just these `nodes`, as for a vendor's ticket")
	addExpectFlag(command, &flags.expect)
	flagvalue.AddTolerance(command, &flags.tolerance)
	flagvalue.AddNetwork(command, &flags.topology, &flags.network)
	addOutputFlags(command, &flags.out, &flags.json)
	return command
}

func (in *invocation) report(ctx context.Context, paths []string, flags reportFlags) error {
	if err := in.checkFormat(flags); err != nil {
		return err
	}
	runs, err := suite.ReadInput(ctx, func() ([]record.Run, error) { return intake.Open(registry.Importers(), paths...) })
	if err != nil {
		return err
	}
	if err := in.overrideExpectations(ctx, runs, flags); err != nil {
		return err
	}
	hosts, err := chosenHosts(flags.only, runs)
	if err != nil {
		return err
	}
	var directory record.Directory
	if flags.out != "" {
		directory, err = record.MakeDirectory(flags.out)
		if err != nil {
			return unwritable(err)
		}
	}
	judged := in.conclude(cutTo(registry.Judge().Together(runs...), hosts))
	// The points come after the verdict: the user supplied their values, so they verify nothing.
	for _, p := range flags.points {
		last := &judged.Runs[len(judged.Runs)-1]
		last.Records = append(last.Records, p.Record())
	}

	printsTable := !flags.json && flags.format == "table"
	if !printsTable { // the table includes the warnings
		for _, run := range runs {
			in.warn(run.Warnings...)
		}
	}
	if flags.format == "zip" {
		err = in.printBundle(judged, judgeEachRun(judged, runs, hosts), paths)
	} else {
		err = in.print(flags, judged)
	}
	if err != nil {
		return err
	}
	if directory == "" && printsTable {
		directory = in.defaultReportFolder(paths)
	}
	if directory == "" {
		return nil
	}
	return in.publish(directory, judged)
}

// overrideExpectations applies the flags that change the judgement to the runs. The stored files are not changed.
func (in *invocation) overrideExpectations(ctx context.Context, runs []record.Run, flags reportFlags) error {
	var config record.Expectations
	if flags.config != "" {
		warnings, err := suite.ReadInput(ctx, func() ([]string, error) {
			thresholds, verify, warnings, err := cvs.ReadThresholds(flags.config)
			config.SetThresholds(thresholds, verify)
			return warnings, err
		})
		if err != nil {
			return err
		}
		in.warn(append(warnings, config.UngatedReason)...)
	}
	file, err := readExpectations(ctx, flags.expect)
	if err != nil {
		return err
	}
	switches, err := suite.ReadInput(ctx, func() (*topology.File, error) { return topology.Read(flags.topology) })
	if err != nil {
		return err
	}
	for i := range runs {
		run := &runs[i]
		hasNewLimit := file != nil || flags.config != "" || flags.tolerance != 0
		if err := refuseExcerpt(*run, "a new limit"); err != nil && hasNewLimit {
			return suite.BadInput{Cause: err}
		}
		expected := run.Expected()
		expected.SetFile(file)
		expected.Tolerance = cmp.Or(flags.tolerance, expected.Tolerance)
		expected.Oversubscription = cmp.Or(flags.network.Oversubscription, expected.Oversubscription)
		expected.CeilingGBits = cmp.Or(flags.network.CeilingGBits, expected.CeilingGBits)
		if switches != nil {
			expected.Leaves = switches.Leaves(topology.NodesOf(*run))
			if expected.Leaves == nil {
				return suite.BadInputf("%s names none of the nodes of %s", flags.topology, run.Name)
			}
		}
		run.Override = &expected
		if flags.config == "" {
			continue
		}
		expected.Thresholds = config.Thresholds
		expected.UngatedReason = config.UngatedReason
		for k := range run.Records {
			expected.AttachThreshold(&run.Records[k])
		}
	}
	return nil
}

// defaultReportFolder makes a folder for the page when --out is not given.
// It logs why and returns "" if it cannot, or if the folder would be inside an input.
func (in *invocation) defaultReportFolder(inputs []string) record.Directory {
	here, _ := os.Stat(".") // if this fails, no input matches it
	for _, path := range inputs {
		if input, err := os.Stat(path); err == nil && here != nil && os.SameFile(here, input) {
			in.log("no page was written, since it would go inside the run; give --out")
			return ""
		}
	}
	directory, err := record.MakeDirectory("")
	if err != nil {
		in.log("no page was written: " + err.Error())
	}
	return directory
}
