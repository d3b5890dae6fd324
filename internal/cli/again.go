package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"ridgeline/internal/cluster"
	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/shell"
	"ridgeline/internal/suite"
)

func (f *measuringFlags) addAgainFlags() {
	flags := f.command.Flags()
	flags.StringVar(&f.resume, "resume", "", "go on with the interrupted run in this `folder`")
	flags.StringVar(&f.retest, "retest", "", "repeat only what failed in the run in this `folder`, as a new run")
	for _, name := range []string{"resume", "retest"} {
		_ = f.command.MarkFlagDirname(name) // the flag exists
	}
}

// recall gives --resume and --retest the flags of the run that they name, and returns what a retest repeats of those suites.
// A retest with expectations of its own judges that run by them.
func (in *invocation) recall(ctx context.Context, f *measuringFlags, figures []record.Baseline, suites ...string) (*judge.Failures, error) {
	switch {
	case f.resume != "" && (f.retest != "" || f.out != ""):
		return nil, errors.New("--resume goes on in the run's own folder, so it takes neither --retest nor --out")
	case f.resume == "" && f.retest == "":
		return nil, nil
	}
	open := func(path string) (record.Run, error) {
		return readInput(ctx, func() (record.Run, error) { return record.Open(path) })
	}
	run, err := open(cmp.Or(f.resume, f.retest))
	if err == nil {
		err = in.adoptFlags(f, run)
	}
	// The run that is resumed may itself be a retest.
	if err == nil && f.resume != "" && f.retest != "" {
		figures = run.Expected().Figures
		run, err = open(f.retest)
	}
	if err != nil || f.retest == "" {
		return nil, err
	} else if run.Manifest == nil {
		return nil, fmt.Errorf("%s has no %s", run.Name, record.ManifestFile)
	}
	if figures != nil {
		run.Manifest.Expectations.Figures = figures
	}
	return registry.Judge().FailuresOf(run, suites)
}

// storedCommand is the command line as run.json keeps it.
func (in *invocation) storedCommand() []string {
	return record.RedactCommand(append([]string{"ridgeline"}, in.args...))
}

// adoptFlags leaves alone those that were given now. The rest join the command line that the run stores.
func (in *invocation) adoptFlags(f *measuringFlags, run record.Run) error {
	flags := f.command.Flags()
	if subcommand := run.Manifest.Subcommand(); subcommand == "" {
		return fmt.Errorf("%s is not the folder of a run of `ridgeline %s`", run.Name, f.command.Name())
	} else if subcommand != f.command.Name() {
		return fmt.Errorf("%s is not the folder of a run of `ridgeline %s`, but of `ridgeline %s`", run.Name, f.command.Name(), subcommand)
	}
	skipped := []string{"out", "json", "coordinator", "env"}
	if flags.Changed("hosts") || flags.Changed("cluster") {
		skipped = append(skipped, "hosts", "cluster")
	}
	if flags.Changed("hosts") {
		skipped = append(skipped, "only")
	}
	err := flags.ParseAll(run.Manifest.Arguments(), func(flag *pflag.Flag, value string) error {
		if flag.Changed || slices.Contains(skipped, flag.Name) {
			return nil
		}
		in.args = append(slices.Clip(in.args), "--"+flag.Name+"="+value)
		return flag.Value.Set(value)
	})
	if err != nil {
		return err
	}
	return in.adoptEnv(f, run)
}

// adoptEnv adds each of the run's --env variables that was not given now. A value that was not stored comes from the environment.
func (in *invocation) adoptEnv(f *measuringFlags, run record.Run) error {
	given := map[string]bool{}
	for _, setting := range f.env {
		name, _, _ := strings.Cut(setting, "=")
		given[name] = true
	}
	var missing []string
	for _, setting := range run.Manifest.Flag("env") {
		name, _, stored := strings.Cut(setting, "=")
		_, exported := os.LookupEnv(name)
		switch {
		case given[name]:
		case stored || exported:
			f.env = append(f.env, setting)
			in.args = append(slices.Clip(in.args), "--env="+setting)
		default:
			missing = append(missing, "--env "+shell.Word(name)+"=VALUE")
			given[name] = true
		}
	}
	if missing != nil {
		return fmt.Errorf("%s does not keep the values of its variables; export them, or add %s", run.Name, strings.Join(missing, " "))
	}
	return nil
}

// sameNodes refuses to resume without a node of the run, whose remaining cases nobody would miss.
func sameNodes(run record.Run, hosts []string) error {
	given := map[string]bool{}
	for _, host := range hosts {
		given[host] = true
	}
	var missing []string
	for _, node := range run.Manifest.Inventory {
		if !given[node.Host] {
			missing = append(missing, node.Host)
		}
	}
	if missing != nil {
		return suite.BadInputf("%s ran on %s, and --resume needs all the nodes that it had", run.Name, hostlist.Compress(missing))
	}
	return nil
}

func isReached(workers *cluster.Pool, host string) bool {
	return slices.ContainsFunc(workers.Agents(), func(a *cluster.Agent) bool { return a.Host == host })
}
