// Package logtext undoes what terminals and launchers do to a program's output.
package logtext

import (
	"regexp"
	"strings"
)

// A Stream is what one process printed, with the lines of any that printed no table.
type Stream struct {
	// Host is known where the launcher tags lines with it, as pdsh does.
	Host string
	Text string
}

var (
	escapes   = regexp.MustCompile(`\x1b(?:\[[0-9;?]*[ -/]*[@-~]|\][^\a\x1b\n]*(?:\a|\x1b\\)|[()][0-9A-B])`)
	lookalike = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\u202f", " ", "\u2212", "-", "\ufeff", "", "\u200b", "", "\x00", "")

	timestamp = regexp.MustCompile(`^\[?(?:(?:\d{4}-\d\d-\d\d[T ]|[A-Z][a-z]{2} [ \d]\d )?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?)\]?:? ?`)
	// taskTag is Open MPI's, srun's, MPICH's, torchrun's or kubectl's.
	taskTag = regexp.MustCompile(`^(?:(?:[A-Z][a-z]{2} [A-Z][a-z]{2} [ \d]\d [\d:]{8} \d{4})?(\[[^\]\s]+\])+<std(?:out|err)>: ?| *(\d+):(?: |$)|(\[(?:[a-z]*\d+|pod/[^\]\s]+)\]):? ?)`)
	// hostTag is pdsh's, clush's or docker compose's. Ordinary lines look the same, so it counts only where it also stands before a landmark.
	hostTag = regexp.MustCompile(`^([A-Za-z0-9][\w.-]*)(?::| +\|)(?: |$)`)
)

// Split takes off colours and launchers' tags, and sorts the lines by process. A landmark is a line that only a process
// with a table prints.
func Split(text string, isLandmark func(line string) bool) []Stream {
	if text = lookalike.Replace(text); strings.Contains(text, "\x1b") {
		text = escapes.ReplaceAllString(text, "")
	}
	var streams []Stream
	speakers := map[string]int{}
	for line := range strings.Lines(text) {
		if !isLandmark(line) {
			continue
		}
		task, host, _ := untag(line)
		if _, known := speakers[task+host]; !known {
			speakers[task+host], streams = len(streams), append(streams, Stream{Host: host})
		}
	}
	if streams == nil {
		streams = []Stream{{}}
	}
	texts, current := make([]strings.Builder, len(streams)), 0
	for line := range strings.Lines(text) {
		task, host, rest := untag(line)
		if i, speaks := speakers[task+host]; speaks && host != "" {
			current, rest = i, rest[len(hostTag.FindString(strings.TrimSuffix(rest, "\n"))):]
		} else if i, speaks := speakers[task]; speaks {
			current = i
		}
		texts[current].WriteString(rest)
	}
	for i := range streams {
		streams[i].Text = texts[i].String()
	}
	return streams
}

// untag leaves the host's tag on the rest, since it may be none.
func untag(line string) (task, host, rest string) {
	// Tags are short, and most lines have none.
	head := func() string { return strings.TrimSuffix(line[:min(len(line), 160)], "\n") }
	if !strings.ContainsAny(head(), ":]|") {
		return "", "", line
	}
	line = line[len(timestamp.FindString(head())):]
	if found := taskTag.FindStringSubmatch(head()); found != nil {
		task, line = found[1]+found[2]+found[3]+" ", line[len(found[0]):]
		line = line[len(timestamp.FindString(head())):]
	}
	if found := hostTag.FindStringSubmatch(head()); found != nil {
		host = found[1]
	}
	return task, host, line
}

// Quote makes a line fit to stand in a reason.
func Quote(line string) string {
	const longest = 200
	line = strings.Join(strings.Fields(line), " ")
	return strings.ToValidUTF8(line[:min(len(line), longest)], "")
}

// Labels are those in brackets at the end of one of Ridgeline's own headings.
func Labels(heading string) (rest string, labels []string) {
	heading = strings.TrimSpace(heading)
	if open := strings.LastIndex(heading, "["); open >= 0 && strings.HasSuffix(heading, "]") {
		return strings.TrimSpace(heading[:open]), strings.Split(heading[open+1:len(heading)-1], ", ")
	}
	return heading, nil
}
