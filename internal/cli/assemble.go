package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"ridgeline/internal/cluster"
	"ridgeline/internal/cluster/launcher"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

const (
	// usualPatience is how long the nodes get to start, unless --timeout is given.
	usualPatience = 2 * time.Minute
	// excusePatience is how long a task with a bad command line waits to tell the others.
	excusePatience = 5 * time.Second
)

// assemble gives the pool its agents. In a launcher's job it returns false in every task but task 0, once the job is over.
func (in *invocation) assemble(ctx context.Context, flags *measuringFlags, workers *cluster.Pool) (coordinating bool, err error) {
	task, err := launcher.Detect(launcher.Getenv)
	var ssh cluster.SSH
	if err == nil {
		ssh, err = flags.ssh(ctx)
	}
	if _, _, bad := cluster.SplitCoordinator(flags.coordinator); err == nil && flags.coordinator != "" && bad != nil {
		err = fmt.Errorf("--coordinator: %w", bad)
	} else if err == nil && ssh.Hosts != nil && task.Size > 1 {
		err = fmt.Errorf("%s has started %d tasks already, so leave out --hosts and --cluster", task.Launcher, task.Size)
	}
	if err != nil {
		return false, suite.BadInput{Cause: err}
	}
	in.assembled = true
	// The report is written even if the output's reader has gone.
	survive(syscall.SIGPIPE)
	if ssh.Timeout = usualPatience + task.Stagger; flags.command.Flags().Changed("timeout") && (!flags.patient || flags.timeout > ssh.Timeout) {
		ssh.Timeout = flags.timeout
	}
	meeting := flags.meeting(task, flags.identity(), ssh.Timeout)
	switch {
	case ssh.Hosts != nil:
		err = workers.Connect(ctx, ssh)
	case task.Index > 0:
		err = cluster.Join(ctx, meeting)
	case task.Size > 1:
		reminder := time.AfterFunc(heartbeat, func() {
			in.say(fmt.Sprintf("waiting for the %d tasks of this %s job; with %s=none it would run alone", task.Size, task.Launcher, launcher.OffVariable))
		})
		err = workers.Accept(ctx, meeting)
		reminder.Stop()
	}
	if _, mendable := errors.AsType[cluster.MismatchError](err); mendable {
		err = suite.BadInput{Cause: err}
	}
	return task.Index == 0, err
}

func (f *measuringFlags) meeting(task launcher.Task, command string, patience time.Duration) cluster.Rendezvous {
	return cluster.Rendezvous{Task: task, Identity: cluster.Identity{Version: Version(), Command: command}, Coordinator: f.coordinator, Timeout: patience}
}

// identity is the command line in one spelling, without what concerns only task 0, and without --env, which may hold a secret.
func (f *measuringFlags) identity() string {
	var given []string
	f.command.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains([]string{"out", "json", "coordinator", "env"}, flag.Name) {
			given = append(given, fmt.Sprintf("--%s=%v", flag.Name, flag.Value))
		}
	})
	slices.Sort(given)
	return strings.Join(slices.Concat([]string{f.command.Name()}, f.command.Flags().Args(), given), " ")
}

// excuse takes a task whose command line was refused to its job's meeting, so that no other is left waiting for it.
// It reports whether task 0 now speaks for this one.
func (in *invocation) excuse(flags *measuringFlags) (spokenFor bool) {
	task, err := launcher.Detect(launcher.Getenv)
	if err != nil || task.Size == 1 {
		return false
	}
	// Parsing may have stopped short of the one flag that matters now.
	lenient := pflag.NewFlagSet("", pflag.ContinueOnError)
	lenient.ParseErrorsAllowlist.UnknownFlags, lenient.Usage = true, func() {}
	lenient.StringVar(&flags.coordinator, "coordinator", "", "")
	_ = lenient.Parse(in.args) // the command line is already known to be bad
	meeting := flags.meeting(task, strings.Join(record.RedactCommand(in.args), " "), excusePatience)
	if task.Index > 0 {
		return cluster.Join(context.Background(), meeting) == nil
	}
	var workers cluster.Pool
	defer workers.Close()
	_ = workers.Accept(context.Background(), meeting) // whoever came has been let go
	return false
}
