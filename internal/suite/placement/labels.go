package placement

import (
	"slices"
	"strconv"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
)

// Labels say how some ranks' figures differ from those of GPUs on a real fabric.
func (l *Layout) Labels(ranks []*Rank, wiring device.TransportInfo) (labels []string) {
	overTCP := wiring.Network == "Socket" && (l.SharesGPUs || Distinct(ranks, ByHost) > 1)
	if l.Kind == device.CPU {
		overTCP = l.Transport(ranks) != SharedMemory
	}
	for _, label := range []struct {
		name    string
		applies bool
	}{
		{record.LabelOneRank, len(ranks) == 1},
		{record.LabelSharedGPU, l.SharesGPUs},
		{record.LabelIsolatedGPUs, l.Isolated},
		{record.LabelHostMemory, l.Kind == device.CPU},
		{record.LabelTCP, len(ranks) > 1 && overTCP},
		{record.LabelOversubscribed, slices.ContainsFunc(ranks, func(r *Rank) bool { return r.Process.Crowded })},
	} {
		if label.applies {
			labels = append(labels, label.name)
		}
	}
	return labels
}

// DescribeTransport adds to a record's details what NCCL chose for some ranks, and what it could have.
func DescribeTransport(details map[string]string, ranks []*Rank, wiring device.TransportInfo) {
	if wiring.Path != "" {
		details[record.DetailLibrary] = wiring.Path
	}
	if wiring.Network != "" {
		withPorts := slices.DeleteFunc(slices.Clone(ranks), func(r *Rank) bool { return r.Process.Site.RDMAPorts == 0 })
		details[record.DetailNetwork], details[record.DetailRDMAHosts] = wiring.Network, strconv.Itoa(Distinct(withPorts, ByHost))
	}
}
