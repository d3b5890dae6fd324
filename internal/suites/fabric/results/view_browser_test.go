package results_test

import (
	"testing"

	"ridgeline/internal/render/rendertest"
)

func TestFabricPageInChromium(t *testing.T) {
	ctx := rendertest.StartBrowser(t)
	pair, small, rack, allPairs := rendertest.SmallFleet(), rendertest.SmallFleet(), rendertest.SmallFleet(), rendertest.LargeFleet()
	pair.Nodes, pair.Rounds, pair.Bidirectional, pair.Prefix = 2, 1, true, rendertest.HostileName
	small.Sizes = []int{2, 16, 128, 1024, 8192, 65536, 1 << 20}
	rack.Nodes, rack.Rails, rack.Rounds = 16, 8, 15
	allPairs.Nodes, allPairs.Rails, allPairs.Rounds = 128, 2, 127
	for name, m := range map[string]rendertest.Fleet{"2": pair, "4": small, "16": rack, "128": allPairs, "1024": rendertest.LargeFleet()} {
		rendertest.InspectPage(t, ctx, "fabric-"+name, m.Input(), 0, m.Port(1, 1).String(), "Node by node", "simulated", "symbol_error +412", "32 GT/s x8")
	}
}
