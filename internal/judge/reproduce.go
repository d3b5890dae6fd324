package judge

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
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

// reproduce returns the command that measures a record's case again, from where the run was started.
func reproduce(run record.Run, r record.Record) string {
	if r.Case == record.Unknown {
		return ""
	}
	command := &commandLine{"ridgeline " + r.Suite}
	switch r.Suite {
	case record.Roofline:
		command.roofline(r)
	case record.GroupedGEMM:
		command.grouped(r)
	case record.Collective:
		command.collective(r, run.Manifest)
	case record.MoE:
		command.moe(r, run.Manifest)
	case record.Distance:
		command.distance(r)
	case record.BurnIn:
		command.burnIn(r)
	case record.Fabric:
		f := fabric{records: run.Records, manifest: *cmp.Or(run.Manifest, new(record.Manifest))}
		return f.command(&r, blamed(r))
	default:
		return ""
	}
	if r.Suite != record.Collective && r.Suite != record.MoE {
		command.onHost(run.Manifest, r.At.Host)
	}
	if run.Manifest != nil {
		command.flag("seed", fmt.Sprint(run.Manifest.Seed))
	} else {
		command.flag("seed", r.Params.Text(record.ParamSeed))
	}
	return command.text
}

// reproduceOnWholeGroup takes the record of a part of a collective. By itself, the part would have no peers to be slower than.
func reproduceOnWholeGroup(run record.Run, part record.Record) string {
	flags := ranksFlag.ReplaceAllString(part.Details[record.DetailCommand], "")
	part.Details = map[string]string{record.DetailCommand: flags}
	return reproduce(run, part)
}

var ranksFlag = regexp.MustCompile(` --ranks \d+`)

// RepeatCommand returns the command that makes a run again: with its flags and on its nodes, but in a new folder and without --expect.
func RepeatCommand(m *record.Manifest) string {
	c := &commandLine{shell.Line("ridgeline", m.Subcommand())}
	words := m.Arguments()
	for i := 0; i < len(words); i++ {
		name, _, joined := strings.Cut(words[i], "=")
		switch name {
		case "--json":
		case "--out", "--resume", "--retest", "--expect", "--coordinator":
			if !joined {
				i++
			}
		default:
			c.text += " " + shell.Word(words[i])
		}
	}
	if !overSSH(m) {
		c.allHosts(m)
	}
	return c.text
}

// ContinueCommand returns the command that gives a run's folder to the flag, which is "resume" or "retest".
// Those adopt the run's own flags, which do not name the nodes that a launcher chose.
func ContinueCommand(run record.Run, flag string) string {
	c := &commandLine{shell.Line("ridgeline", run.Manifest.Subcommand())}
	c.flag(flag, run.Name)
	if !overSSH(run.Manifest) {
		c.allHosts(run.Manifest)
	}
	return c.text
}

// overSSH reports whether the run's own flags name its nodes.
func overSSH(m *record.Manifest) bool { return m.Flag("hosts") != nil || m.Flag("cluster") != nil }

// launched reports whether a launcher or a scheduler chose the run's nodes.
func launched(m *record.Manifest) bool {
	return m != nil && !overSSH(m) && (m.Slurm != nil || len(m.Inventory) > 1)
}

// onHost sends a command to one node of a fleet, by the way that the run reached it.
func (c *commandLine) onHost(m *record.Manifest, host string) {
	if overSSH(m) || launched(m) {
		c.hosts(m, host)
		c.repeat(m, "ssh-config", "agent-binary", "env")
	}
}

// repeat copies the run's own flags of these names.
func (c *commandLine) repeat(m *record.Manifest, names ...string) {
	for _, name := range names {
		for _, value := range m.Flag(name) {
			c.flag(name, value)
		}
	}
}

// allHosts names the nodes as the run did, or else those that its launcher chose.
func (c *commandLine) allHosts(m *record.Manifest) {
	if overSSH(m) {
		c.repeat(m, "hosts", "cluster", "only")
	} else if launched(m) {
		c.hosts(m, hostlist.Compress(each(m.Inventory, func(n record.Node) string { return n.Host })))
	}
}

// hosts names some of a run's nodes, and keeps the way that it got to them: Slurm, its cluster file, or else its users.
func (c *commandLine) hosts(m *record.Manifest, list string) {
	if m != nil && m.Slurm != nil {
		c.underSlurm(*m.Slurm, list)
		return
	}
	if m.Flag("cluster") != nil {
		c.repeat(m, "cluster")
		c.flag("only", list)
		return
	}
	logins, _ := hostlist.Expand(strings.Join(m.Flag("hosts"), ",")) // the run has done the same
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

// underSlurm makes the command a job with one task on each of the nodes, which it has to itself.
func (c *commandLine) underSlurm(job record.SlurmJob, list string) {
	hosts, _ := hostlist.Expand(list) // the caller has compressed it
	srun := &commandLine{"srun"}
	srun.flag("nodes", fmt.Sprint(len(hosts)))
	srun.flag("nodelist", hostlist.ForSlurm(hosts))
	srun.flag("partition", job.Partition)
	srun.flag("account", job.Account)
	if job.GPUsPerNode > 0 {
		srun.flag("gres", fmt.Sprint("gpu:", job.GPUsPerNode))
	}
	c.text = srun.text + " --ntasks-per-node 1 --exclusive --mem 0 --cpu-bind none " + c.text
}
