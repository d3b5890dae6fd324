package collective

import (
	"context"

	"ridgeline/internal/format/nccllog"
	"ridgeline/internal/partition"
	"ridgeline/internal/suite/placement"
)

// transportLogs returns the lines of NCCL's log about each host's transports, keyed by the ID of the host's first rank.
// NCCL connects two ranks when they first exchange data, so it is read after the last call.
func (j *job) transportLogs(ctx context.Context) (map[int][]string, error) {
	ofProcesses, err := transportLog.CallAll(ctx, j.Workers, "reading NCCL's log", func(int) struct{} { return struct{}{} })
	if err != nil {
		j.Broken = true
		return nil, err
	}
	ofHosts := map[string][]string{}
	for i, p := range j.Processes {
		ofHosts[p.Site.Host] = append(ofHosts[p.Site.Host], ofProcesses[i]...)
	}
	logs := map[int][]string{}
	for _, first := range partition.Firsts(j.Ranks, placement.ByHost) {
		logs[first.ID] = nccllog.Summarize(ofHosts[first.Process.Site.Host]).Messages()
	}
	return logs, nil
}
