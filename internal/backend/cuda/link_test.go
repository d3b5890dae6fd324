package cuda

import (
	"math"
	"testing"

	"ridgeline/internal/node/rdma/rdmatest"
)

func TestPCIeLinks(t *testing.T) {
	const port, card = "pci0000:15/0000:15:01.0", "pci0000:15/0000:15:01.0/0000:16:00.0"
	x8, slowSlot := []string{"current_link_width", "8"}, []string{"max_link_speed", "16.0 GT/s PCIe", "current_link_speed", "16.0 GT/s PCIe"}
	for name, c := range map[string]struct {
		port, card     []string
		managed        pcie
		bestGeneration int
		now, best      string
	}{
		"healthy":                {now: "PCIe 5.0 x16", best: "PCIe 5.0 x16"},
		"half its lanes":         {port: x8, card: x8, now: "PCIe 5.0 x8", best: "PCIe 5.0 x16"},
		"a slot of eight lanes":  {port: append(x8, "max_link_width", "8"), card: x8, now: "PCIe 5.0 x8", best: "PCIe 5.0 x8"},
		"an older slot":          {port: slowSlot, card: slowSlot[2:], now: "PCIe 4.0 x16", best: "PCIe 4.0 x16"},
		"NVML knows better":      {managed: pcie{4, 16}, bestGeneration: 4, now: "PCIe 4.0 x16", best: "PCIe 4.0 x16"},
		"a made-up port":         {port: []string{"current_link_width", "1"}},
		"that, but NVML answers": {port: []string{"current_link_width", "1"}, managed: pcie{4, 8}, bestGeneration: 5, now: "PCIe 4.0 x8"},
		"an unknown speed":       {card: []string{"current_link_speed", "Unknown", "max_link_speed", "Unknown"}},
	} {
		tree := rdmatest.New(t).Device(rdmatest.Slot{Path: port}, "0x8086", "0x060400").NVIDIAGPU(rdmatest.Slot{Path: card})
		tree.Write("sys/devices/"+port, c.port...).Write("sys/devices/"+card, c.card...)
		if now, best := pcieLinks(tree.Root, "0000:16:00.0", c.managed, c.bestGeneration); now.Name != c.now || best.Name != c.best {
			t.Errorf("%s: got %v and %v", name, now, best)
		}
	}
	if now, best := pcieLinks(t.TempDir(), "0000:16:00.0", pcie{4, 16}, 0); math.Abs(now.GBytes-31.5) > 0.01 || best.Name != "" {
		t.Errorf("without sysfs, got %v and %v", now, best)
	}
}
