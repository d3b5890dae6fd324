package health

import (
	"compress/gzip"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"ridgeline/internal/inventory/rdma/rdmatest"
	"ridgeline/internal/suites/health/results"
)

func sharedFile(t *testing.T, name string) string {
	path := filepath.Join("../../../../shared/data/topology", name)
	if _, err := os.Stat(path); err != nil {
		t.Skip(err)
	}
	return path
}

// On one of this node's ports, the 8-bit link_downed counter has saturated.
func TestThePortsOfARealH100Node(t *testing.T) {
	archive := sharedFile(t, "sys-class-infiniband-h100.tar.gz")
	m := newMachine(t, rdmatest.New(t))
	dir := filepath.Join(m.Root, "sys/class/infiniband")
	os.MkdirAll(dir, 0o755)
	if output, err := exec.Command("tar", "-xzf", archive, "-C", dir, "--strip-components=1").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	const flaps = "warn n1 mlx5_1: 255 link flaps"
	m.check([]scenario{
		{"as captured", unchanged, flaps},
		{"down", func(m *machine) { setPorts(m, "1: DOWN", "2: Polling", "7") }, "fail n1 mlx5_7: port DOWN;" + flaps},
		{"slow", func(m *machine) { m.edit(rdmatest.PortDir("mlx5_7"), "rate", "100 Gb/sec (1X NDR)") }, "fail n1 mlx5_7: 100;" + flaps},
	})
}

// fromLspci rebuilds a real server of 8 H100, with every bridge and link as lspci showed it. Its ports are named after their addresses.
func fromLspci(t *testing.T) *machine {
	file, _ := os.Open(sharedFile(t, "gpud_lspci-vvv.txt.gz"))
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	text, _ := io.ReadAll(unzipped)
	m := newMachine(t, rdmatest.New(t))
	m.useGPUs(0, "")
	bridgeTo := map[string]string{}
	for block := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n\n") {
		find := func(pattern string) string {
			if match := regexp.MustCompile(pattern).FindStringSubmatch(block); match != nil {
				return match[1]
			}
			return ""
		}
		address := "0000:" + block[:7]
		title, _, _ := strings.Cut(block, "\n")
		parent, bridged := bridgeTo[block[:2]]
		if !bridged {
			parent = "pci0000:" + block[:2]
		}
		slot := rdmatest.Slot{Path: parent + "/" + address}
		switch {
		case strings.Contains(title, "PCI bridge"):
			bridgeTo[find(`secondary=(\w+)`)] = slot.Path
			m.Device(slot, "0x1000", "0x060400")
		case strings.Contains(title, "3D controller"):
			m.NVIDIAGPU(slot)
			gpu := h100(len(m.nvidia.GPUs))
			gpu.Address = address
			m.nvidia.GPUs = append(m.nvidia.GPUs, gpu)
		case strings.Contains(title, "Bridge: NVIDIA"):
			m.Device(slot, "0x10de", "0x068000")
		case strings.Contains(title, "Mellanox"):
			name := block[:2] + block[6:7]
			m.NIC(rdmatest.NIC{Name: name, Slot: slot, Netdev: "eth" + name, Model: find(`(MT\d+)`)})
		default:
			continue
		}
		m.Write(pci(address), "max_link_speed", find(`LnkCap:.*Speed (\S+)`), "max_link_width", find(`LnkCap:.*Width x(\d+)`),
			"current_link_speed", find(`LnkSta:.*Speed (\S+)`), "current_link_width", find(`LnkSta:.*Width x(\d+)`))
	}
	return m
}

// lspci calls many of this server's links downgraded, and none of them is a fault.
func TestThePCIeTreeOfARealH100Node(t *testing.T) {
	m := fromLspci(t)
	s := m.snapshot()
	names, _ := selectGPUs(s, nil, nil)
	if reading := s.reading("n1", &names); len(reading.GPUs) != 8 || len(reading.Links) < 20 || reading.NVSwitches != 4 {
		t.Fatalf("%d GPUs, %d links and %d NVSwitches", len(reading.GPUs), len(reading.Links), reading.NVSwitches)
	}
	newRun().read(m, "n1", results.Start).want(t, "")
	m.check([]scenario{
		{
			"a narrow GPU",
			func(m *machine) { m.train(m.nvidia.GPUs[4].Address, "current_link_width", "8") },
			"fail n1 gpu4: PCIe link at x8, capable of x16",
		},
		{
			"a slow NIC",
			func(m *machine) { m.train("0000:1a:00.0", "current_link_speed", "16GT/s") },
			"fail n1 1a0: PCIe link at 16 GT/s, capable of 32",
		},
	})
}
