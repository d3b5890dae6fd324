package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"ridgeline/internal/flagvalue"
	"ridgeline/internal/format/expect"
	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/shell"
	"ridgeline/internal/starter"
	"ridgeline/internal/suite"
)

// This file reads the file of --expect, which has the limits that a run is held to, and writes one in `ridgeline init expect`.

func addExpectFlag(command *cobra.Command, path *string) {
	command.Flags().StringVar(path, "expect", "", "an expectations `file`, which init expect writes")
}

// readExpectations reads an expectations file. It returns none for an empty path.
func readExpectations(ctx context.Context, path string) (*record.Expectations, error) {
	if path == "" {
		return nil, nil
	}
	var suites []string
	for _, registered := range registry.Views() {
		suites = append(suites, registered.Name)
	}
	return suite.ReadInput(ctx, func() (*record.Expectations, error) { return expect.Read(path, suites) })
}

func (in *invocation) initExpectCommand() *cobra.Command {
	var tolerance float64
	command := &cobra.Command{
		Use:   "expect RUN...",
		Short: "Write the results of good runs, for --expect to check later runs against",
		Long: "Write the results of good runs, for --expect to check later runs against. A run that failed is refused.\n" +
			"With several runs, or a folder of them, each limit allows for the drift between them.",
		Example: "  ridgeline init expect ridgeline-runs/20260102-150405\n  ridgeline init expect mon tue wed",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("init expect needs the folder of a run, or of several")
			}
			return nil
		},
	}
	flagvalue.AddTolerance(command, &tolerance)
	command.Flags().Lookup("tolerance").Usage = "how far under its usual value a result may be (default 10%, and 25% on a CPU)"
	return in.initKind(command, "expect.json", func(path string, args []string) (starter.File, error) {
		runs, err := openRepeats(args)
		if err != nil {
			return starter.File{}, err
		}
		if err := in.checkRunsAreGood(runs); err != nil {
			return starter.File{}, err
		}
		baselines, err := registry.Judge().Baselines(runs, tolerance)
		if err != nil {
			return starter.File{}, err
		}
		inventory := registry.Judge().Inventory(runs)
		if baselines == nil && inventory.IsZero() {
			return starter.File{}, fmt.Errorf("%s has no result that could be expected of another run", runs[0].Name)
		}
		in.warnOfDrift(baselines)
		return starter.File{Text: expect.Text(baselines, inventory), Next: []starter.Step{{
			Say: describeExpectations(baselines, inventory) + " Check another run against them:", Lines: expectCommands(runs[0], path),
		}}}, nil
	})
}

func describeExpectations(baselines []record.Baseline, inventory record.ExpectedInventory) string {
	const parts = "the parts that every node must have"
	if baselines == nil {
		return "It has " + parts + "."
	}
	text := fmt.Sprintf("It has %s, each on a line of its own with its limit", human.Plural(len(baselines), "expectation"))
	if !inventory.IsZero() {
		text += ", and " + parts
	}
	return text + "."
}

// checkRunsAreGood refuses a run that failed, and warns of one that is incomplete.
func (in *invocation) checkRunsAreGood(runs []record.Run) error {
	var warnings []string
	for _, run := range runs {
		if err := refuseExcerpt(run, "init expect"); err != nil {
			return err
		}
		findings := registry.Judge().Findings(run)
		switch judge.Verdict([]record.Run{run}, findings) {
		case record.Failed:
			return fmt.Errorf("%s failed, so it cannot be a baseline for other runs: %s", run.Name, findings[0].Summary)
		case record.Incomplete:
			warnings = append(warnings, run.Name+" is incomplete, so the file may lack some expectations; `ridgeline report` says why")
		}
	}
	in.warn(warnings...)
	return nil
}

// warnOfDrift says how many limits the drift has made too wide to be of much use.
func (in *invocation) warnOfDrift(baselines []record.Baseline) {
	wide := 0
	for _, b := range baselines {
		if b.Drift > 0 && 2*min(b.Limit, b.Median) < max(b.Limit, b.Median) {
			wide++
		}
	}
	if wide > 0 {
		in.warn(fmt.Sprintf("%d of %d results drift so far between these runs that half their usual speed passes", wide, len(baselines)))
	}
}

// expectCommands repeat a run, with its flags and on its nodes, and judge it by the expectations at path.
func expectCommands(run record.Run, path string) []string {
	expectFlag := " --expect " + shell.Word(path)
	switch run.Manifest.Subcommand() {
	case "":
		return []string{"ridgeline report " + shell.Word(run.Name) + expectFlag}
	case "run", "health":
		return []string{judge.RepeatCommand(run.Manifest) + expectFlag}
	}
	// The other commands of one suite take no --expect.
	folder := shell.Word(filepath.Clean(run.Name) + "-again")
	return []string{judge.RepeatCommand(run.Manifest) + " --out " + folder, "ridgeline report " + folder + expectFlag}
}
