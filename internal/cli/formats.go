package cli

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/render"
	"ridgeline/internal/render/export"
	"ridgeline/internal/suite"
)

var formats = []string{"table", "csv", "junit", "prometheus", "bench", "drain", "xlsx", "zip"}

func (in *invocation) checkFormat(flags reportFlags) error {
	switch {
	case !slices.Contains(formats, flags.format):
		return suite.BadInputf("--format %q is not one of %s", flags.format, strings.Join(formats, ", "))
	case flags.json && flags.format != "table":
		return suite.BadInputf("--json and --format %s both say what to print; give one", flags.format)
	case (flags.format == "xlsx" || flags.format == "zip") && isTerminal(in.stdout):
		return suite.BadInputf("--format %s is binary, and stdout is a terminal; add `> report.%[1]s`", flags.format)
	}
	return nil
}

// withVerbose returns a report's arguments with --verbose, and without --out, whose folder is then taken.
// The other flags stay, since --only, --expect and the like change what is reported.
func withVerbose(args []string) (kept []string) {
	for i := 0; i < len(args); i++ {
		switch {
		case args[i] == "--":
			return slices.Concat(kept, []string{"--verbose"}, args[i:])
		case args[i] == "--out":
			i++
		case !strings.HasPrefix(args[i], "--out="):
			kept = append(kept, args[i])
		}
	}
	return append(kept, "--verbose")
}

// print writes the judged runs to stdout in the format that the flags select. printBundle writes a zip.
func (in *invocation) print(flags reportFlags, judged render.Input) error {
	if flags.json {
		return render.JSON(in.stdout, judged)
	}
	switch flags.format {
	case "csv":
		return render.CSV(in.stdout, judged)
	case "junit":
		return export.JUnit(in.stdout, judged)
	case "prometheus":
		return export.Prometheus(in.stdout, judged)
	case "bench":
		return export.Bench(in.stdout, judged)
	case "xlsx":
		return export.Workbook(in.stdout, judged)
	case "drain":
		list, notes := export.Drain(judged)
		in.warn(notes...)
		if list == "" {
			return nil
		}
		_, err := fmt.Fprintln(in.stdout, list)
		return err
	}
	if judged.HasOverview() && !flags.verbose {
		judged.VerboseArgs = withVerbose(in.args)
		return render.Overview(in.stdout, styleFor(in.stdout), judged)
	}
	return render.Text(in.stdout, styleFor(in.stdout), judged)
}

// printBundle writes a zip of each run, with the logs that it copies from the paths.
func (in *invocation) printBundle(whole render.Input, each []render.Input, paths []string) error {
	leftOut, err := export.Bundle(in.stdout, whole, each, paths, registry.Importers())
	for _, file := range leftOut {
		in.warn("not in the bundle: " + file)
	}
	return err
}

// judgeEachRun returns one input for each run that has any of the hosts, with the findings and the verdict of that run alone.
func judgeEachRun(whole render.Input, runs []record.Run, hosts []string) (each []render.Input) {
	if len(runs) == 1 {
		return []render.Input{whole}
	}
	for _, run := range runs {
		judged := cutTo(registry.Judge().Together(run), hosts)
		if hosts == nil || len(judged.Runs[0].Records)+len(judged.Runs[0].Inventory()) > 0 {
			each = append(each, reportOf(judged))
		}
	}
	return each
}
