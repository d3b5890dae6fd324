// Package logtext undoes what terminals and launchers do to a program's output.
package logtext

import (
	"regexp"
	"strings"
)

var (
	escapes   = regexp.MustCompile(`\x1b(?:\[[0-9;?]*[ -/]*[@-~]|\][^\a\x1b\n]*(?:\a|\x1b\\)|[()][0-9A-B])`)
	lookalike = strings.NewReplacer(
		"\r\n", "\n", "\r", "\n", // line endings
		"\u00a0", " ", "\u202f", " ", // no-break spaces
		"\u2212", "-", // the minus sign
		"\ufeff", "", "\u200b", "", "\x00", "", // invisible characters
	)
)

// Clean takes out a terminal's escape codes, and replaces characters that only look like ASCII.
func Clean(text string) string {
	text = lookalike.Replace(text)
	if strings.Contains(text, "\x1b") {
		text = escapes.ReplaceAllString(text, "")
	}
	return text
}

// launcherError matches a launcher's or a shell's report that a task died.
var launcherError = regexp.MustCompile(`srun: error: \S+ tasks? \d|slurmstepd: error: .*CANCELLED|` +
	`(?:mpirun|mpiexec|prterun) (?:noticed|detected|was unable)|` +
	`BAD TERMINATION OF ONE OF|Segmentation fault(?: \(|\s*$)`)

// IsLauncherError reports whether the line says that a task died.
func IsLauncherError(line string) bool {
	for _, hint := range []string{": error: ", "run ", "mpiexec ", "BAD ", "Segmentation"} {
		if strings.Contains(line, hint) {
			return launcherError.MatchString(line)
		}
	}
	return false
}

// Quote collapses the spaces of a line and cuts it, for use in the reason of a record.
func Quote(line string) string {
	const longest = 200
	line = strings.Join(strings.Fields(line), " ")
	return strings.ToValidUTF8(line[:min(len(line), longest)], "")
}

// Labels splits one of Ridgeline's own headings into its text and the labels in brackets at its end.
func Labels(heading string) (rest string, labels []string) {
	heading = strings.TrimSpace(heading)
	if open := strings.LastIndex(heading, "["); open >= 0 && strings.HasSuffix(heading, "]") {
		return strings.TrimSpace(heading[:open]), strings.Split(heading[open+1:len(heading)-1], ", ")
	}
	return heading, nil
}
