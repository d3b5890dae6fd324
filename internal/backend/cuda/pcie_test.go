package cuda

import (
	"cmp"
	"compress/gzip"
	"io"
	"math"
	"os"
	"regexp"
	"strings"
	"testing"

	"ridgeline/internal/inventory/rdma/rdmatest"
)

func TestPCIeLinks(t *testing.T) {
	const port = "pci0000:15/0000:15:01.0"
	const gpu = port + "/0000:16:00.0"
	x1 := []string{"current_link_width", "1"}
	x8 := []string{"current_link_width", "8"}
	slowSlot := []string{"max_link_speed", "16.0 GT/s PCIe", "current_link_speed", "16.0 GT/s PCIe"}
	for name, c := range map[string]struct {
		port, gpu      []string
		nvmlLink       pcieLink
		bestGeneration int
		now, best      string
	}{
		"healthy":                {now: "PCIe 5.0 x16", best: "PCIe 5.0 x16"},
		"half its lanes":         {port: x8, gpu: x8, now: "PCIe 5.0 x8", best: "PCIe 5.0 x16"},
		"a slot of eight lanes":  {port: append(x8, "max_link_width", "8"), gpu: x8, now: "PCIe 5.0 x8", best: "PCIe 5.0 x8"},
		"an older slot":          {port: slowSlot, gpu: slowSlot[2:], now: "PCIe 4.0 x16", best: "PCIe 4.0 x16"},
		"NVML knows better":      {nvmlLink: pcieLink{4, 16}, bestGeneration: 4, now: "PCIe 4.0 x16", best: "PCIe 4.0 x16"},
		"a made-up port":         {port: x1},
		"that, but NVML answers": {port: x1, nvmlLink: pcieLink{4, 8}, bestGeneration: 5, now: "PCIe 4.0 x8"},
		"an unknown speed":       {gpu: []string{"current_link_speed", "Unknown", "max_link_speed", "Unknown"}},
	} {
		tree := rdmatest.New(t).Device(rdmatest.Slot{Path: port}, "0x8086", "0x060400").NVIDIAGPU(rdmatest.Slot{Path: gpu})
		tree.Write("sys/devices/"+port, c.port...).Write("sys/devices/"+gpu, c.gpu...)
		path := pciePath(tree.Root, "0000:16:00.0", c.nvmlLink, pcieLink{c.bestGeneration, 16})
		wantNarrowestIsNow := c.best != "" || c.now == ""
		if path.Current.Name != c.now || path.Max.Name != c.best || (path.Narrowest == path.Current) != wantNarrowestIsNow {
			t.Errorf("%s: got %+v", name, path)
		}
	}
	path := pciePath(t.TempDir(), "0000:16:00.0", pcieLink{4, 16}, pcieLink{})
	if math.Abs(path.Current.GBytes-31.5) > 0.01 || path.Max.Name != "" {
		t.Errorf("without sysfs, got %+v", path)
	}
}

func TestNarrowAndDegradedUplinksAreFound(t *testing.T) {
	// Two switches lie between the root port and the gpu.
	addresses := []string{"0000:15:01.0", "0000:16:00.0", "0000:17:00.0", "0000:18:00.0", "0000:19:00.0", "0000:1a:00.0"}
	trained := []string{"current_link_width", "8", "current_link_speed", "16.0 GT/s PCIe"}
	built := append([]string{"max_link_width", "8", "max_link_speed", "16.0 GT/s PCIe"}, trained...)
	for name, c := range map[string]struct {
		files               map[int][]string
		flags               string
		narrowest, degraded string
	}{
		"all alike":                  {narrowest: "PCIe 5.0 x16"},
		"a narrow root port":         {files: map[int][]string{0: built, 1: trained}, narrowest: "PCIe 4.0 x8"},
		"a narrow inner switch":      {files: map[int][]string{2: trained, 3: built}, narrowest: "PCIe 4.0 x8"},
		"an uplink that lost lanes":  {files: map[int][]string{2: trained, 3: trained}, narrowest: "PCIe 4.0 x8", degraded: "0000:18:00.0"},
		"ends that disagree":         {files: map[int][]string{0: trained}},
		"a guest":                    {files: map[int][]string{2: trained, 3: trained}, flags: "flags\t\t: fpu hypervisor avx2"},
		"a guest without cpuid":      {files: map[int][]string{0: {"vendor", "0x1b36"}}},
		"bare metal from that maker": {files: map[int][]string{0: {"vendor", "0x1d0f"}}, flags: "flags\t\t: fpu", narrowest: "PCIe 5.0 x16"},
	} {
		tree := rdmatest.New(t).Write("proc", "cpuinfo", c.flags)
		dir := "pci0000:15"
		for i, address := range addresses {
			dir += "/" + address
			tree.Device(rdmatest.Slot{Path: dir}, "0x1000", "0x060400").Write("sys/devices/"+dir, c.files[i]...)
		}
		path := pciePath(tree.Root, addresses[5], pcieLink{5, 16}, pcieLink{5, 16})
		named := (path.DegradedUplink == "") == (c.degraded == "") && strings.Contains(path.DegradedUplink, c.degraded)
		if path.Narrowest.Name != c.narrowest || !named {
			t.Errorf("%s: got %+v", name, path)
		}
	}
}

// This server has 8 H100 behind switches, and all its links are healthy.
func TestPathsOfARealServer(t *testing.T) {
	file, err := os.Open("../../../../shared/data/topology/gpud_lspci-vvv.txt.gz")
	if err != nil {
		t.Skip(err)
	}
	defer file.Close()
	tree := rdmatest.New(t)
	bridgeTo := map[string]string{}
	var gpus []string
	lspci := must(io.ReadAll(must(gzip.NewReader(file))))
	for block := range strings.SplitSeq(strings.TrimSpace(string(lspci)), "\n\n") {
		address := "0000:" + block[:7]
		dir := cmp.Or(bridgeTo[block[:2]], "pci0000:"+block[:2]) + "/" + address
		if bus := regexp.MustCompile(`secondary=(\w+)`).FindStringSubmatch(block); bus != nil {
			bridgeTo[bus[1]] = dir
		} else if strings.Contains(block, "3D controller") {
			gpus = append(gpus, address)
		} else {
			continue
		}
		tree.Device(rdmatest.Slot{Path: dir}, "", "")
		for register, prefix := range map[string]string{"LnkCap": "max", "LnkSta": "current"} {
			if link := regexp.MustCompile(register + `:.*Speed ([\d.]+)GT/s.*Width x(\d+)`).FindStringSubmatch(block); link != nil {
				tree.Write("sys/devices/"+dir, prefix+"_link_speed", link[1]+" GT/s PCIe", prefix+"_link_width", link[2])
			}
		}
	}
	for _, address := range gpus {
		path := pciePath(tree.Root, address, pcieLink{}, pcieLink{})
		if path.Narrowest.Name != "PCIe 5.0 x16" || path.DegradedUplink != "" {
			t.Errorf("%s: got %+v", address, path)
		}
	}
	if len(gpus) != 8 {
		t.Errorf("found %v", gpus)
	}
}
