package fabric_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	. "ridgeline/internal/simulated"
	"ridgeline/internal/simulated/network"
	"ridgeline/internal/suites/fabric"
	"ridgeline/internal/suites/fabric/pairing"
	"ridgeline/internal/suites/fabric/results"
	"ridgeline/internal/view"
)

var routings = []network.Routing{network.ECMP, network.Adaptive}

// fatTree has leaves of 8 nodes.
func fatTree(nodes, rails, ratio int, routing network.Routing) Fleet {
	fleet := HealthyFleet(nodes, rails, 1)
	fleet.Design = network.Design{NodesPerLeaf: 8, Oversubscription: ratio, Routing: routing}
	return fleet
}

// classes lists each finding's class and kind.
func classes(findings []record.Finding) string {
	return strings.Join(judge.Map(findings, func(f record.Finding) string { return f.Class() + " " + f.Kind }), ", ")
}

func TestAHealthyFabricPassesHoweverItIsBuiltAndListed(t *testing.T) {
	for _, routing := range routings {
		for name, change := range map[string]func(*Fleet, *fabric.Request){
			"as it is":       func(*Fleet, *fabric.Request) {},
			"topology.conf":  func(f *Fleet, _ *fabric.Request) { f.Topology = TopologyConf },
			"three tiers":    func(f *Fleet, _ *fabric.Request) { f.Topology, f.LeavesPerPod = IBNetDiscover, 2 },
			"shuffled":       func(f *Fleet, _ *fabric.Request) { f.Shuffled = true },
			"uneven leaves":  func(f *Fleet, _ *fabric.Request) { f.Nodes, f.NodesPerLeaf = 37, 16 },
			"uneven, known":  func(f *Fleet, _ *fabric.Request) { f.Nodes, f.NodesPerLeaf, f.Topology = 37, 16, TopologyConf },
			"one queue pair": func(_ *Fleet, r *fabric.Request) { r.QPs = []int{1} },
			"all pairs":      func(f *Fleet, r *fabric.Request) { f.Nodes, r.Pairing = 24, pairing.All },
			"a config":       func(f *Fleet, r *fabric.Request) { f.Shuffled, r.Config = true, cvsDefaultConfig() },
		} {
			for _, ratio := range []int{1, 4} {
				fleet, request := fatTree(32, 2, ratio, routing), fabric.Request{}
				change(&fleet, &request)
				if _, findings := simulate(t, fleet, request); classes(findings) != "" && classes(findings) != "warn congestion" {
					t.Errorf("%s, %s, %d:1: %.2000s", name, routing, ratio, summaries(findings))
				}
			}
		}
	}
}

func TestTheOversubscriptionIsFoundAndHeldToTheDesign(t *testing.T) {
	for stated, want := range map[float64]string{0: "warn congestion", 1: "fail oversubscribed", 1.5: "warn congestion", 2: "", 4: ""} {
		_, findings := simulate(t, fatTree(32, 2, 2, network.Adaptive), fabric.Request{Network: record.Network{Oversubscription: stated}})
		if classes(findings) != want || want != "" && !strings.Contains(findings[0].Summary, "an oversubscription of 2.0:1") {
			t.Errorf("%g:1 stated: %s", stated, summaries(findings))
		}
	}
}

func TestCollisionsOfOneQueuePairFailNoHealthyFabric(t *testing.T) {
	fleet := fatTree(64, 2, 1, network.ECMP)
	fleet.LeavesPerPod = 4
	_, findings := simulate(t, fleet, fabric.Request{QPs: []int{1}, Network: record.Network{Oversubscription: 1}})
	if classes(findings) != "incomplete congestion" || !strings.Contains(findings[0].Remedy, "--qps 4") {
		t.Error(summaries(findings))
	}
}

func TestScreeningAloneBlamesNoPathForCongestion(t *testing.T) {
	run, _ := simulate(t, fatTree(32, 2, 2, network.ECMP), fabric.Request{})
	run.Records = partition.Filter(run.Records, func(r record.Record) bool { return r.Attempt == 0 })
	if findings := registry.Judge().Findings(run); classes(findings) != "incomplete congestion" {
		t.Error(summaries(findings))
	}
}

func TestCongestionHidesNoFault(t *testing.T) {
	for _, routing := range routings {
		for _, topology := range []TopologyFile{NoTopology, TopologyConf, IBNetDiscover} {
			fleet := fatTree(48, 3, 4, routing)
			fleet.Topology = topology
			fleet.GPUs = true
			fleet.Faults = []Fault{
				{Kind: SlowNIC, At: Port(3, 1), Speed: 0.8}, {Kind: SlowGPU, At: Port(12, 0), Speed: 0.7},
				{Kind: SlowPath, At: Port(20, 2), Partner: 1, Speed: 0.7}, {Kind: LostUplinks, At: Port(33, 1), Speed: 0.5},
				{Kind: FlappingLink, At: Port(44, 0), Period: 5},
			}
			run, findings := simulate(t, fleet, fabric.Request{})
			namesExactly(t, fleet, findings)
			if rounds := (Outcome{Run: run}).Rounds(); len(findings) != len(fleet.Faults)+1 || rounds > 16 {
				t.Errorf("%s, %q, %d rounds: %s", routing, topology, rounds, summaries(findings))
			}
		}
	}
}

func TestALeafIsNamedOnce(t *testing.T) {
	onEveryPort := func(kind Kind) (faults []Fault) {
		for node := 8; node < 16; node++ {
			faults = append(faults, Fault{Kind: kind, At: Port(node, 1), Speed: 0.5})
		}
		return faults
	}
	lost := func(speed float64) []Fault { return []Fault{{Kind: LostUplinks, At: Port(8, 1), Speed: speed}} }
	for _, c := range []struct {
		faults     []Fault
		topology   TopologyFile
		kind, want string
	}{
		{lost(0.5), IBNetDiscover, "uplinks", "uplinks of leaf4 on mlx5_1: 19"},
		{lost(0.5), TopologyConf, "uplinks", "uplinks of su1 on mlx5_1: 19"},
		{lost(0.5), NoTopology, "uplinks", "uplinks of the leaf of n[0009-0016] on mlx5_1: 19"},
		{lost(0), IBNetDiscover, "uplinks", "uplinks of leaf4 on mlx5_1: no traffic"},
		{lost(0), NoTopology, "uplinks", ": no traffic"},
		{onEveryPort(SlowNIC), IBNetDiscover, "leaf", "leaf4 on mlx5_1: 8 ports fail together, such as "},
		{onEveryPort(DownPort), TopologyConf, "leaf", "su1 on mlx5_1: 8 ports"},
		{onEveryPort(DeadPort), NoTopology, "leaf", "the leaf of n[0009-0016]"},
	} {
		fleet := fatTree(32, 3, 1, network.Adaptive)
		fleet.Topology = c.topology
		fleet.Faults = c.faults
		_, findings := simulate(t, fleet, fabric.Request{})
		if classes(findings) != "fail "+c.kind || !strings.Contains(findings[0].Summary, c.want) || len(findings[0].At) != 8 {
			t.Errorf("want %q: %.2000s", c.want, summaries(findings))
		} else if _, drains := judge.Culprit(findings[0]); drains {
			t.Errorf("%s drains a node", findings[0].Summary)
		}
	}
}

func TestOfTwoLeavesEitherMayHaveLostUplinks(t *testing.T) {
	fleet := fatTree(16, 4, 1, network.Adaptive)
	fleet.Topology = TopologyConf
	fleet.Faults = []Fault{{Kind: LostUplinks, At: Port(8, 1), Speed: 0.5}}
	if _, f := only(t, fleet, fabric.Request{}); !strings.Contains(f.Summary, " or su") || len(f.At) != 16 {
		t.Error(f)
	}
}

func TestABadLinksSwitchPortIsGiven(t *testing.T) {
	fleet := fatTree(16, 2, 1, network.Adaptive)
	fleet.Topology = IBNetDiscover
	fleet.Faults = []Fault{{Kind: SlowNIC, At: Port(10, 1), Speed: 0.5}}
	if _, f := only(t, fleet, fabric.Request{}); !strings.Contains(summaries([]record.Finding{f}), "port 3 of switch leaf3") {
		t.Error(f)
	}
}

func TestOnlyTheRoundAcrossRailsLeavesARailThatFitsOnOneLeaf(t *testing.T) {
	for _, topology := range []TopologyFile{NoTopology, TopologyConf, IBNetDiscover} {
		fleet := withFault(16, 4, Fault{Kind: LostUplinks, At: Port(0, 2), Speed: 0.25})
		fleet.Topology = topology
		if _, f := only(t, fleet, fabric.Request{}); !fleet.Names(f, fleet.Faults[0]) {
			t.Errorf("%q: %v", topology, f)
		}
	}
	fleet := withFault(8, 4, Fault{Kind: LostUplinks, At: Port(0, 2), Speed: 0})
	if _, f := only(t, fleet, fabric.Request{}); f.Class() != "incomplete" {
		t.Error(f)
	}
}

func TestARailOnlyNetworkSkipsThatRoundAndSaysSo(t *testing.T) {
	fleet := HealthyFleet(8, 4, 1)
	fleet.RailOnly = true
	for stated, want := range map[bool]string{false: "warn rail-only", true: ""} {
		run, findings := simulate(t, fleet, fabric.Request{RailOnly: stated})
		if classes(findings) != want || slices.ContainsFunc(run.Records, func(r record.Record) bool { return r.Status == record.Error }) {
			t.Errorf("--rail-only=%t: %s", stated, summaries(findings))
		}
	}
}

func TestAFlapFailsItsPortEvenBetweenTests(t *testing.T) {
	betweenTests := 0
	for seed := range uint64(8) {
		fleet := HealthyFleet(4, 2, seed)
		fleet.Faults = []Fault{{Kind: FlappingLink, At: Port(2, 1), Period: 10}}
		run, findings := simulate(t, fleet, fabric.Request{})
		namesExactly(t, fleet, findings)
		sawFlap := func(r record.Record) bool { return r.OnLink() && strings.Contains(fmt.Sprint(r.Details), "downed") }
		if !slices.ContainsFunc(run.Records, sawFlap) {
			betweenTests++
		}
	}
	if betweenTests == 0 {
		t.Error("every flap fell within a test")
	}
}

func TestALinkWhoseCounterIsFullDoesNotPass(t *testing.T) {
	fleet := HealthyFleet(4, 2, 1)
	fleet.Faults = []Fault{{Kind: FlappingLink, At: Port(2, 1), Period: 10, EarlierFlaps: 255}}
	_, findings := simulate(t, fleet, fabric.Request{})
	namesCounter := func(f record.Finding) bool {
		return f.Incomplete && strings.Contains(f.Evidence[0], "link_downed is 255") && slices.Contains(f.Affects, Port(2, 1))
	}
	if !slices.ContainsFunc(findings, namesCounter) {
		t.Error(summaries(findings))
	}
}

func TestARetestOfUplinksLoadsTheWholeFleet(t *testing.T) {
	fleet := fatTree(32, 2, 1, network.Adaptive)
	fleet.Faults = []Fault{{Kind: LostUplinks, At: Port(8, 1), Speed: 0.5}}
	run, _ := simulate(t, fleet, fabric.Request{})
	run.Manifest.Finished = run.Records[0].Started
	failures, err := registry.Judge().FailuresOf(run, []string{record.Fabric})
	if err != nil || failures.Hosts(record.Fabric) != nil {
		t.Error(err, failures.Hosts(record.Fabric))
	}
}

func TestAResumedRunStillTellsCongestionFromFaults(t *testing.T) {
	fleet := fatTree(32, 2, 2, network.ECMP)
	fleet.Faults = []Fault{{Kind: SlowNIC, At: Port(3, 1), Speed: 0.7}, {Kind: LostUplinks, At: Port(20, 0), Speed: 0.5}}
	whole, _ := simulate(t, fleet, fabric.Request{})
	for cut, r := range whole.Records[2:] {
		// It is cut two records into each round.
		if cut == 0 || r.Round == whole.Records[cut-1].Round || r.Round != whole.Records[cut].Round {
			continue
		}
		_, findings := simulate(t, fleet, fabric.Request{Earlier: slices.Clone(whole.Records[:cut+2])})
		if classes(findings) != "fail device, fail uplinks, warn congestion" {
			t.Errorf("in round %d: %.2000s", r.Round, summaries(findings))
		}
	}
}

func TestThePageShowsEachLeaf(t *testing.T) {
	fleet := fatTree(32, 2, 2, network.Adaptive)
	fleet.Topology = IBNetDiscover
	fleet.Noise, fleet.Dips = 0, 0
	fleet.Faults = []Fault{{Kind: LostUplinks, At: Port(8, 1), Speed: 0.5}}
	run, findings := simulate(t, fleet, fabric.Request{})
	var shown []string
	for _, section := range results.Views.Page(view.Input{Runs: []record.Run{run}, Findings: findings}).Sections {
		for _, block := range section.Blocks {
			for _, tile := range block.Tiles {
				shown = append(shown, tile.Name+": "+tile.Value)
			}
			if section.Title == "By leaf" && block.Table != nil {
				shown = append(shown, fmt.Sprint(judge.Map(block.Table.Rows[0].Cells, func(c view.Cell) string { return c.Text })))
			}
		}
	}
	// Three leaves send 4 × 388 Gbit/s, and one half of that.
	for _, want := range []string{
		"bisection bandwidth: 5.43 Tbit/s", "oversubscription found: 2.0:1", "[leaf3 n[0009-0016] mlx5_1 776.0 1600.0 50%]",
	} {
		if !slices.Contains(shown, want) {
			t.Errorf("no %q in %q", want, shown)
		}
	}
}

// Each seed once gave a finding on four healthy neighbours: by ECMP collisions alone, or with a bad path among their flows.
func TestCollisionsAndOneBadPathBlameNoInferredLeaf(t *testing.T) {
	for seed, hasFaults := range map[uint64]bool{2012: false, 2480: false, 2076: true} {
		fleet := fatTree(32, 8, 1, network.ECMP)
		fleet.Seed = seed
		fleet.GPUs = true
		if hasFaults {
			fleet.Plant(len(everyKind), everyKind...)
		}
		if _, findings := simulate(t, fleet, fabric.Request{}); fleet.FalselyBlamed(findings) != nil {
			t.Errorf("seed %d: %v are healthy", seed, fleet.FalselyBlamed(findings))
		}
	}
}

func TestTheNoiseOfCollisionsHidesNoLostUplink(t *testing.T) {
	for seed, topology := range map[uint64]TopologyFile{2031: IBNetDiscover, 2034: NoTopology} {
		fleet := fatTree(32, 8, 2, network.ECMP)
		fleet.Topology = topology
		fleet.Seed = seed
		fleet.GPUs = true
		fleet.Plant(len(everyKind), everyKind...)
		_, findings := simulate(t, fleet, fabric.Request{})
		namesExactly(t, fleet, findings)
	}
}

// everyKind has the kinds of fault that the benchmark plants, in its order.
var everyKind = []Kind{
	SlowNIC, SlowSending, SlowReceiving, DeadPort, DownPort, SlowHost, Unreachable, FlappingLink, SlowPath, LostUplinks, SlowGPU,
}

func TestRareDrawsFailNoHealthyPath(t *testing.T) {
	oddProbes := HealthyFleet(128, 4, 1029)
	oddProbes.Design = network.Design{NodesPerLeaf: 16}
	oddProbes.Topology = TopologyConf
	fewNearPairs := HealthyFleet(1024, 2, 1016)
	fewNearPairs.Design = network.Design{NodesPerLeaf: 32, LeavesPerPod: 8}
	for name, fleet := range map[string]Fleet{"three slow probes of eight": oddProbes, "few latencies within a leaf": fewNearPairs} {
		fleet.Oversubscription = 2
		fleet.Routing = network.Adaptive
		fleet.GPUs = true
		fleet.Plant(len(everyKind), everyKind...)
		outcome, err := fleet.Run(t.Context(), fabric.Request{})
		if err != nil {
			t.Fatal(err)
		}
		failures := partition.Filter(outcome.Findings, func(f record.Finding) bool { return f.Level == record.Fail })
		if blamed := fleet.FalselyBlamed(failures); blamed != nil {
			t.Errorf("%s: %.2000v", name, blamed)
		}
	}
}
