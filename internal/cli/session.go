package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"ridgeline/internal/cluster/launcher"
	"ridgeline/internal/device"
	"ridgeline/internal/flagvalue"
	"ridgeline/internal/format/cvs"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/worker"
)

// A session is a command that uses nodes: its shared flags, and their state. It implements suite.Session.
type session struct {
	in      *invocation
	command suite.Command
	// suite is the command's own. `run` has none.
	suite     record.Suite
	options   suite.Options
	nodeFlags nodeFlags

	// nodes is kept once it is read, because the cluster file may be a pipe.
	nodes *cvs.Cluster
	// failures are what a retest repeats.
	failures *judge.Failures
	// expect is the path that --expect gives, and expected what the file holds.
	expect   string
	expected *record.Expectations
	// overview is set for `run` without --verbose, which then prints no tables.
	overview bool
	// connecting is set once the command has begun to contact its nodes.
	connecting bool
}

// suiteCommand completes a suite's command, and its subcommands.
func (in *invocation) suiteCommand(description record.Suite, command suite.Command) *cobra.Command {
	s := in.newSession(command)
	s.suite = description
	command.RunE = in.action(func(ctx context.Context, _ []string) error { return command.Run(ctx, s) })
	for _, subcommand := range command.Subcommands {
		command.AddCommand(in.suiteCommand(description, subcommand))
	}
	return command.Command
}

// newSession adds the shared flags to a command, after its own.
func (in *invocation) newSession(command suite.Command) *session {
	s := &session{in: in, command: command, options: suite.Options{Timeout: suite.DefaultTimeout}}
	in.sessions = append(in.sessions, s)
	flags := command.Flags()
	flags.SortFlags = false
	timeout := flagvalue.Single("duration", &s.options.Timeout, parseTimeout)
	if command.NodeFlagsOnly {
		flags.VarP(timeout, "timeout", "T", "longest that one step may take; a bare number is seconds")
		s.nodeFlags.addTo(flags)
		return s
	}

	if command.Expects {
		addExpectFlag(command.Command, &s.expect)
	}
	devices := flagvalue.CommaList("list", &s.options.Devices, parseDeviceName)
	flags.Var(devices, "device", "cpu, cuda or cuda:N (default "+command.DefaultDevices+")")
	flagvalue.Complete(command.Command, "device", suite.AllCPUs.Kind, suite.AllGPUs.Kind, device.GPUName(0))
	flags.Uint64Var(&s.options.Seed, "seed", 1, "seed of the random inputs")
	flags.VarP(timeout, "timeout", "T", "longest that one case may take; a bare number is seconds")
	addOutputFlags(command.Command, &s.options.Out, &s.options.JSON)
	s.nodeFlags.addTo(flags)
	flags.StringVar(&s.nodeFlags.only, "only", "", "take just these `nodes` of the cluster file")
	if command.Resumable {
		s.addResumeFlags()
	}
	if command.EditSharedFlags != nil {
		command.EditSharedFlags(flags)
	}
	return s
}

func parseDeviceName(name string) (string, error) {
	if !worker.IsDeviceName(name) {
		return "", fmt.Errorf("%q is not cpu, cuda or cuda:N, where N is an index, a PCI address or a UUID", name)
	}
	return name, nil
}

// parseTimeout reads a duration, or seconds as nccl-tests does, where 0 means the default.
func parseTimeout(text string) (time.Duration, error) {
	if text == "0" {
		return suite.DefaultTimeout, nil
	}
	timeout, err := flagvalue.ParseSeconds(text)
	if err != nil || timeout <= 0 {
		return 0, errors.New("--timeout must be above zero, such as 90s or 10m")
	}
	return timeout, nil
}

func (s *session) Options() suite.Options  { return s.options }
func (s *session) Stdout() io.Writer       { return s.in.stdout }
func (s *session) Log(text string)         { s.in.log(text) }
func (s *session) Warn(warnings ...string) { s.in.warn(warnings...) }

func (s *session) Tasks() int {
	task, _ := launcher.Detect(launcher.Getenv) // Connect reports the error
	return task.Size
}

func (s *session) Validate(ctx context.Context, check func() error) error {
	task, _ := launcher.Detect(launcher.Getenv) // Connect reports the error
	if task.Index > 0 {
		return nil
	}
	err := check()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return suite.BadInput{Cause: err}
	}
	return nil
}

// anyGiven reports whether the command line has any of the flags. Those adopted from an earlier run do not count.
func (s *session) anyGiven(flags ...string) bool {
	return slices.ContainsFunc(flags, s.command.Flags().Changed)
}
