//go:build long

package results_test

import (
	"testing"

	"ridgeline/internal/render/rendertest"
)

func TestDistanceAndMoEPageInChromium(t *testing.T) {
	in := rendertest.DistanceInput(rendertest.HostileName, 2, 2)
	in.Runs[0].Records = append(in.Runs[0].Records, rendertest.MoEInput(rendertest.HostileName).Runs[0].Records...)
	rendertest.InspectPage(t, rendertest.StartBrowser(t), "distance", in, 1,
		"Latency of (256, 8, 7168), EP 8, DP 8 [shared-gpu]", "1 configuration gave a wrong result.",
		"rank 2 on "+rendertest.HostileName+" was lost", "NVSHMEM: n/a: its library is not installed", "Dense, ours",
		"mapped memory wins below 144 KiB", "L3 differ by more than 2×", rendertest.HostileName+"2 cpu", "Node to node, RDMA", "simulated")
}
