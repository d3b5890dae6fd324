package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"ridgeline/internal/judge"
	"ridgeline/internal/result"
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
func (in *invocation) recall(ctx context.Context, f *measuringFlags, suites ...string) (*judge.Failures, error) {
	switch {
	case f.resume != "" && (f.retest != "" || f.out != ""):
		return nil, errors.New("--resume goes on in the run's own folder, so it takes neither --retest nor --out")
	case f.resume == "" && f.retest == "":
		return nil, nil
	}
	open := func(path string) (result.Run, error) {
		return readInput(ctx, func() (result.Run, error) { return result.Open(path) })
	}
	run, err := open(cmp.Or(f.resume, f.retest))
	if err == nil {
		err = in.adoptFlags(f.command, run)
	}
	// The run that is resumed may itself be a retest.
	if err == nil && f.resume != "" && f.retest != "" {
		run, err = open(f.retest)
	}
	if err != nil || f.retest == "" {
		return nil, err
	} else if run.Manifest == nil {
		return nil, fmt.Errorf("%s has no %s", run.Name, result.ManifestFile)
	}
	return judge.FailuresOf(run, suites)
}

// adoptFlags leaves alone those that were given now. The rest join the command line that the run stores.
func (in *invocation) adoptFlags(command *cobra.Command, run result.Run) error {
	flags := command.Flags()
	if run.Manifest == nil || len(run.Manifest.Command) < 2 || run.Manifest.Command[1] != command.Name() {
		return fmt.Errorf("%s is not the folder of a run of `ridgeline %s`", run.Name, command.Name())
	}
	skipped := []string{"out", "json", "coordinator"}
	if flags.Changed("hosts") || flags.Changed("cluster") {
		skipped = append(skipped, "hosts", "cluster")
	}
	return flags.ParseAll(run.Manifest.Command[2:], func(flag *pflag.Flag, value string) error {
		if flag.Changed || slices.Contains(skipped, flag.Name) {
			return nil
		}
		in.args = append(slices.Clip(in.args), "--"+flag.Name+"="+value)
		return flag.Value.Set(value)
	})
}
