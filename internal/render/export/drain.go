package export

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/render"
)

const maxDrainNotes = 20

// Drain lists the nodes that are at fault by themselves, in Slurm's notation. The notes name the failures that it leaves out.
func Drain(in render.Input) (list string, notes []string) {
	hosts := map[string]bool{}
	for _, f := range in.Findings {
		if host, alone := judge.Culprit(f); alone && isNodeName(host) {
			hosts[host] = true
		}
	}
	for _, f := range in.Findings {
		host, alone := judge.Culprit(f)
		switch {
		case f.Level != record.Fail || hosts[host]:
		case alone && judge.IsNamed(host):
			notes = append(notes, fmt.Sprintf("not listed, since Slurm or a shell would misread the name %q: %s", host, f.Summary))
		case alone:
			notes = append(notes, "not listed, since its node is not named: "+f.Summary)
		default:
			notes = append(notes, "not listed, since no one node is shown to be at fault: "+f.Summary)
		}
	}
	if more := len(notes) - maxDrainNotes; more > 1 {
		notes = append(notes[:maxDrainNotes], "not listed either: "+human.Plural(more, "more failure"))
	}
	if in.Verdict == record.Incomplete {
		notes = append(notes, "the run is incomplete, so an empty list clears no node")
	}
	return hostlist.ForSlurm(slices.Collect(maps.Keys(hosts))), notes
}

var (
	plainName = regexp.MustCompile(`^\w[\w.-]*$`)
	// Slurm reads a name's last digits as a number, and one that overflows as another.
	hugeNumber = regexp.MustCompile(`\d{19}$`)
)

// isNodeName reports whether Slurm and a shell would read a host name as just that node. To scontrol, ALL is every node.
func isNodeName(host string) bool {
	return judge.IsNamed(host) && plainName.MatchString(host) && !hugeNumber.MatchString(host) && !strings.EqualFold(host, "ALL")
}
