package fabric

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"ridgeline/internal/format/cvs"
	"ridgeline/internal/format/perftest"
	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/rdma"
	"ridgeline/internal/inventory/rdma/rdmatest"
	"ridgeline/internal/inventory/system"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/endpoint"
	"ridgeline/internal/suites/fabric/pairing"
)

var complete = perftest.Features{CUDA: true, CUDABusID: true, CUDADmabuf: true, ROCm: true, ROCmDmabuf: true, WriteWithImm: true}

func infosOf(trees ...*rdmatest.Tree) (infos []HostInfo) {
	for i, tree := range trees {
		s := HostInfo{Host: fmt.Sprint("n", i+1), Address: netip.AddrFrom4([4]byte{10, 0, 0, byte(i + 1)})}
		s.Inspection = endpoint.Inspection{Node: system.Read(tree.Root, tree.Root), Memlock: -1, Managed: map[string]string{}}
		s.CPUs = make([]int, 8)
		s.Interfaces = []inventory.Interface{{Name: "eth0", Addresses: []netip.Addr{s.Address}}}
		for _, gpu := range s.GPUs {
			s.Managed[gpu.PCI.Address] = "GPU"
		}
		setPrograms(&s, endpoint.Program{Path: "/bin/tool", Version: "6.28", Features: complete})
		infos = append(infos, s)
	}
	return infos
}

func setPrograms(s *HostInfo, program endpoint.Program) {
	s.Programs = map[string]endpoint.Program{}
	for _, test := range Tests {
		s.Programs[test] = program
	}
}

func config() *cvs.Config {
	return &cvs.Config{Pairing: pairing.Sequential, GIDIndex: 3, GIDType: "RoCE v2", RequireDmabuf: true, Port: 1516, Duration: 10e9,
		QPs: []int{8}, Sizes: []int64{8192}, BandwidthTests: []string{"ib_write_bw"}, LatencyTests: []string{"ib_write_lat"}}
}

func mustPlan(t *testing.T, r Request, infos []HostInfo) *Plan {
	t.Helper()
	r, err := r.Resolve()
	if err != nil {
		t.Fatal(err)
	}
	p, err := NewPlan(r, infos, nil)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// clientLine is the client's command for a rail of the first two nodes.
func clientLine(p *Plan, point Point, rail int) string {
	ends := railPairs(p.nodes[0], p.nodes[1])[rail]
	remote := &Remote{request: p.request}
	batch := PairBatch{engine: perftestEngine{}, Duration: p.request.duration()}
	server, client := remote.ends(batch, Trial{Point: point, From: ends[0], To: ends[1]})
	client.Perftest.Port = server.Port
	client.Perftest.Server = client.Server
	return fmt.Sprint(client.CPUs, " ", strings.Join(client.Perftest.Args(), " "))
}

func TestEachRailRunsFromItsOwnGPU(t *testing.T) {
	p := mustPlan(t, Request{Config: config()}, infosOf(rdmatest.AMD(t), rdmatest.AMD(t)))
	want := "[4 5 6 7] -d bnxt_re4 --use_rocm=6 --use_rocm_dmabuf -x 3 --report_gbits -b -F -D 10 -p 1520 -s 8192 -q 8 10.0.0.1"
	if got := clientLine(p, p.directedPoints[0].Point, 4); got != want || len(p.Notes()) > 0 || len(p.nodes[0].rails) != 8 {
		t.Errorf("%s\nwant\n%s\n%v", got, want, p.Notes())
	}
	p = mustPlan(t, Request{}, infosOf(rdmatest.NVIDIA(t), rdmatest.NVIDIA(t)))
	want = "[0 1 2 3] -d mlx5_1 --use_cuda_bus_id=" + rdmatest.GPUAddress(1) +
		" --use_cuda_dmabuf --report_gbits -F -D 4 -s 65536 -q 4 10.0.0.2"
	if got := clientLine(p, p.directedPoints[0].Point, 1); got != want || p.nodes[0].rails[1].ceiling != 400 {
		t.Errorf("%s\nwant\n%s", got, want)
	}
}

func TestTheCeilingCountsTheGPUsLinkAndASmallMTUIsAWarning(t *testing.T) {
	gen4 := rdmatest.OnSwitch(0, 0)
	gen4.SpeedGT = 16
	tree := rdmatest.New(t).NVIDIAGPU(gen4).NIC(rdmatest.NIC{Name: "mlx5_0", Slot: rdmatest.OnSwitch(0, 1), Netdev: "rail0"}).
		Write("sys/class/net/rail0", "mtu", "1500")
	p := mustPlan(t, Request{}, infosOf(tree, tree))
	fromGPU := Trial{Point: p.directedPoints[0].Point, From: p.nodes[0].rails[0], To: p.nodes[1].rails[0]}
	fromHost := fromGPU
	fromHost.FromHost = true
	if got := fmt.Sprintf("%.0f %.0f %.0f", fromGPU.ceiling(204), fromGPU.ceiling(370), fromHost.ceiling(204)); got != "214 378 378" {
		t.Error(got)
	}
	if warnings := p.nodes[0].inventory.Warnings; len(warnings) != 1 || !strings.Contains(warnings[0].Text, "MTU of 1500") {
		t.Error(warnings)
	}
}

func TestAMissingPortShiftsNoOtherRail(t *testing.T) {
	for _, trees := range [][]*rdmatest.Tree{
		{rdmatest.AMD(t).Down("bnxt_re1"), rdmatest.AMD(t).Remove("bnxt_re5")},
		{rdmatest.HostOnly(t, 8).Down("mlx5_1"), rdmatest.HostOnly(t, 8).Down("mlx5_5")},
		{rdmatest.HostOnly(t, 8).Remove("mlx5_1"), rdmatest.HostOnly(t, 8).Remove("mlx5_5")},
	} {
		p := mustPlan(t, Request{}, infosOf(trees...))
		pairs := railPairs(p.nodes[0], p.nodes[1])
		for _, pair := range pairs {
			if pair[0].Device != pair[1].Device || len(pairs) != 6 {
				t.Errorf("%v meets %v, in one of %d pairs", pair[0].Place, pair[1].Place, len(pairs))
			}
		}
	}
}

func TestPreflightReportsEachProblemAndNeverFallsBackToHostMemory(t *testing.T) {
	tree := rdmatest.AMD(t)
	for want, c := range map[string]struct {
		breakSite func(*HostInfo)
		rails     int
	}{
		"setup: its GPUs cannot be examined: no amd-smi":         {func(s *HostInfo) { s.Unmanaged = "no amd-smi" }, 0},
		"setup: it has GPUs, and its perftest has no --use_rocm": {func(s *HostInfo) { setPrograms(s, endpoint.Program{Path: "/bin/tool"}) }, 0},
		"setup: require_dmabuf is on": {func(s *HostInfo) {
			setPrograms(s, endpoint.Program{Path: "/bin/tool", Features: perftest.Features{ROCm: true}})
		}, 0},
		"setup: /bin/tool cannot run: no libamdhip64": {
			func(s *HostInfo) { setPrograms(s, endpoint.Program{Path: "/bin/tool", Broken: "no libamdhip64"}) }, 0,
		},
		"there is no ib_write_bw, ib_write_lat on the PATH": {func(s *HostInfo) { setPrograms(s, endpoint.Program{}) }, 0},
		"setup: memlock is 64 KiB":                          {func(s *HostInfo) { s.Memlock = 64 << 10 }, 0},
		"setup: gpu2 at": {
			func(s *HostInfo) { delete(s.Managed, rdmatest.GPUAddress(2)) }, 7,
		},
		"setup: GID index 3 of bnxt_re0 is not in use":                            {func(s *HostInfo) { s.Ports[0].GIDs = s.Ports[0].GIDs[:1] }, 7},
		"part: it has 7 GPUs on its PCI bus, where 2 of 3":                        {func(s *HostInfo) { s.GPUs = s.GPUs[:7] }, 7},
		"part: it has 8 RDMA ports, where 2 of 3 nodes have 9: it lacks bnxt_re0": {func(s *HostInfo) { s.Ports = s.Ports[1:] }, 7},
		"part: it has 0 RDMA ports":                                               {func(s *HostInfo) { s.Ports = nil }, 0},
		": no route":                                                              {func(s *HostInfo) { s.Unreached = errors.New("no route") }, 0},
	} {
		infos := infosOf(tree, tree, tree)
		c.breakSite(&infos[1])
		p := mustPlan(t, Request{Config: config(), Engine: Perftest}, infos)
		reported := ""
		for _, note := range p.Notes() {
			reported += note.Details[record.DetailCause] + ": " + note.Reason + "\n"
			if note.At.Host != "n2" || note.Status != record.Error || note.Details[record.DetailRemedy] == "" {
				t.Errorf("%s: %+v", want, note)
			}
		}
		if !strings.Contains(reported, want) || len(p.nodes[1].rails) != c.rails || len(p.nodes[0].rails) != 8 {
			t.Errorf("want %q and %d rails; got %d and\n%s", want, c.rails, len(p.nodes[1].rails), reported)
		}
	}
}

func TestAnOlderPerftestLosesOnlyWriteLatencyOnNVIDIA(t *testing.T) {
	infos := infosOf(rdmatest.NVIDIA(t), rdmatest.NVIDIA(t))
	c := config()
	c.GIDIndex = rdma.AutoGID
	setPrograms(&infos[0], endpoint.Program{Path: "/bin/tool", Version: "6.24", Features: complete})
	n := mustPlan(t, Request{Config: c, Engine: Perftest}, infos).nodes[0]
	if len(n.rails) != 8 || fmt.Sprint(n.unsupportedTests) != "[ib_write_lat]" || len(n.notes) != 1 || n.notes[0].Status != record.Error {
		t.Errorf("%d rails, %v, %v", len(n.rails), n.unsupportedTests, n.notes)
	}
}

func TestRDMAPortsAreNeverPassedByTCP(t *testing.T) {
	up := func() *rdmatest.Tree { return rdmatest.HostOnly(t, 2) }
	oneDown := func() *rdmatest.Tree { return up().Down("mlx5_1") }
	allDown := func() *rdmatest.Tree { return oneDown().Down("mlx5_0") }
	none := func() *rdmatest.Tree { return rdmatest.New(t) }
	noSoftware := func(s *HostInfo) {
		withoutPerftest(s)
		withoutLibibverbs(s)
	}
	noSubnetManager := func(s *HostInfo) {
		for i := range s.Ports {
			s.Ports[i].State = "INIT"
		}
	}
	for name, c := range map[string]struct {
		trees     []*rdmatest.Tree
		breakSite func(*HostInfo)
		asked     string
		engine    string
		// blamed are the places with a fault, and setUp says that something else stopped a test.
		blamed string
		setUp  bool
	}{
		"healthy":            {trees: []*rdmatest.Tree{up(), up()}, engine: Perftest},
		"no RDMA":            {trees: []*rdmatest.Tree{none(), none()}, engine: TCP},
		"an unused port":     {trees: []*rdmatest.Tree{oneDown(), oneDown()}, engine: Perftest},
		"no software":        {trees: []*rdmatest.Tree{up(), up()}, breakSite: noSoftware, engine: Perftest, setUp: true},
		"TCP on purpose":     {trees: []*rdmatest.Tree{allDown(), up()}, breakSite: noSoftware, asked: TCP, engine: TCP},
		"one node with RDMA": {trees: []*rdmatest.Tree{up(), none(), none()}, engine: TCP, setUp: true},
		"no subnet manager":  {trees: []*rdmatest.Tree{up(), up()}, breakSite: noSubnetManager, engine: Perftest, setUp: true},
		"every port down, and no software": {
			trees: []*rdmatest.Tree{allDown(), allDown()}, breakSite: noSoftware,
			engine: Perftest, blamed: "n1 mlx5_0, n1 mlx5_1, n2 mlx5_0, n2 mlx5_1", setUp: true,
		},
		"a port down on most nodes": {
			trees: []*rdmatest.Tree{up(), oneDown(), oneDown(), oneDown()}, engine: Perftest, blamed: "n2 mlx5_1, n3 mlx5_1, n4 mlx5_1",
		},
	} {
		infos := infosOf(c.trees...)
		if c.breakSite != nil {
			for i := range infos {
				c.breakSite(&infos[i])
			}
		}
		p := mustPlan(t, Request{Engine: c.asked}, infos)
		var blamed []string
		setUp := false
		for _, note := range p.Notes() {
			if note.Details[record.DetailCause] == record.CausePart {
				blamed = append(blamed, note.At.String())
			} else if note.Status == record.Error {
				setUp = true
			}
		}
		if p.Engine() != c.engine || strings.Join(blamed, ", ") != c.blamed || setUp != c.setUp {
			t.Errorf("%s: engine %s, notes %v", name, p.Engine(), p.Notes())
		}
	}
}

func TestNodesMeetAtAnAddressThatIsTheirsAlone(t *testing.T) {
	infos := infosOf(rdmatest.New(t), rdmatest.New(t))
	for i := range infos {
		behindNAT := netip.MustParseAddr("10.0.2.15")
		first := netip.AddrFrom4([4]byte{10, 1, 0, byte(i)})
		named := netip.AddrFrom4([4]byte{10, 2, 0, byte(i)})
		infos[i].Address = netip.Addr{}
		infos[i].Named = []netip.Addr{netip.MustParseAddr("127.0.1.1"), named}[:2-i]
		infos[i].Interfaces = []inventory.Interface{
			{Name: "lo", Addresses: []netip.Addr{netip.MustParseAddr("127.0.0.1")}}, {Name: "nat", Addresses: []netip.Addr{behindNAT}},
			{Name: "first", Addresses: []netip.Addr{first}}, {Name: "named", Addresses: []netip.Addr{named}},
		}
	}
	if nodes := mustPlan(t, Request{}, infos).nodes; nodes[0].rails[0].Device != "named" || nodes[1].rails[0].address != "10.1.0.1" {
		t.Error(nodes[0].rails[0], nodes[1].rails[0])
	}
}

func TestPodsFromAfmctl(t *testing.T) {
	infos := infosOf(rdmatest.New(t), rdmatest.New(t), rdmatest.New(t), rdmatest.New(t), rdmatest.New(t))
	for i, pod := range []string{"pod a, vpod 0", "pod a, vpod 0", "", "pod b, vpod 0", "pod b, vpod 0"} {
		infos[i].Pod.Label = pod
	}
	infos[2].NoPod = errors.New("sudo: a password is required")
	p := mustPlan(t, Request{Pairing: pairing.InterPod}, infos)
	if got := fmt.Sprint(p.schedule.Rounds); got != "[[{n1 n4} {n2 n5}]]" || len(p.Notes()) != 1 || p.Notes()[0].Status != record.Error {
		t.Error(got, p.Notes())
	}
}
