package results

import (
	"cmp"
	"slices"
	"strings"

	"ridgeline/internal/blame"
	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/results/links"
)

// This file builds the `ridgeline fabric` command that reproduces a finding. A point is one test at one message size and QP count.

// suspectsAndPartners are the suspects and enough others for a small run to reach the same conclusion: three partners,
// so that each can be cleared by another.
func (f *linkAnalysis) suspectsAndPartners(c blame.Conclusion) []record.Place {
	places := slices.Clone(c.At)
	hosts := partition.Keys(places, judge.HostOf)
	wanted := len(hosts) + 3
	blamed := f.Accused()
	addEnds := func(r *record.Record) {
		for _, end := range []record.Place{r.At, *r.Peer} {
			if len(hosts) < wanted && !blamed[end.Host] && !slices.Contains(hosts, end.Host) {
				hosts = append(hosts, end.Host)
				places = append(places, end)
			}
		}
	}
	for _, r := range slices.Concat(c.Slow, c.Good) {
		addEnds(r)
	}
	for r := range f.links {
		if len(hosts) == wanted {
			break
		}
		if r.Status == record.OK && r.At.Device == c.At[0].Device {
			addEnds(r)
		}
	}
	return places
}

// command measures a record's point again between every two of these places, or over the whole fleet if there are none.
func (f *linkAnalysis) command(point *record.Record, places []record.Place) string {
	if point != nil && point.Imported() {
		return "" // perftest's log has the ports' addresses, and not the names to log in by
	}
	given := &f.manifest
	hosts := partition.Keys(places, judge.HostOf)
	switch len(hosts) {
	case 0:
		if !judge.OverSSH(given) {
			hosts = f.hosts()
		}
	case 1:
		partner, found := f.partner(places[0])
		if !found {
			return f.oneNodeCommand()
		}
		places = append(slices.Clip(places), partner)
		hosts = append(hosts, partner.Host)
	}
	c := &judge.Command{Text: "ridgeline fabric"}
	if hosts == nil {
		c.AllHosts(given)
	} else {
		slices.SortFunc(hosts, human.CompareNatural)
		c.Hosts(given, hostlist.Compress(hosts))
	}
	c.CopyFlags(given, "ssh-config", "agent-binary", "env", "config", "port", "gid-index", "tolerance")
	c.CopyFlags(given, "traffic-class", "service-level", "pkey-index", "perftest-arg")
	c.CopyFlags(given, "topology", "oversubscription", "ceiling")
	if given.Switch("rail-only") {
		c.Text += " --rail-only"
	}
	if places == nil || point == nil {
		c.CopyFlags(given, "pairing", "nic", "exclude-nic")
	} else {
		if len(hosts) <= 8 {
			c.Flag("pairing", "all")
		}
		ports := partition.Keys(places, func(at record.Place) string { return at.Device })
		if point.Impl != "tcp" && point.OnLink() && !slices.Contains(ports, "") {
			c.Flag("nic", strings.Join(ports, ","))
		} else {
			c.CopyFlags(given, "nic", "exclude-nic")
		}
	}
	// run's --interface is the fabric's --nic, and applies only over TCP.
	if given.Flag("nic") == nil && f.testedOverTCP() {
		for _, name := range given.Flag("interface") {
			c.Flag("nic", name)
		}
	}
	if point == nil || !point.OnLink() {
		c.CopyFlags(given, "engine")
		return c.Text
	}
	if point.Impl == "verbs" {
		c.Flag("engine", point.Impl)
	}
	c.Flag("test", point.Case)
	c.Flag("size", point.Params.Text("bytes"))
	if !links.ParseTest(point.Case).IsLatency {
		c.Flag("qps", point.Params.Text("qps"))
	}
	if seconds := point.Params.Text("seconds"); seconds != "" {
		c.Flag("duration", seconds+"s")
	}
	return c.Text
}

func (f *linkAnalysis) testedOverTCP() bool {
	for r := range f.links {
		return r.Impl == "tcp"
	}
	return false
}

// oneNodeCommand stands in for a fabric command, which refuses a single node.
func (f *linkAnalysis) oneNodeCommand() string {
	if f.manifest.Subcommand() == "" {
		return ""
	}
	return judge.RepeatCommand(&f.manifest)
}

// partner returns a port that worked on another host. Failing that it returns another host, if it can one that was reached.
func (f *linkAnalysis) partner(of record.Place) (at record.Place, found bool) {
	for r := range f.links {
		for _, end := range []record.Place{r.At, *r.Peer} {
			if r.Status == record.OK && end.Host != of.Host && (of.Device == "" || end.Device == of.Device) {
				return end, true
			}
		}
	}
	unreachable := map[string]bool{}
	for _, r := range f.nodeRecords(record.Unreachable) {
		unreachable[r.At.Host] = true
	}
	others := slices.DeleteFunc(f.hosts(), func(host string) bool { return host == of.Host })
	if len(others) == 0 {
		return at, false
	}
	i := slices.IndexFunc(others, func(host string) bool { return !unreachable[host] })
	return record.Place{Host: others[max(i, 0)]}, true
}

// hosts are all that the inventory and the records name, in their order.
func (f *linkAnalysis) hosts() (hosts []string) {
	seen := map[string]bool{"": true}
	for _, node := range f.manifest.Inventory {
		seen[node.Host] = true
		hosts = append(hosts, node.Host)
	}
	for i := range f.records {
		for _, at := range []*record.Place{&f.records[i].At, f.records[i].Peer} {
			if at != nil && !seen[at.Host] {
				seen[at.Host] = true
				hosts = append(hosts, at.Host)
			}
		}
	}
	return hosts
}

// withPartner is a command for a fault of one node that preflight finds, or any traffic shows.
func (f *linkAnalysis) withPartner(host string) string {
	return f.command(nil, []record.Place{{Host: host}})
}

// addReproduceFlags makes the command that measures a record's link or port again.
func addReproduceFlags(c *judge.Command, run judge.Run, r record.Record) {
	f := linkAnalysis{records: run.Records, manifest: *cmp.Or(run.Manifest, new(record.Manifest))}
	c.Text = f.command(&r, judge.Blamed(r))
}

// describeCase names a record's link and test in a few words.
func describeCase(r record.Record) string {
	if r.OnLink() {
		return route(&r) + ", " + pointName(&r)
	}
	return judge.DescribeCase(r)
}
