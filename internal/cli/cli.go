// Package cli parses the command line, hands the work to the runner or the reports, and turns the outcome into an exit code.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"ridgeline/internal/cluster"
	"ridgeline/internal/cluster/container"
	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/suite"
	"ridgeline/internal/worker"
)

// exitBadInput is the one exit code that is not a record.Verdict.
const exitBadInput = 2

// An invocation is one run of the program.
type invocation struct {
	args           []string
	stdout, stderr io.Writer
	// started is set once the command line has been accepted, so any earlier error is bad input.
	started bool
	// sessions has one for each command that uses nodes.
	sessions []*session
	// stop ends the command's context, as a signal would.
	stop    context.CancelCauseFunc
	verdict record.Verdict
}

// Main runs the program and returns its exit code.
func Main(args []string, stdout, stderr io.Writer) int {
	if cluster.AskedForPassword() {
		return cluster.AnswerPrompt(args, stdout)
	}
	in := &invocation{args: args, stdout: stdout, stderr: stderr}
	root := in.rootCommand()
	root.SetArgs(append([]string{}, args...))
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.InitDefaultCompletionCmd(args...)
	refuseUnknownShells(root)

	command, err := root.ExecuteC()
	if err == nil {
		return int(in.verdict)
	}
	if s := in.sessionOf(command); s != nil && !s.connecting {
		reportedByTask0 := s.withdrawFromJob()
		if reportedByTask0 {
			return int(record.Passed)
		}
	}
	in.log(err.Error())
	switch {
	case !in.started || errors.As(err, new(suite.BadInput)):
		return exitBadInput
	case in.verdict == record.Failed:
		return int(record.Failed)
	}
	return int(record.Incomplete)
}

// Commands returns the program's commands and their flags, for the tools that document them.
func Commands() *cobra.Command {
	root := (&invocation{stdout: io.Discard, stderr: io.Discard}).rootCommand()
	root.InitDefaultCompletionCmd()
	return root
}

func (in *invocation) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "ridgeline",
		Short: "Measure how fast a machine is, verify every result, and name what is slow or wrong",
		Long: "Ridgeline measures how fast a machine is, verifies every result, and names what is slow or wrong.\n\n" +
			"Exit codes: 0 passed, 1 a finding failed, 2 bad flags or input, 3 something could not run or finish.",
		Example:       "  ridgeline run",
		Version:       Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("ridgeline {{.Version}}\n")
	root.AddCommand(in.runCommand(), in.reportCommand(), in.compareCommand(), in.doctorCommand(), in.initCommand())
	for _, definition := range registry.Suites {
		if definition.Command != nil {
			root.AddCommand(in.suiteCommand(definition.Suite, definition.Command()))
		}
	}
	root.AddCommand(
		hiddenCommand(cluster.WorkerCommand, func() error { return worker.Main(registry.Suites, registry.Backends) }),
		hiddenCommand(cluster.AgentCommand, func() error { return cluster.ServeAgent(Version()) }),
		hiddenCommand(container.HoldCommand, container.Hold),
	)
	return root
}

// hiddenCommand returns a command with which the program starts a copy of itself.
func hiddenCommand(name string, run func() error) *cobra.Command {
	return &cobra.Command{
		Use:    name,
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE:   func(*cobra.Command, []string) error { return run() },
	}
}

// sessionOf returns a command's session, or nil for a command that uses no nodes.
func (in *invocation) sessionOf(command *cobra.Command) *session {
	for _, s := range in.sessions {
		if s.command.Command == command {
			return s
		}
	}
	return nil
}

// refuseUnknownShells corrects cobra, whose answer to `completion csh` is a page of help and exit code 0.
func refuseUnknownShells(root *cobra.Command) {
	if completion, _, err := root.Find([]string{"completion"}); err == nil && completion != root {
		completion.Args = nil
		completion.RunE = func(*cobra.Command, []string) error {
			return errors.New("completion needs a shell: bash, zsh, fish or powershell")
		}
	}
}

// log prints one line on stderr, whatever the text holds.
func (in *invocation) log(text string) { fmt.Fprintln(in.stderr, "ridgeline: "+oneLine(text)) }

// warn prints each warning that is not empty.
func (in *invocation) warn(warnings ...string) {
	for _, warning := range warnings {
		if warning != "" {
			in.log("warning: " + warning)
		}
	}
}

// oneLine makes a text, such as one of cobra's suggestions, a single printable line.
func oneLine(text string) string {
	text = strings.NewReplacer("\n\nDid you mean this?\n\t", "; did you mean ", "\n\t", " or ").Replace(strings.TrimSpace(text))
	return human.Printable(text)
}
