package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"ridgeline/internal/judge"
	"ridgeline/internal/result"
)

// recall gives --resume and --retest the flags of the run that they name, and --retest its failures.
func (in *invocation) recall(ctx context.Context, f *fabricFlags) error {
	switch {
	case f.resume != "" && (f.retest != "" || f.out != ""):
		return errors.New("--resume goes on in the run's own folder, so it takes neither --retest nor --out")
	case f.resume == "" && f.retest == "":
		return nil
	}
	open := func(path string) (result.Run, error) {
		return readInput(ctx, func() (result.Run, error) { return result.Open(path) })
	}
	run, err := open(cmp.Or(f.resume, f.retest))
	if err == nil {
		err = in.adoptFlags(f.command.Flags(), run)
	}
	// The run that is resumed may itself be a retest.
	if err == nil && f.resume != "" && f.retest != "" {
		run, err = open(f.retest)
	}
	if err != nil || f.retest == "" {
		return err
	}
	f.request.Focus, err = failedHosts(run)
	return err
}

// adoptFlags leaves alone those that were given now. The rest join the command line that the run stores.
func (in *invocation) adoptFlags(flags *pflag.FlagSet, run result.Run) error {
	if run.Manifest == nil || len(run.Manifest.Command) < 2 || run.Manifest.Command[1] != "fabric" {
		return fmt.Errorf("%s is not the folder of a run of `ridgeline fabric`", run.Name)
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

// failedHosts is nil where the fleet failed as a whole, or the run did not get to the end.
func failedHosts(run result.Run) (map[string]bool, error) {
	hosts, findings := map[string]bool{}, judge.Judge(run)
	if judge.Verdict([]result.Run{run}, findings) == result.Passed {
		return nil, fmt.Errorf("%s passed, so there is nothing to retest", run.Name)
	}
	for _, finding := range findings {
		if finding.Kind == judge.BelowCeiling || run.Manifest.Finished.IsZero() {
			return nil, nil
		}
		for _, at := range finding.At {
			hosts[at.Host] = true
		}
	}
	for i := range run.Records {
		if r := &run.Records[i]; r.Status == result.Error || r.MissesThreshold() {
			if hosts[r.At.Host] = true; r.Peer != nil {
				hosts[r.Peer.Host] = true
			}
		}
	}
	return hosts, nil
}
