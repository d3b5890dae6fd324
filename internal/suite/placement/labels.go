package placement

import (
	"slices"
	"strconv"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
)

// Labels returns the labels that set these ranks' results apart from those of GPUs on a real fabric.
func (l *Layout) Labels(ranks []*Rank, info device.TransportInfo) (labels []string) {
	overTCP := info.Network == "Socket" && (l.SharesGPUs || Distinct(ranks, ByHost) > 1)
	if l.Class == device.ClassCPU {
		overTCP = l.Transport(ranks) != SharedMemory
	}
	if len(ranks) == 1 {
		labels = append(labels, record.LabelOneRank)
	}
	if l.SharesGPUs {
		labels = append(labels, record.LabelSharedGPU)
	}
	if l.Isolated {
		labels = append(labels, record.LabelIsolatedGPUs)
	}
	if l.Class == device.ClassCPU {
		labels = append(labels, record.LabelHostMemory)
	}
	if len(ranks) > 1 && overTCP {
		labels = append(labels, record.LabelTCP)
	}
	if slices.ContainsFunc(ranks, func(r *Rank) bool { return r.Process.Oversubscribed }) {
		labels = append(labels, record.LabelOversubscribed)
	}
	return labels
}

// DescribeTransport adds to a record's details which NCCL ran, the network that it chose, and how many of the ranks' hosts have
// an RDMA port that it could have used.
func DescribeTransport(details map[string]string, ranks []*Rank, info device.TransportInfo) {
	if info.Path != "" {
		details[record.DetailLibrary] = info.Path
	}
	if info.Network != "" {
		withPorts := slices.DeleteFunc(slices.Clone(ranks), func(r *Rank) bool { return r.Process.Site.RDMAPorts == 0 })
		details[record.DetailNetwork] = info.Network
		details[record.DetailRDMAHosts] = strconv.Itoa(Distinct(withPorts, ByHost))
	}
}
