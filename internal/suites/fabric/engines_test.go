package fabric

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/format/afm"
	"ridgeline/internal/format/perftest"
	"ridgeline/internal/inventory"
	"ridgeline/internal/inventory/rdma"
	"ridgeline/internal/inventory/rdma/rdmatest"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/fabric/endpoint"
	"ridgeline/internal/suites/fabric/ibv"
	"ridgeline/internal/suites/fabric/results"
	"ridgeline/internal/suites/fabric/verbs"
)

// twoOf returns two nodes like the tree, each after the changes.
func twoOf(tree *rdmatest.Tree, changes ...func(*HostInfo)) []HostInfo {
	infos := infosOf(tree, tree)
	for i := range infos {
		for _, change := range changes {
			change(&infos[i])
		}
	}
	return infos
}

func withPerftest(version string, features perftest.Features) func(*HostInfo) {
	return func(s *HostInfo) {
		setPrograms(s, endpoint.Program{Path: "/bin/tool", Version: version, Features: features})
	}
}

func withoutPerftest(s *HostInfo) { setPrograms(s, endpoint.Program{}) }

func withoutLibibverbs(s *HostInfo) {
	s.NoVerbs = &verbs.Fault{Problem: "rdma-core is missing", Remedy: "Install it."}
}

func withPorts(c ibv.Capabilities) func(*HostInfo) {
	return func(s *HostInfo) {
		s.Probes = map[string]endpoint.PortProbe{}
		for _, port := range s.Ports {
			s.Probes[port.Name] = endpoint.PortProbe{Capabilities: c}
		}
	}
}

var (
	efa        = ibv.Capabilities{SRD: true, MaxSend: 8928, MaxRDMA: 1 << 30, MTU: 4096}
	olderEFA   = ibv.Capabilities{SRD: true, NoWrite: true, MaxSend: 8928, MaxRDMA: 1 << 30, MTU: 4096}
	connectX8  = ibv.Capabilities{DataDirect: "0009:03:00.0"}
	everything = perftest.Features{CUDA: true, CUDABusID: true, CUDADmabuf: true, WriteWithImm: true, DataDirect: true, SRD: true}
)

// problemsOf returns the first node's errors, each with its cause.
func problemsOf(p *Plan) (text string) {
	for _, note := range p.nodes[0].notes {
		if note.Status == record.Error {
			text += note.Details[record.DetailCause] + ": " + note.Reason + "\n"
		}
	}
	return text
}

func TestPerftestIsTheDefaultWhereverItCanDoTheJob(t *testing.T) {
	nvidia, amd, plain := rdmatest.NVIDIA(t), rdmatest.AMD(t), rdmatest.HostOnly(t, 2)
	cvsConfig := config()
	cvsConfig.GIDIndex = rdma.AutoGID
	earlier := []record.Record{{Suite: record.Fabric, Impl: Verbs, Peer: new(record.Place)}}
	littleMemlock := func(s *HostInfo) { s.Memlock = 64 << 10 }
	locked := func(s *HostInfo) {
		s.Probes = map[string]endpoint.PortProbe{"mlx5_1": {Fault: &verbs.Fault{Problem: "it cannot be opened", Remedy: "Let it."}}}
	}
	for name, c := range map[string]struct {
		request         Request
		infos           []HostInfo
		engine, problem string
	}{
		"both":                    {infos: twoOf(nvidia), engine: Perftest},
		"no libibverbs":           {infos: twoOf(plain, withoutLibibverbs), engine: Perftest},
		"no perftest":             {infos: twoOf(plain, withoutPerftest), engine: Verbs},
		"no perftest, a config":   {request: Request{Config: cvsConfig}, infos: twoOf(nvidia, withoutPerftest), engine: Verbs},
		"a perftest without CUDA": {infos: twoOf(nvidia, withPerftest("6.28", perftest.Features{})), engine: Verbs},
		"no CUDA write latency":   {request: Request{Config: cvsConfig}, infos: twoOf(nvidia, withPerftest("6.24", complete)), engine: Verbs},
		"no Data Direct":          {infos: twoOf(nvidia, withPorts(connectX8)), engine: Verbs},
		"no SRD":                  {infos: twoOf(nvidia, withPorts(efa)), engine: Verbs},
		"SRD":                     {infos: twoOf(nvidia, withPorts(efa), withPerftest("6.28", everything)), engine: Perftest},
		"resumed":                 {request: Request{Earlier: earlier}, infos: twoOf(plain), engine: Verbs},
		"a limit that suffices":   {infos: twoOf(plain, withoutPerftest, func(s *HostInfo) { s.Memlock = 8 << 20 }), engine: Verbs},

		"neither":     {infos: twoOf(plain, withoutPerftest, withoutLibibverbs), engine: Perftest, problem: "setup: perftest is not installed"},
		"AMD's GPUs":  {infos: twoOf(amd, withoutPerftest), engine: Perftest, problem: "setup: perftest is not installed"},
		"named, AMD":  {Request{Engine: Verbs}, twoOf(amd), Verbs, "setup: it has AMD GPUs"},
		"no library":  {Request{Engine: Verbs}, twoOf(plain, withoutLibibverbs), Verbs, "setup: rdma-core is missing. Install it."},
		"no memlock":  {Request{Engine: Verbs}, twoOf(plain, littleMemlock), Verbs, "setup: memlock is 64 KiB"},
		"locked port": {Request{Engine: Verbs}, twoOf(plain, locked), Verbs, "setup: it cannot be opened. Let it."},
		"named, no Data Direct": {
			Request{Engine: Perftest}, twoOf(nvidia, withPorts(connectX8)), Perftest, "setup: its NICs reach the GPUs by Data Direct",
		},
	} {
		p := mustPlan(t, c.request, c.infos)
		problems := problemsOf(p)
		oneLine := strings.Count(problems, "\n") == min(len(c.problem), 1)
		if p.Engine() != c.engine || !strings.HasPrefix(problems, c.problem) || !oneLine {
			t.Errorf("%s: %s, %s", name, p.Engine(), problems)
		}
		for _, r := range p.nodes[0].rails {
			if limit := c.infos[0].Memlock; limit > 0 && int64(len(p.nodes[0].rails)*r.layout.LockedBytes()) > limit {
				t.Errorf("%s: %+v is over the limit", name, r.layout)
			}
		}
	}
}

func TestTheCeilingProbeOfTheVerbsEngineStaysWithinMemlock(t *testing.T) {
	for memlock, want := range map[int64]bool{-1: true, 64 << 20: true, 8 << 20: true, 4 << 20: false} {
		p := mustPlan(t, Request{Engine: Verbs}, twoOf(rdmatest.HostOnly(t, 2), func(s *HostInfo) { s.Memlock = memlock }))
		trial := Trial{Point: newPoint("ib_write_bw", 64<<10, 4, false), From: p.nodes[0].rails[0], To: p.nodes[1].rails[0]}
		larger := p.withSaturatingSize([]Trial{trial})
		if (larger != nil) != want {
			t.Fatalf("with a memlock of %d, the probe is %v", memlock, larger)
		}
		for _, probe := range larger {
			server, _ := verbsEngine{}.ends(probe, 0)
			if locked := int64(2 * server.Verbs.LockedBytes()); memlock > 0 && locked > memlock {
				t.Errorf("the probe locks %d bytes, of %d", locked, memlock)
			}
		}
	}
}

func TestPerftestsFlagsForEachNetwork(t *testing.T) {
	tree := rdmatest.NVIDIA(t)
	ofNCCL := func(s *HostInfo) { s.Class = ibv.Class{TrafficClass: 41, ServiceLevel: 3} }
	for want, c := range map[string]struct {
		request Request
		change  func(*HostInfo)
	}{
		"--use_cuda_dmabuf --use_data_direct --report_gbits": {change: func(s *HostInfo) { withPorts(connectX8)(s); s.PeerMemory = true }},
		"-x 0 --report_gbits -F -D 4 -s 65536 -q 4 -c SRD 1": {change: func(s *HostInfo) { withPorts(efa)(s); ofNCCL(s) }},
		"-q 4 --tclass=41 -S 3 1":                            {change: ofNCCL},
		"-q 4 -S 5 --pkey_index=1 -m 2048 1": {
			Request{TrafficClass: new(0), ServiceLevel: new(5), PKeyIndex: new(1), PerftestArgs: []string{"-m", "2048"}}, ofNCCL,
		},
	} {
		p := mustPlan(t, c.request, twoOf(tree, withPerftest("6.28", everything), c.change))
		if got := clientLine(p, p.directedPoints[0].Point, 0); !strings.Contains(got, want) {
			t.Errorf("no %q in %s", want, got)
		}
	}
}

func TestEFARunsWhatItsGenerationCan(t *testing.T) {
	infos := twoOf(rdmatest.NVIDIA(t), withPorts(olderEFA))
	p := mustPlan(t, Request{}, infos)
	if p.directedPoints[0].Test != "ib_read_bw" || problemsOf(p) != "" {
		t.Error(p.directedPoints, problemsOf(p))
	}
	p = mustPlan(t, Request{Engine: Verbs, Tests: []string{"ib_write_bw", "ib_send_bw"}, Sizes: []int64{8192, 16384, 65536}}, infos)
	for _, point := range p.directedPoints {
		if p.nodes[0].canRun(point.Point) != (point.Test == "ib_send_bw" && point.Bytes == 8192) {
			t.Error(point)
		}
	}
	problems := problemsOf(p)
	saysBoth := strings.Contains(problems, "has no RDMA write") && strings.Contains(problems, "above 8928")
	if !saysBoth || strings.Count(problems, "setup:") != 2 {
		t.Error(problems)
	}
}

// podOn returns a pod on the tree's node. Its /dev/infiniband has those devices, and it has an interface at each address.
func podOn(tree *rdmatest.Tree, devices []string, addresses ...string) HostInfo {
	for i, port := range rdma.Ports(tree.Root) {
		file := fmt.Sprint("uverbs", i)
		tree.Write("sys/class/infiniband_verbs/"+file, "ibdev", port.Device)
		if slices.Contains(devices, port.Device) {
			tree.Write("dev/infiniband", file, "")
		}
	}
	s := infosOf(tree)[0]
	for i, address := range addresses {
		s.Interfaces = append(s.Interfaces,
			inventory.Interface{Name: fmt.Sprint("net", i+1), MTU: 4200, Addresses: []netip.Addr{netip.MustParseAddr(address)}})
	}
	for i := range s.Ports {
		s.Ports[i].Netdev = "" // the host's interfaces are not in the pod's sysfs
	}
	s.Ports, s.Withheld = rdma.Granted(tree.Root, s.Ports, s.Interfaces, true)
	return s
}

func planPods(t *testing.T, r Request, pods ...HostInfo) *Plan {
	for i := range pods {
		pods[i].Host = fmt.Sprint("n", i+1)
	}
	return mustPlan(t, r, pods)
}

// withVFs gives each of two cards four virtual functions, which have no PCIe link of their own.
func withVFs(tree *rdmatest.Tree) *rdmatest.Tree {
	for vf := range 8 {
		card := rdmatest.OnSwitch(vf/4, 1)
		slot := card
		slot.Path = strings.TrimSuffix(card.Path, "0") + fmt.Sprint(1+vf%4)
		name := fmt.Sprint("mlx5_", 20+vf)
		tree.NIC(rdmatest.NIC{Name: name, Slot: slot}).Narrow(name, 0).Link("sys/devices/"+slot.Path+"/physfn", "sys/devices/"+card.Path)
	}
	return tree
}

func TestPodsWithDifferentVirtualFunctionsBlameNothing(t *testing.T) {
	p := planPods(t, Request{},
		podOn(withVFs(rdmatest.NVIDIA(t)), []string{"mlx5_20", "mlx5_27"}),
		podOn(withVFs(rdmatest.NVIDIA(t)), []string{"mlx5_22", "mlx5_24"}),
		podOn(withVFs(rdmatest.NVIDIA(t)), []string{"mlx5_24"}))
	var pairs []string
	for _, pair := range slices.Concat(railPairs(p.nodes[0], p.nodes[1]), railPairs(p.nodes[2], p.nodes[0])) {
		pairs = append(pairs, pair[0].Device+"-"+pair[1].Device)
	}
	if fmt.Sprint(pairs) != "[mlx5_20-mlx5_22 mlx5_27-mlx5_24 mlx5_24-mlx5_27]" {
		t.Error(pairs)
	}
	for _, n := range p.nodes {
		if slices.ContainsFunc(n.notes, func(r record.Record) bool { return r.Status == record.Error }) || n.inventory.Warnings != nil {
			t.Error(n.notes, n.inventory.Warnings)
		}
	}
}

func TestAPodStillShowsANICThatItsHostHasLost(t *testing.T) {
	granted := []string{"mlx5_0", "mlx5_1", "mlx5_2"}
	p := planPods(t, Request{}, podOn(rdmatest.NVIDIA(t).Remove("mlx5_2"), granted), podOn(rdmatest.NVIDIA(t), granted))
	if problems := problemsOf(p); !strings.HasPrefix(problems, "part: gpu2") || strings.Contains(problems, "gpu3") {
		t.Error(problems)
	}
}

func TestAMacvlanPodUsesItsOwnGID(t *testing.T) {
	node := func() *rdmatest.Tree {
		return rdmatest.HostOnly(t, 2).
			GID("mlx5_1", 5, "0000:0000:0000:0000:0000:ffff:c0a8:0107", "RoCE v2", "net1").
			GID("mlx5_1", 7, "0000:0000:0000:0000:0000:ffff:c0a8:0108", "RoCE v2", "net1")
	}
	both := []string{"mlx5_0", "mlx5_1"}
	p := planPods(t, Request{}, podOn(node(), both, "192.168.1.8"), podOn(node(), both, "192.168.1.7"))
	if rails := p.nodes[0].rails; len(rails) != 1 || rails[0].gid != 7 || rails[0].port.Netdev != "net1" || len(p.Notes()) > 0 {
		t.Error(rails, p.Notes())
	}
	p = planPods(t, Request{}, podOn(node(), both), podOn(node(), both, "192.168.1.7"))
	if problems := problemsOf(p); !strings.HasPrefix(problems, "setup: it can use none") || strings.Contains(problems, "part:") {
		t.Error(problems)
	}
}

func TestRacksWhoseAcceleratorsOverlapAreNotTakenForOnePod(t *testing.T) {
	member := func(host string, accelerators ...int) HostInfo {
		return HostInfo{Host: host, Pod: afm.Member{Label: "accelerators 0-3", Accelerators: accelerators}}
	}
	if pods, err := Pods([]HostInfo{member("a", 0, 1), member("b", 2, 3)}); len(pods) != 2 {
		t.Error(err)
	}
	pods, err := Pods([]HostInfo{member("a", 0, 1), member("b", 2, 3), member("c", 0, 1)})
	if pods != nil || !strings.Contains(err.Error(), "a and c") {
		t.Error(pods, err)
	}
}

func TestTheCauseOfACrashComesFirst(t *testing.T) {
	const completionError = " Completion with error at client\n Failed status 4: wr_id 0 syndrom 0x51\n"
	for stderr, want := range map[string]string{completionError: "check PCIe ACS", "": "Try a later perftest"} {
		e := between(newPoint("ib_write_bw", 65536, 1, false))
		e.client = endpoint.Result{Stderr: stderr, Failure: "signal: segmentation fault", Killed: true, Crashed: true}
		e.server = endpoint.Result{Stderr: "Couldn't read remote address\n", Failure: "exit status 1"}
		if f := e.fault(PairBatch{engine: perftestEngine{}}); !strings.Contains(f.Remedy, want) || strings.Contains(f.Remedy, "OOM") {
			t.Errorf("%+v", f)
		}
	}
}

// verbsRunner makes up what the verbs engine's server and client return.
type verbsRunner func(Trial) (server, client endpoint.VerbsResult)

func (verbsRunner) Counters(context.Context, [][]*Rail) Counters { return nil }

func (run verbsRunner) RunAll(_ context.Context, batches []PairBatch) []Report {
	return judge.Map(batches, run.batch)
}

func (run verbsRunner) batch(b PairBatch) (report Report) {
	for _, t := range b.Trials {
		e := trialOutput{Trial: t}
		e.server.Verbs, e.client.Verbs = run(t)
		for _, side := range []*endpoint.Result{&e.server, &e.client} {
			if f := side.Verbs.Fault; f != nil {
				side.Failure = f.Problem
				side.Corrupt = f.Cause == verbs.Corrupt
			}
		}
		report.Outcomes = append(report.Outcomes, e.outcome(b))
	}
	return report
}

func TestOneNodesBadPortIsNamed(t *testing.T) {
	healthy := verbs.Reading{BytesPerSecond: 390e9 / 8}
	stalled := healthy
	stalled.Stall = 140e6
	noAnswer := endpoint.VerbsResult{Fault: &verbs.Fault{Cause: verbs.DeadPath, Problem: "no answer"}}
	for _, c := range []struct {
		// bad is the result of every link of the ports whose names have that prefix.
		prefix string
		bad    endpoint.VerbsResult
		want   string
	}{
		{"none", noAnswer, ""},
		{"mlx5_2", endpoint.VerbsResult{Reading: verbs.Reading{BytesPerSecond: 100e9 / 8}}, "fail device [n1 mlx5_2]"},
		{"mlx5_2", endpoint.VerbsResult{Reading: stalled}, "warn stall [n1 mlx5_2]"},
		{"mlx5_2", endpoint.VerbsResult{Fault: &verbs.Fault{Cause: verbs.Corrupt, Problem: "changed"}}, "fail wrong-result [n1 mlx5_2]"},
		{"mlx5_2", noAnswer, "fail device [n1 mlx5_2]"},
		{"mlx5_", noAnswer, ""},
	} {
		runner := verbsRunner(func(t Trial) (server, client endpoint.VerbsResult) {
			if strings.HasPrefix(t.From.Device, c.prefix) || strings.HasPrefix(t.To.Device, c.prefix) {
				return server, c.bad
			}
			return server, endpoint.VerbsResult{Reading: healthy}
		})
		request, _ := Request{Tests: []string{"ib_write_bw"}}.Resolve()
		p, err := NewPlan(request, infosOf(rdmatest.HostOnly(t, 5)), runner)
		if err != nil {
			t.Fatal(err)
		}
		run := record.Run{Manifest: &record.Manifest{Inventory: p.Inventory()}}
		for cases := p.Next(nil); cases != nil; cases = p.Next(run.Records) {
			for _, round := range cases {
				records, _ := round.Run(t.Context(), nil)
				run.Records = append(run.Records, records...)
			}
		}
		var named []string
		for _, f := range (judge.Judge{Suites: []judge.Suite{results.Rules}}).Findings(run) {
			if len(f.At) > 0 || f.Level == record.Fail {
				named = append(named, fmt.Sprint(f.Level, " ", f.Kind, " ", f.At))
			}
		}
		if len(run.Records) != 20 || strings.Join(named, ", ") != c.want {
			t.Errorf("%d records name %v, and not %s", len(run.Records), named, c.want)
		}
	}
}
