package rdma

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/inventory/rdma/rdmatest"
)

func mapOf(tree *rdmatest.Tree, include, exclude []string) Mapping {
	return Map(Ports(tree.Root), GPUs(tree.Root), include, exclude)
}

// summarize writes a mapping as words. "0=mlx5_0" is the rail of gpu0 and mlx5_0, "!mlx5_1" is a problem with that device,
// and "~gpu2" is an idle GPU.
func summarize(m Mapping) string {
	var parts []string
	for _, rail := range m.Rails {
		if rail.GPU == nil {
			parts = append(parts, rail.Port.Name)
		} else {
			parts = append(parts, strings.TrimPrefix(rail.GPU.Name, "gpu")+"="+rail.Port.Name)
		}
	}
	for _, problem := range m.Problems {
		parts = append(parts, "!"+problem.Device)
	}
	for _, gpu := range m.Idle {
		parts = append(parts, "~"+gpu.Name)
	}
	return strings.Join(parts, " ")
}

// oneToOne is the summary of eight GPUs that each have the port of their own number, except those listed.
func oneToOne(prefix string, except ...int) string {
	var parts []string
	for i := range 8 {
		if !slices.Contains(except, i) {
			parts = append(parts, fmt.Sprintf("%d=%s%[1]d", i, prefix))
		}
	}
	return strings.Join(parts, " ")
}

// flatVM returns a virtual machine with a root complex for each device. The lists give each device's NUMA node.
func flatVM(t *testing.T, gpus, nics []int) *rdmatest.Tree {
	tree := rdmatest.New(t)
	for i, numa := range gpus {
		tree.NVIDIAGPU(rdmatest.Slot{Path: fmt.Sprintf("pci%04x:00/%04[1]x:00:00.0", 1+i), NUMA: numa})
	}
	for i, numa := range nics {
		slot := rdmatest.Slot{Path: fmt.Sprintf("pci%04x:00/%04[1]x:00:00.0", 0x101+i), NUMA: numa}
		tree.NIC(rdmatest.NIC{Name: fmt.Sprint("n", i), Slot: slot})
	}
	return tree
}

// dualPortNode returns a node whose switches each hold some GPUs and a card with two ports, a<i> and b<i>.
func dualPortNode(t *testing.T, switches, gpusEach int) *rdmatest.Tree {
	tree := rdmatest.New(t)
	for i := range switches {
		for slot := range gpusEach {
			tree.NVIDIAGPU(rdmatest.OnSwitch(i, slot))
		}
		first := rdmatest.OnSwitch(i, 7)
		second := rdmatest.OnSwitch(i, 7)
		second.Path = strings.TrimSuffix(first.Path, "0") + "1"
		tree.NIC(rdmatest.NIC{Name: fmt.Sprint("a", i), Slot: first}).NIC(rdmatest.NIC{Name: fmt.Sprint("b", i), Slot: second})
	}
	return tree
}

// nestedSwitchNode returns a node with two switches, each over two more that hold a GPU and its NIC.
// Each NIC's bus number is next to that of the wrong GPU, so that only the tree gives the right pairs.
func nestedSwitchNode(t *testing.T) *rdmatest.Tree {
	tree := rdmatest.New(t)
	for i := range 4 {
		bus := 0x10 + 0x10*(i/2)
		inner := fmt.Sprintf("pci0000:%02x/0000:%02[1]x:01.0/0000:%02x:00.0/0000:%02x:0%d.0/", bus, bus+1, bus+2, i%2)
		tree.NVIDIAGPU(rdmatest.Slot{Path: fmt.Sprintf("%s0000:%02x:00.0", inner, bus+4+4*(i%2))})
		tree.NIC(rdmatest.NIC{Name: fmt.Sprint("n", i), Slot: rdmatest.Slot{Path: fmt.Sprintf("%s0000:%02x:00.0", inner, bus+7-2*(i%2))}})
	}
	return tree
}

// withBridge adds a card like the one that manages a B200's NVSwitches, with that many InfiniBand functions of 100 Gbit/s.
func withBridge(tree *rdmatest.Tree, functions int) *rdmatest.Tree {
	for i := range functions {
		tree.NIC(rdmatest.NIC{Name: fmt.Sprint("bridge", i), Slot: rdmatest.OnRoot(0xe0, 0, i), RateGbit: 100})
	}
	return tree
}

func TestABondHasTheRateOfItsMembersThatAreUp(t *testing.T) {
	for _, c := range []struct {
		mode, second, want string
		gbit               float64
	}{
		{"802.3ad 4", "up", "mlx5_bond_0", 400},
		{"802.3ad 4", "down", "mlx5_bond_0 !mlx5_bond_0", 200},
		{"active-backup 1", "up", "mlx5_bond_0", 200},
	} {
		tree := rdmatest.New(t).NIC(rdmatest.NIC{Name: "mlx5_bond_0", Slot: rdmatest.OnSwitch(0, 0), Netdev: "bond0", RateGbit: 200}).
			Write(interfaceDir, "bond0/bonding/slaves", "a b", "bond0/bonding/mode", c.mode, "b/operstate", c.second,
				"a/speed", "200000", "b/speed", "200000", "a/carrier_down_count", "1", "b/carrier_down_count", "2")
		m := mapOf(tree, nil, nil)
		port := m.Rails[0].Port
		if summarize(m) != c.want || Ceiling(port, nil) != c.gbit || Counters(tree.Root, port)["carrier_down_count"] != 3 {
			t.Errorf("%+v: %s, %+v", c, summarize(m), port)
		}
	}
}

func TestMap(t *testing.T) {
	halves := []int{0, 0, 0, 0, 1, 1, 1, 1}
	pairs := []int{0, 0, 1, 1}
	storage := rdmatest.NIC{Name: "store", Slot: rdmatest.OnSwitch(0, 2), Netdev: "eth9", Model: "MT41692"}
	slowStorage := storage
	slowStorage.RateGbit = 200
	sameModel := rdmatest.NIC{Name: "store", Slot: rdmatest.OnSwitch(0, 2), RateGbit: 200}
	routedRails := strings.Fields("rail0 rail1 rail2 rail3 rail4 rail5 rail6 rail7")
	function := rdmatest.NIC{Name: "vf", Slot: rdmatest.OnSwitch(0, 2)}
	withFunction := rdmatest.NVIDIA(t).NIC(function).
		Link("sys/class/infiniband/vf/device/physfn", "sys/devices/"+rdmatest.OnSwitch(0, 1).Path)
	for name, c := range map[string]struct {
		tree             *rdmatest.Tree
		include, exclude string
		want             string
	}{
		"AMD":                        {tree: rdmatest.AMD(t), want: oneToOne("bnxt_re")},
		"NVIDIA":                     {tree: rdmatest.NVIDIA(t), want: oneToOne("mlx5_")},
		"own port down":              {tree: rdmatest.NVIDIA(t).Down("mlx5_3"), want: oneToOne("mlx5_", 3) + " !mlx5_3"},
		"own NIC gone":               {tree: rdmatest.NVIDIA(t).Remove("mlx5_3"), want: oneToOne("mlx5_", 3) + " !gpu3"},
		"storage down":               {tree: rdmatest.NVIDIA(t).Down("mlx5_8"), want: oneToOne("mlx5_")},
		"storage on the switch":      {tree: rdmatest.AMD(t).NIC(storage), want: oneToOne("bnxt_re")},
		"storage beside a down port": {tree: rdmatest.AMD(t).NIC(storage).Down("bnxt_re0"), want: oneToOne("bnxt_re", 0) + " !bnxt_re0"},
		"storage where one vanished": {tree: rdmatest.AMD(t).NIC(slowStorage).Remove("bnxt_re0"), want: oneToOne("bnxt_re", 0) + " !gpu0"},
		"storage of the same model":  {tree: rdmatest.NVIDIA(t).NIC(sameModel), want: oneToOne("mlx5_")},
		"same model, own port down":  {tree: rdmatest.NVIDIA(t).NIC(sameModel).Down("mlx5_0"), want: oneToOne("mlx5_", 0) + " !mlx5_0"},
		"routed rails":               {tree: rdmatest.AMD(t).DefaultRoute(routedRails...), want: oneToOne("bnxt_re")},
		"routed rails, one dead": {
			tree: rdmatest.AMD(t).DefaultRoute(routedRails[1:]...).Down("bnxt_re0"), want: oneToOne("bnxt_re", 0) + " !bnxt_re0",
		},
		"routed rails, no GPU": {tree: rdmatest.HostOnly(t, 3).DefaultRoute("rail0", "rail1"), want: "mlx5_0 mlx5_1 mlx5_2"},
		"NVSwitch bridges":     {tree: withBridge(rdmatest.HostOnly(t, 1), 4), want: "mlx5_0"},
		"two ports of 100":     {tree: withBridge(rdmatest.HostOnly(t, 1), 2), want: "bridge0 bridge1 mlx5_0"},
		"a bridge by its VPD": {
			tree: withBridge(rdmatest.HostOnly(t, 1), 2).Write("sys/class/infiniband/bridge1", "device/vpd", "VA\x0bSMDL=SW_MNG"), want: "mlx5_0",
		},
		"flat, the second gone":   {tree: flatVM(t, halves, halves).Remove("n1"), want: oneToOne("n", 1) + " !gpu1"},
		"flat, the fifth gone":    {tree: flatVM(t, halves, halves).Remove("n4"), want: oneToOne("n", 4) + " !gpu4"},
		"virtual function":        {tree: withFunction, want: oneToOne("mlx5_")},
		"nested":                  {tree: nestedSwitchNode(t), want: "0=n0 1=n1 2=n2 3=n3"},
		"nested, one gone":        {tree: nestedSwitchNode(t).Remove("n0"), want: "1=n1 2=n2 3=n3 !gpu0"},
		"nested, half fitted":     {tree: nestedSwitchNode(t).Remove("n0", "n2"), want: "1=n1 3=n3 ~gpu0 ~gpu2"},
		"flat":                    {tree: flatVM(t, pairs, []int{1, 1, 0, 0}), want: "0=n2 1=n3 2=n0 3=n1"},
		"flat, no NUMA":           {tree: flatVM(t, []int{-1, -1}, []int{-1, -1}), want: "0=n0 1=n1"},
		"flat, one down":          {tree: flatVM(t, halves, halves).Down("n1"), want: oneToOne("n", 1) + " !n1"},
		"flat, one gone":          {tree: flatVM(t, halves, halves).Remove("n3"), want: oneToOne("n", 3) + " !gpu3"},
		"NUMA node without a NIC": {tree: flatVM(t, []int{0, 1, 2}, []int{0, 1, 3}), want: "0=n0 1=n1 !gpu2"},
		"one NIC for all":         {tree: flatVM(t, pairs, []int{1}), want: "2=n0 ~gpu0 ~gpu1 ~gpu3"},
		"across sockets":          {tree: flatVM(t, []int{0}, []int{1}), want: "0=n0"},
		"no port":                 {tree: flatVM(t, []int{0}, nil), want: "!gpu0"},
		"two planes":              {tree: dualPortNode(t, 2, 1), want: "0=a0 0=b0 1=a1 1=b1"},
		"a plane's port down":     {tree: dualPortNode(t, 2, 1).Down("b1"), want: "0=a0 0=b0 1=a1 !b1"},
		"second ports uncabled":   {tree: dualPortNode(t, 2, 2).Down("b0", "b1"), want: "0=a0 2=a1 ~gpu1 ~gpu3"},
		"a card for two GPUs":     {tree: dualPortNode(t, 2, 2), want: "0=a0 1=b0 2=a1 3=b1"},
		"no GPU":                  {tree: rdmatest.HostOnly(t, 4).Down("mlx5_1").DefaultRoute("rail2"), want: "mlx5_0 mlx5_3"},
		"front end alone":         {tree: rdmatest.HostOnly(t, 1).DefaultRoute("rail0"), want: "mlx5_0"},
		"front end, fabric down":  {tree: rdmatest.HostOnly(t, 2).DefaultRoute("rail0").Down("mlx5_1"), want: "!mlx5_1"},
		"front end and its twin": {tree: flatVM(t, []int{0}, nil).NIC(rdmatest.NIC{Name: "a", Slot: rdmatest.OnRoot(0xa0, 0, 0), Netdev: "eth0"}).
			NIC(rdmatest.NIC{Name: "b", Slot: rdmatest.OnRoot(0xa0, 0, 1), Netdev: "eth1"}).Down("b").DefaultRoute("eth0"), want: "0=a"},
		"no interface": {tree: rdmatest.HostOnly(t, 2).Write(rdmatest.PortDir("mlx5_0"), "gid_attrs/ndevs/0", "elsewhere"),
			want: "mlx5_1"},
		"include keeps the GPU": {tree: flatVM(t, pairs, pairs), include: "n1", want: "1=n1 ~gpu0 ~gpu2 ~gpu3"},
		"include the left out":  {tree: flatVM(t, []int{0, 0}, []int{0, 1}), include: "n0 n1:1", want: "0=n0 1=n1"},
		"include a front end":   {tree: rdmatest.HostOnly(t, 2).DefaultRoute("rail0"), include: "rail0", want: "mlx5_0"},
		"include absent, down": {tree: rdmatest.HostOnly(t, 2).Down("mlx5_1"), include: "mlx5_0 mlx5_1 rail1 mlx5_7",
			want: "mlx5_0 !mlx5_7 !mlx5_1"},
		"exclude a dead port": {tree: rdmatest.AMD(t).Down("bnxt_re2"), exclude: "rail2", want: oneToOne("bnxt_re", 2) + " ~gpu2"},
		"exclude hides no other": {tree: rdmatest.AMD(t).Down("bnxt_re2"), exclude: "rail5",
			want: oneToOne("bnxt_re", 2, 5) + " !bnxt_re2 ~gpu5"},
		"exclude keeps the GPUs": {tree: flatVM(t, pairs, pairs), exclude: "n0", want: "1=n1 2=n2 3=n3 ~gpu0"},
		"exclude a spare":        {tree: flatVM(t, []int{0, 0}, []int{0, 0, 0}), exclude: "n0", want: "0=n1 1=n2"},
	} {
		m := mapOf(c.tree, strings.Fields(c.include), strings.Fields(c.exclude))
		if got := summarize(m); got != c.want || len(m.Rails)+len(m.LeftOut) != len(Ports(c.tree.Root)) {
			t.Errorf("%s:\n got %s\nwant %s\n%+v", name, got, c.want, m.Problems)
		}
	}
}

func TestMapGivesReasons(t *testing.T) {
	m := mapOf(rdmatest.NVIDIA(t).Remove("mlx5_1").Write(rdmatest.PortDir("mlx5_3"), "state", "2: INIT"), nil, nil)
	var texts []string
	for _, left := range m.LeftOut {
		texts = append(texts, left.Port.Name+": "+left.Why)
	}
	for _, problem := range m.Problems {
		texts = append(texts, problem.Text, problem.Remedy)
	}
	for _, want := range []string{
		"mlx5_3: it is INIT", "mlx5_8: it is the nearest port of no GPU", "mlx5_10: it is a front-end port",
		"mlx5_3, the port of gpu3, is INIT", "subnet manager", "gpu1 (0000:23:00.0) has no NIC on its PCIe switch", "--nic",
	} {
		if text := strings.Join(texts, "\n"); !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}
