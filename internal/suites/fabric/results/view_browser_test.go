//go:build long

package results_test

import (
	"testing"

	"ridgeline/internal/render/rendertest"
)

func TestFabricPageInChromium(t *testing.T) {
	ctx := rendertest.StartBrowser(t)
	pair := rendertest.SmallFleet()
	pair.Nodes = 2
	pair.Rounds = 1
	pair.Bidirectional = true
	pair.Prefix = rendertest.HostileName
	small := rendertest.SmallFleet()
	small.Sizes = []int{2, 16, 128, 1024, 8192, 65536, 1 << 20}
	rack := rendertest.SmallFleet()
	rack.Nodes = 16
	rack.Rails = 8
	rack.Rounds = 15
	allPairs := rendertest.LargeFleet()
	allPairs.Nodes = 128
	allPairs.Rails = 2
	allPairs.Rounds = 127
	fleets := map[string]rendertest.Fleet{"2": pair, "4": small, "16": rack, "128": allPairs, "1024": rendertest.LargeFleet()}
	for name, m := range fleets {
		rendertest.InspectPage(t, ctx, "fabric-"+name, m.Input(), 0,
			m.Port(1, 1).String(), "Node by node", "simulated", "symbol_error +412", "32 GT/s x8")
	}
}
