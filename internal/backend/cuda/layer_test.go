package cuda

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"ridgeline/internal/device"
)

func TestKernelsAndHostAgreeOnAWholeLayer(t *testing.T) {
	for file, want := range map[string]string{
		"layer/rows.cuh":          fmt.Sprintf("sizeof(Rows) == %d)", unsafe.Sizeof(rowsArgument{})),
		"layer/routes.cuh":        fmt.Sprintf("sizeof(Routes) == %d)", unsafe.Sizeof(routesArgument{})),
		"layer/epilogue.cuh":      fmt.Sprintf("sizeof(Epilogue) == %d)", unsafe.Sizeof(epilogueArgument{})),
		"layer/product_tiles.cuh": fmt.Sprintf("sizeof(Product) == %d)", unsafe.Sizeof(productArgument{})),
		"layer_rows.cu":           fmt.Sprintf("sizeof(Tokens) == %d)", unsafe.Sizeof(tokensArgument{})),
		"layer_casts.cu":          fmt.Sprintf("sizeof(TileCast) == %d)", unsafe.Sizeof(tileCastArgument{})),
		"layer_routes.cu":         fmt.Sprintf("kThreads = %d;", routeThreads),
		"layer_products_sm90a.cu": fmt.Sprintf("kMaxFP8Width = %d;\nconstexpr int kMaxSwiGLUBackwardFP8Width = %d;\nconstexpr int kMaxStagedBF16Rows = %d;",
			maxFP8Width, maxSwiGLUBackwardFP8Width, maxStagedBF16Rows),
	} {
		source, err := os.ReadFile("kernels/" + file)
		if !strings.Contains(string(source), want) {
			t.Errorf("%s lacks %q (%v)", file, want, err)
		}
	}
}

func TestLayerTilesAreOnesThatTheKernelsHave(t *testing.T) {
	gpu := properties{capability: 90, sms: 132}
	for _, recipe := range device.MoERecipes {
		for _, tokens := range []int{0, 1, 16, 100, 1000, 4096, 100000} {
			for _, experts := range []int{2, 8, 256} {
				c := device.MoEConfig{
					Ranks: 1, Experts: experts, TopK: 2, Hidden: 2880, Width: 2880, SharedWidth: 32,
					Tokens: tokens, ExpertRows: max(tokens, 1), Recipe: recipe,
				}
				p := must(gpu.planLayer(c))
				for _, width := range []int64{p.routedWidth, p.sharedWidth} {
					tooWide := width > tileColumns || p.format.codes && width > maxFP8Width
					if width < tileWidthStep || width%tileWidthStep != 0 || tooWide || layerStages(width, p.format.codes) < 3 {
						t.Errorf("%+v has tiles of %d rows", c, width)
					}
				}
			}
		}
	}
}

func TestALayerPastTheKernelsIntegersIsRefused(t *testing.T) {
	c := device.MoEConfig{Ranks: 1, Experts: 8, TopK: 8, Hidden: 7168, Width: 32, Tokens: 1 << 24, ExpertRows: 1, Recipe: device.RecipeBF16}
	if _, err := (properties{capability: 90, sms: 132}).planLayer(c); err == nil {
		t.Error("2^24 tokens of 7168 were accepted")
	}
}

func TestLayerMessagesLeaveOutIntraNodeRanks(t *testing.T) {
	p := layerPlan{MoEConfig: device.MoEConfig{Ranks: 4, Experts: 8, RankRows: 18}}
	counts := []uint32{
		1, 1, 1, 1, 1, 1, 1, 1,
		9, 9, 9, 9, 2, 3, 0, 0,
		0, 0, 4, 1, 7, 7, 7, 7,
		0, 0, 6, 7, 7, 7, 7, 7,
	}
	intraNode := []bool{true, true, false, false}
	sent, received, err := p.countMessageRows(counts, 1, intraNode)
	if err != nil || !slices.Equal(sent.counts, []uint32{0, 0, 5, 0}) || !slices.Equal(received.counts, []uint32{0, 0, 5, 13}) {
		t.Errorf("sent %+v, received %+v, %v", sent, received, err)
	}
	p.RankRows--
	if _, _, err := p.countMessageRows(counts, 1, intraNode); err == nil {
		t.Error("18 rows were accepted into room for 17")
	}
}
