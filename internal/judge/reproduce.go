package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/partition"
	"ridgeline/internal/result"
	"ridgeline/internal/shell"
)

// A commandLine is built so that it can be pasted.
type commandLine struct{ text string }

// flag leaves out one that has no value.
func (c *commandLine) flag(name, value string) {
	if value != "" {
		c.text += " --" + name + " " + shell.Word(value)
	}
}

// reproduce returns the command that measures a record's case again: from where the run was started, and a collective's
// under the same launcher.
func reproduce(run result.Run, r result.Record) string {
	if r.Case == result.Unknown {
		return ""
	}
	command := &commandLine{"ridgeline " + r.Suite}
	switch r.Suite {
	case result.Roofline:
		command.roofline(r)
	case result.GroupedGEMM:
		command.grouped(r)
	case result.Collective:
		command.collective(r, run.Manifest)
	case result.MoE:
		command.moe(r, run.Manifest)
	case result.Distance:
		command.distance(r)
	case result.BurnIn:
		command.burnIn(r)
	case result.Fabric:
		f := fabric{records: run.Records, manifest: *cmp.Or(run.Manifest, new(result.Manifest))}
		return f.command(&r, blamed(r))
	default:
		return ""
	}
	if r.Suite != result.Collective && r.Suite != result.MoE {
		command.onHost(run.Manifest, r.At.Host)
	}
	if run.Manifest != nil {
		command.flag("seed", fmt.Sprint(run.Manifest.Seed))
	} else {
		command.flag("seed", r.Params.Text(result.ParamSeed))
	}
	return command.text
}

// onHost sends a command to one node of a fleet, by the way that the run reached it.
func (c *commandLine) onHost(manifest *result.Manifest, host string) {
	if manifest == nil {
		return
	}
	if given := givenFlags(manifest.Command); len(manifest.Inventory) > 1 || given["hosts"] != nil || given["cluster"] != nil {
		c.hosts(given, host)
		c.repeat(given, "ssh-config", "agent-binary", "env")
	}
}

// givenFlags has the values of a command line's long flags. That of a switch is whatever follows it.
func givenFlags(command []string) map[string][]string {
	given := map[string][]string{}
	for i, word := range command {
		name, value, joined := strings.Cut(word, "=")
		if !joined && i+1 < len(command) {
			value = command[i+1]
		}
		if name, long := strings.CutPrefix(name, "--"); long {
			given[name] = append(given[name], value)
		}
	}
	return given
}

func (c *commandLine) repeat(given map[string][]string, names ...string) {
	for _, name := range names {
		for _, value := range given[name] {
			c.flag(name, value)
		}
	}
}

// allHosts names the nodes as the run did.
func (c *commandLine) allHosts(given map[string][]string) {
	c.repeat(given, "hosts", "cluster", "only")
}

// hosts names some of a run's nodes, and keeps the way that it logged in: its cluster file, or else its users.
func (c *commandLine) hosts(given map[string][]string, list string) {
	if given["cluster"] != nil {
		c.repeat(given, "cluster")
		c.flag("only", list)
		return
	}
	logins, _ := hostlist.Expand(strings.Join(given["hosts"], ",")) // the run has done the same
	logins = partition.Firsts(logins, hostlist.Name)
	if names, err := hostlist.Expand(list); err == nil && !slices.Equal(logins, hostlist.Names(logins)) {
		list = hostlist.Compress(each(names, func(name string) string {
			if i := slices.IndexFunc(logins, func(login string) bool { return hostlist.Name(login) == name }); i >= 0 {
				return logins[i]
			}
			return name
		}))
	}
	c.flag("hosts", list)
}
