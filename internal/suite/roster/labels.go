package roster

import (
	"slices"
	"strconv"

	"ridgeline/internal/op"
	"ridgeline/internal/result"
)

// Labels say how some ranks' figures differ from those of GPUs on a real fabric.
func (l *Roster) Labels(ranks []*Rank, wiring op.Wiring) (labels []string) {
	overTCP := wiring.Network == "Socket" && (l.SharesGPUs || Distinct(ranks, ByHost) > 1)
	if l.Kind == op.CPU {
		overTCP = l.Transport(ranks) != SharedMemory
	}
	for _, label := range []struct {
		name    string
		applies bool
	}{
		{result.LabelOneRank, len(ranks) == 1},
		{result.LabelSharedGPU, l.SharesGPUs},
		{result.LabelIsolatedGPUs, l.Isolated},
		{result.LabelHostMemory, l.Kind == op.CPU},
		{result.LabelTCP, len(ranks) > 1 && overTCP},
		{result.LabelOversubscribed, slices.ContainsFunc(ranks, func(r *Rank) bool { return r.Process.Crowded })},
	} {
		if label.applies {
			labels = append(labels, label.name)
		}
	}
	return labels
}

// DescribeWiring adds to a record's details what NCCL chose for some ranks, and what it could have.
func DescribeWiring(details map[string]string, ranks []*Rank, wiring op.Wiring) {
	if wiring.Path != "" {
		details[result.DetailLibrary] = wiring.Path
	}
	if wiring.Network != "" {
		withPorts := slices.DeleteFunc(slices.Clone(ranks), func(r *Rank) bool { return r.Process.Site.RDMAPorts == 0 })
		details[result.DetailNetwork], details[result.DetailRDMAHosts] = wiring.Network, strconv.Itoa(Distinct(withPorts, ByHost))
	}
}
