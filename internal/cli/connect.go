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

// This file connects a command to its nodes, either over ssh or as a job of a launcher such as srun or mpirun.
// A launcher starts the same command once for each task. Task 0 coordinates, and the others join it at a rendezvous.

const (
	// defaultStartTimeout is how long the nodes get to start, unless --timeout is given.
	defaultStartTimeout = 2 * time.Minute
	// withdrawTimeout is how long a task with a bad command line waits to reach the others.
	withdrawTimeout = 5 * time.Second
)

// localFlags belong to one process, and are not compared between tasks or adopted from an earlier run.
// All but --env matter only in task 0. --env is here because it may hold a secret.
var localFlags = []string{"out", "json", "verbose", "coordinator", "env"}

func (s *session) Connect(ctx context.Context, workers *cluster.Pool) (isCoordinator bool, err error) {
	task, ssh, err := s.findNodes(ctx)
	if err != nil {
		return false, suite.BadInput{Cause: err}
	}
	s.connecting = true
	// The report is written even if the output's reader has gone.
	survive(syscall.SIGPIPE)

	ssh.Timeout = s.startTimeout(task)
	rendezvous := s.rendezvous(task, s.canonicalCommand(), ssh.Timeout)
	switch {
	case ssh.Hosts != nil:
		err = workers.Connect(ctx, ssh)
	case task.Index > 0:
		err = cluster.Join(ctx, rendezvous)
	case task.Size > 1:
		reminder := time.AfterFunc(heartbeat, func() {
			s.Log(fmt.Sprintf("waiting for the %d tasks of this %s job; with %s=none it would run alone",
				task.Size, task.Launcher, launcher.OffVariable))
		})
		err = workers.Accept(ctx, rendezvous)
		reminder.Stop()
	}
	if errors.As(err, new(cluster.MismatchError)) {
		err = suite.BadInput{Cause: err}
	}
	return task.Index == 0, err
}

// findNodes returns this process's place in a launcher's job, and the nodes to reach over ssh. It refuses to have both.
func (s *session) findNodes(ctx context.Context) (task launcher.Task, ssh cluster.SSH, err error) {
	task, err = launcher.Detect(launcher.Getenv)
	if err != nil {
		return task, ssh, err
	}
	ssh, err = s.sshSettings(ctx)
	if err != nil {
		return task, ssh, err
	}
	if coordinator := s.nodeFlags.coordinator; coordinator != "" {
		if _, _, err := cluster.SplitCoordinator(coordinator); err != nil {
			return task, ssh, fmt.Errorf("--coordinator: %w", err)
		}
	}
	if ssh.Hosts != nil && task.Size > 1 {
		return task, ssh, fmt.Errorf("%s has started %d tasks already, so leave out --hosts and --cluster", task.Launcher, task.Size)
	}
	return task, ssh, nil
}

// startTimeout is how long the nodes get to start.
func (s *session) startTimeout(task launcher.Task) time.Duration {
	timeout := defaultStartTimeout + task.Stagger
	switch {
	case !s.anyGiven("timeout"):
		return timeout
	case s.command.ShortTimeout:
		return max(timeout, s.options.Timeout)
	}
	return s.options.Timeout
}

func (s *session) rendezvous(task launcher.Task, command string, timeout time.Duration) cluster.Rendezvous {
	return cluster.Rendezvous{
		Task:        task,
		Identity:    cluster.Identity{Version: Version(), Command: command},
		Coordinator: s.nodeFlags.coordinator,
		Timeout:     timeout,
	}
}

// canonicalCommand is the command line in one spelling and without localFlags, which all tasks of a job must share.
func (s *session) canonicalCommand() string {
	flags := s.command.Flags()
	var given []string
	flags.Visit(func(flag *pflag.Flag) {
		if !slices.Contains(localFlags, flag.Name) {
			given = append(given, fmt.Sprintf("--%s=%v", flag.Name, flag.Value))
		}
	})
	slices.Sort(given)
	return strings.Join(slices.Concat([]string{s.command.Name()}, flags.Args(), given), " ")
}

// withdrawFromJob is called in a task whose command line was refused.
// It still attends the rendezvous, so that no other task is left waiting.
// It reports whether task 0 will report the error, so that this task must not.
func (s *session) withdrawFromJob() bool {
	task, err := launcher.Detect(launcher.Getenv)
	if err != nil || task.Size == 1 {
		return false
	}
	// Parsing may have stopped short of the one flag that matters now.
	lenient := pflag.NewFlagSet("", pflag.ContinueOnError)
	lenient.ParseErrorsAllowlist.UnknownFlags = true
	lenient.Usage = func() {}
	lenient.StringVar(&s.nodeFlags.coordinator, "coordinator", "", "")
	_ = lenient.Parse(s.in.args) // the command line is already known to be bad

	rendezvous := s.rendezvous(task, strings.Join(record.RedactCommand(s.in.args), " "), withdrawTimeout)
	if task.Index > 0 {
		return cluster.Join(context.Background(), rendezvous) == nil
	}
	var workers cluster.Pool
	defer workers.Close()
	_ = workers.Accept(context.Background(), rendezvous) // this only releases the tasks that came
	return false
}
