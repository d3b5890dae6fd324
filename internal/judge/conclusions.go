package judge

import (
	"ridgeline/internal/blame"
	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/result"
)

// join keeps the first conclusion's like, and the figures of those that share it.
func join(group []blame.Conclusion) blame.Conclusion {
	whole := group[0]
	whole.At, whole.Slow, whole.Good = nil, nil, nil
	for _, c := range group {
		whole.At, whole.Firm = append(whole.At, c.At...), whole.Firm || c.Firm
		whole.OnlySending, whole.OnlyReceiving = whole.OnlySending && c.OnlySending, whole.OnlyReceiving && c.OnlyReceiving
		whole.FineFromHost = whole.FineFromHost && c.FineFromHost
		if c.Like == whole.Like {
			whole.Slow, whole.Good = append(whole.Slow, c.Slow...), append(whole.Good, c.Good...)
		}
	}
	whole.At, whole.Slow, whole.Good = partition.Unique(whole.At), partition.Unique(whole.Slow), partition.Unique(whole.Good)
	return whole
}

// connected groups conclusions that share a host, directly or through others.
func connected(conclusions []blame.Conclusion) [][]blame.Conclusion {
	parent := map[string]string{}
	root := func(host string) string {
		for up, has := parent[host]; has; up, has = parent[host] {
			host = up
		}
		return host
	}
	for _, c := range conclusions {
		for _, at := range c.At[1:] {
			if a, b := root(c.At[0].Host), root(at.Host); a != b {
				parent[b] = a
			}
		}
	}
	return partition.By(conclusions, func(c blame.Conclusion) string { return root(c.At[0].Host) })
}

func unordered(a, b string) [2]string { return [2]string{min(a, b), max(a, b)} }

// endHosts are those of a path, whichever way it goes.
func endHosts(c blame.Conclusion) [2]string { return unordered(c.At[0].Host, c.At[1].Host) }

func rawOutput(records []*result.Record, log func(*result.Record) string) string {
	return "raw output: " + human.FirstFew(partition.Keys(records, log), 3)
}
