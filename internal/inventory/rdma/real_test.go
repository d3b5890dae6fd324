package rdma

import (
	"compress/gzip"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ridgeline/internal/inventory/rdma/rdmatest"
)

func sharedFile(t *testing.T, name string) string {
	path := filepath.Join("../../../../shared/data", name)
	if _, err := os.Stat(path); err != nil {
		t.Skip(err)
	}
	return path
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestH100Sysfs(t *testing.T) {
	archive := sharedFile(t, "topology/sys-class-infiniband-h100.tar.gz")
	root := t.TempDir()
	dir := filepath.Join(root, deviceDir)
	must(0, os.MkdirAll(dir, 0o755))
	must(exec.Command("tar", "-xzf", archive, "-C", dir, "--strip-components=1").Output())
	ports := Ports(root)
	if got := summarize(Map(ports, nil, nil, nil)); got != "mlx5_0 mlx5_1 mlx5_4 mlx5_5 mlx5_6 mlx5_7 mlx5_8 mlx5_9" || len(ports) != 9 {
		t.Fatalf("rails %s, of %d ports", got, len(ports))
	}
	if p := ports[0]; p.Model != "MT4129" || p.Firmware != "28.41.1000" || p.PCI != nil || Ceiling(p, ports) != 400 {
		t.Errorf("%+v", p)
	}
	counters := Counters(root, ports[0])
	if counters["port_rcv_errors"] != 14 || counters["port_xmit_wait"] != 2489603687 || len(counters) != 34 {
		t.Errorf("%d counters: %v", len(counters), counters)
	}
}

func TestSoftRoCESysfs(t *testing.T) {
	tree := rdmatest.New(t).Write(interfaceDir, "rail0/mtu", "4200", "rail1/mtu", "4200")
	for line := range strings.Lines(string(must(os.ReadFile(sharedFile(t, "perftest-rxe/25.01/inventory/sysfs.stdout"))))) {
		path, text, _ := strings.Cut(strings.TrimSpace(line), ":")
		tree.Write("", path, text)
	}
	ports := Ports(tree.Root)
	p := ports[1]
	gid, err := p.ChooseGID(AutoGID, "")
	if !p.Software || !p.Active() || p.Netdev != "rail1" || p.MTU != 4200 || Ceiling(p, ports) != 0 || len(p.GIDs) != 2 ||
		gid.String() != "1 (RoCE v2, 10.77.1.1)" {
		t.Errorf("%+v: %v, %v", p, gid, err)
	}
	if names := slices.Sorted(maps.Keys(Counters(tree.Root, p))); len(names) != 10 || slices.Contains(names, "sent_pkts") {
		t.Error(names)
	}
}

// Azure publishes which NIC belongs to each GPU. The guest sees only NUMA nodes.
func TestMapMatchesAzureTopologyFiles(t *testing.T) {
	for _, name := range []string{"azure_ndv4-topo.xml", "azure_ndv5-topo.xml"} {
		var system struct {
			CPUs []struct {
				NUMA    int `xml:"numaid,attr"`
				Devices []struct {
					Address string `xml:"busid,attr"`
				} `xml:"pci>pci"`
			} `xml:"cpu"`
		}
		must(0, xml.Unmarshal(must(os.ReadFile(sharedFile(t, "topology/"+name))), &system))
		tree := rdmatest.New(t)
		want := map[string]string{}
		for _, cpu := range system.CPUs {
			slot := func(address string) rdmatest.Slot {
				return rdmatest.Slot{Path: "LNXSYSTM:00/VMBUS:01/pci" + address[:7] + "/" + address, NUMA: cpu.NUMA}
			}
			for pair := range slices.Chunk(cpu.Devices, 2) {
				tree.NVIDIAGPU(slot(pair[0].Address)).NIC(rdmatest.NIC{Name: fmt.Sprint("mlx5_", len(want)), Slot: slot(pair[1].Address)})
				want[pair[0].Address] = pair[1].Address
			}
		}
		m := mapOf(tree, nil, nil)
		got := map[string]string{}
		for _, rail := range m.Rails {
			got[rail.GPU.PCI.Address] = rail.Port.PCI.Address
		}
		if len(got) != 8 || !maps.Equal(got, want) || len(m.Problems) > 0 {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

// fromLspci rebuilds a real server with 8 H100. Its ports are named after their addresses.
func fromLspci(t *testing.T) *rdmatest.Tree {
	file := must(os.Open(sharedFile(t, "topology/gpud_lspci-vvv.txt.gz")))
	defer file.Close()
	tree := rdmatest.New(t)
	bridgeTo := map[string]string{}
	for block := range strings.SplitSeq(strings.TrimSpace(string(must(io.ReadAll(must(gzip.NewReader(file)))))), "\n\n") {
		find := func(pattern string) string {
			match := regexp.MustCompile(pattern).FindStringSubmatch(block)
			if match == nil {
				return ""
			}
			return match[1]
		}
		address := block[:7]
		title := find(`^(.*)`)
		parent, bridged := bridgeTo[address[:2]]
		if !bridged {
			parent = "pci0000:" + address[:2]
		}
		slot := rdmatest.Slot{Path: parent + "/0000:" + address}
		slot.NUMA, _ = strconv.Atoi(find(`NUMA node: (\d+)`))
		slot.SpeedGT = leadingNumber(find(`LnkCap:.*Speed (\S+)`))
		switch {
		case strings.Contains(title, "PCI bridge"):
			bridgeTo[find(`secondary=(\w+)`)] = slot.Path
		case strings.Contains(title, "3D controller"):
			tree.NVIDIAGPU(slot)
		case strings.Contains(title, "Bridge: NVIDIA"):
			tree.Device(slot, "0x10de", "0x068000")
		case strings.Contains(title, "Mellanox"):
			name := address[:2] + address[6:]
			tree.NIC(rdmatest.NIC{Name: name, Slot: slot, Netdev: "eth" + name, Model: find(`(MT\d+)`)})
		}
	}
	return tree
}

// Two of this server's switches also hold a slower card, which must never replace a compute NIC that is down or gone.
func TestH100Lspci(t *testing.T) {
	const others = "1=3c0 2=4d0 3=5e0 4=9c0 5=bc0 6=cc0 7=dc0"
	tree := fromLspci(t)
	check := func(want string) {
		t.Helper()
		if got := summarize(mapOf(tree, nil, nil)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	check("0=1a0 " + others)
	tree.Down("1a0")
	check(others + " !1a0")
	tree.Remove("1a0")
	check(others + " !gpu0")
}
