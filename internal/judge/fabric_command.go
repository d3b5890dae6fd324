package judge

import (
	"slices"
	"strings"

	"ridgeline/internal/blame"
	"ridgeline/internal/format/hostlist"
	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/result"
)

// witnesses are the suspects and enough others for a small run to reach the same conclusion: three partners,
// so that each can be cleared by another.
func (f *fabric) witnesses(c blame.Conclusion) []result.Place {
	places := slices.Clone(c.At)
	hosts := partition.Keys(places, hostOf)
	wanted := len(hosts) + 3
	blamed := f.Accused()
	invite := func(r *result.Record) {
		for _, end := range []result.Place{r.At, *r.Peer} {
			if len(hosts) < wanted && !blamed[end.Host] && !slices.Contains(hosts, end.Host) {
				hosts, places = append(hosts, end.Host), append(places, end)
			}
		}
	}
	for _, r := range slices.Concat(c.Slow, c.Good) {
		invite(r)
	}
	for r := range f.links {
		if len(hosts) == wanted {
			break
		} else if r.Status == result.OK && r.At.Device == c.At[0].Device {
			invite(r)
		}
	}
	return places
}

// command measures a record's point again between every two of these places, or over the whole fleet if there are none.
func (f *fabric) command(point *result.Record, places []result.Place) string {
	if point != nil && point.Imported() {
		return "" // perftest's log has the ports' addresses, and not the names to log in by
	}
	c := &commandLine{"ridgeline fabric"}
	hosts := partition.Keys(places, hostOf)
	slices.SortFunc(hosts, human.Naturally)
	given := givenFlags(f.manifest.Command)
	if hosts == nil && given["hosts"] == nil && given["cluster"] == nil {
		hosts = f.hosts()
	}
	if hosts == nil {
		c.allHosts(given)
	} else {
		c.hosts(given, hostlist.Compress(hosts))
	}
	c.repeat(given, "ssh-config", "agent-binary", "env", "config", "port", "gid-index", "tolerance")
	if places == nil || point == nil {
		c.repeat(given, "pairing", "nic", "exclude-nic", "interface")
	} else {
		if len(hosts) <= 8 {
			c.flag("pairing", "all")
		}
		if point.Impl == "perftest" {
			c.flag("nic", strings.Join(partition.Keys(places, func(at result.Place) string { return at.Device }), ","))
		} else {
			c.repeat(given, "nic", "interface")
		}
	}
	if point == nil {
		c.repeat(given, "engine")
		return c.text
	}
	c.flag("test", point.Case)
	c.flag("size", point.Params.Text("bytes"))
	if !result.IsLatency(point.Case) {
		c.flag("qps", point.Params.Text("qps"))
	}
	if seconds := point.Params.Text("seconds"); seconds != "" {
		c.flag("duration", seconds+"s")
	}
	return c.text
}

// hosts are all that the records name, in their order.
func (f *fabric) hosts() (hosts []string) {
	seen := map[string]bool{}
	for i := range f.records {
		for _, at := range []*result.Place{&f.records[i].At, f.records[i].Peer} {
			if at != nil && !seen[at.Host] {
				seen[at.Host], hosts = true, append(hosts, at.Host)
			}
		}
	}
	return hosts
}

// withPartner is a command for a fault that needs no figure to show it. A run needs two nodes.
func (f *fabric) withPartner(host string) string {
	for r := range f.links {
		if r.At.Host != host && r.Status == result.OK {
			return f.command(nil, []result.Place{{Host: host}, r.At})
		}
	}
	return f.command(nil, nil)
}
