package judge

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/shell"
)

// A Command is a command line, quoted so that it can be pasted into a shell.
type Command struct{ Text string }

// Flag appends a flag, unless its value is empty.
func (c *Command) Flag(name, value string) {
	if value != "" {
		c.Text += " --" + name + " " + shell.Word(value)
	}
}

// Reproduce returns the command that measures a record's case again, from where the run was started. It is "" if there is none.
func (run *Run) Reproduce(r record.Record) string {
	suite := run.suite(r.Suite)
	if r.Case == record.Unknown || suite == &unregistered {
		return ""
	}
	c := &Command{"ridgeline " + r.Suite}
	isLoad := run.Manifest.Flag("load") != nil && r.Suite != run.Manifest.Subcommand()
	switch {
	case isLoad:
		c.Text = shell.Line("ridgeline", run.Manifest.Subcommand())
		c.CopyFlags(run.Manifest, "load", "device")
	case suite.Reproduce != nil:
		suite.Reproduce(c, *run, r)
	case run.suites.isLocal(r.Suite):
		c.Flag("device", r.At.Device)
	default:
		c.AllHosts(run.Manifest)
	}
	if suite.Scope == record.Pairs {
		return c.Text
	}
	if suite.Scope != record.Group || isLoad {
		c.onHost(run.Manifest, r.At.Host)
	}
	if run.Manifest != nil {
		c.Flag("seed", fmt.Sprint(run.Manifest.Seed))
	} else {
		c.Flag("seed", r.Seed())
	}
	return c.Text
}

// RepeatCommand returns the command that makes a run again: with its flags and on its nodes, but in a new folder and without --expect.
func RepeatCommand(m *record.Manifest) string {
	c := &Command{shell.Line("ridgeline", m.Subcommand())}
	arguments := m.Arguments()
	for i := 0; i < len(arguments); i++ {
		name, _, joined := strings.Cut(arguments[i], "=")
		switch name {
		case "--json":
		case "--out", "--resume", "--retest", "--expect", "--coordinator":
			if !joined {
				i++
			}
		default:
			c.Text += " " + shell.Word(arguments[i])
		}
	}
	if !OverSSH(m) {
		c.AllHosts(m)
	}
	return c.Text
}

// ContinueCommand returns the command that gives a run's folder to the flag, which is "resume" or "retest".
// Those adopt the run's own flags, which do not name the nodes that a launcher chose.
func ContinueCommand(run record.Run, flag string) string {
	c := &Command{shell.Line("ridgeline", run.Manifest.Subcommand())}
	c.Flag(flag, run.Name)
	if !OverSSH(run.Manifest) {
		c.AllHosts(run.Manifest)
	}
	return c.Text
}

// RunToContinue returns the run of a series that should be resumed or retested, given the findings on them all.
// A retest keeps to its parent's nodes. So it is the latest run that has each node still in question, and a partner for it.
func RunToContinue(series []record.Run, findings []record.Finding) record.Run {
	if last := series[len(series)-1]; last.Manifest.Finished.IsZero() {
		return last
	}
	var open []record.Place
	for _, f := range partition.Filter(findings, stopsAPass) {
		open = append(open, placesOf(f)...)
	}
	for _, retest := range slices.Backward(series[1:]) {
		hosts := hostSet(retest)
		lacksNode := slices.ContainsFunc(open, func(at record.Place) bool { return !hosts[at.Host] })
		lacksPartner := len(hosts) == 1 && len(series[0].Inventory()) > 1
		if !lacksNode && !lacksPartner {
			return retest
		}
	}
	return series[0]
}

// OverSSH reports whether the run's own flags name its nodes.
func OverSSH(m *record.Manifest) bool { return m.Flag("hosts") != nil || m.Flag("cluster") != nil }

// launched reports whether a launcher or a scheduler chose the run's nodes.
func launched(m *record.Manifest) bool {
	return m != nil && !OverSSH(m) && (m.Slurm != nil || len(m.Inventory) > 1)
}

// onHost sends a command to one node of a fleet, by the way that the run reached it.
func (c *Command) onHost(m *record.Manifest, host string) {
	if OverSSH(m) || launched(m) {
		c.Hosts(m, host)
		c.CopyFlags(m, "ssh-config", "agent-binary", "env")
	}
}

// CopyFlags copies the run's own flags of these names.
func (c *Command) CopyFlags(m *record.Manifest, names ...string) {
	for _, name := range names {
		for _, value := range m.Flag(name) {
			c.Flag(name, value)
		}
	}
}

// AllHosts names the nodes as the run did, or else those that its launcher chose.
func (c *Command) AllHosts(m *record.Manifest) {
	if OverSSH(m) {
		c.CopyFlags(m, "hosts", "cluster", "only")
	} else if launched(m) {
		c.Hosts(m, hostlist.Compress(Map(m.Inventory, func(n record.Node) string { return n.Host })))
	}
}

// Hosts names some of a run's nodes, and keeps the way that it got to them: Slurm, its cluster file, or else its users.
func (c *Command) Hosts(m *record.Manifest, list string) {
	if m != nil && m.Slurm != nil {
		c.underSlurm(*m.Slurm, list)
		return
	}
	if m.Flag("cluster") != nil {
		c.CopyFlags(m, "cluster")
		c.Flag("only", list)
		return
	}
	logins, _ := hostlist.Expand(strings.Join(m.Flag("hosts"), ",")) // the run has done the same
	logins = partition.Firsts(logins, hostlist.Name)
	if names, err := hostlist.Expand(list); err == nil && !slices.Equal(logins, hostlist.Names(logins)) {
		list = hostlist.Compress(Map(names, func(name string) string {
			if i := slices.IndexFunc(logins, func(login string) bool { return hostlist.Name(login) == name }); i >= 0 {
				return logins[i]
			}
			return name
		}))
	}
	c.Flag("hosts", list)
}

// underSlurm makes the command a job with one task on each of the nodes, which it has to itself.
func (c *Command) underSlurm(job record.SlurmJob, list string) {
	hosts, _ := hostlist.Expand(list) // the caller has compressed it
	srun := &Command{"srun"}
	srun.Flag("nodes", fmt.Sprint(len(hosts)))
	srun.Flag("nodelist", hostlist.ForSlurm(hosts))
	srun.Flag("partition", job.Partition)
	srun.Flag("account", job.Account)
	if job.GPUsPerNode > 0 {
		srun.Flag("gres", fmt.Sprint("gpu:", job.GPUsPerNode))
	}
	// Each node gets one task by default. If that were asked for, --exclusive would leave the task one CPU.
	c.Text = srun.Text + " --exclusive --mem 0 --cpu-bind none " + c.Text
}
