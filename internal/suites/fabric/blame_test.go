package fabric_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/format/cvs"
	"ridgeline/internal/judge"
	"ridgeline/internal/record"
	. "ridgeline/internal/simulated"
	"ridgeline/internal/suites/fabric"
	"ridgeline/internal/suites/fabric/pairing"
	"ridgeline/internal/suites/fabric/results/linkpeers"
)

func simulate(t *testing.T, fleet Fleet, r fabric.Request) (record.Run, []record.Finding) {
	t.Helper()
	outcome, err := fleet.Run(t.Context(), r)
	if err != nil {
		t.Fatal(err)
	}
	return outcome.Run, outcome.Findings
}

func isNamed(fleet Fleet, fault Fault, findings ...record.Finding) bool {
	return slices.ContainsFunc(findings, func(f record.Finding) bool { return fleet.Names(f, fault) })
}

func summaries(findings []record.Finding) (text string) {
	for _, f := range findings {
		text += fmt.Sprintf("\n%s %s: %s\n    %s", f.Level, f.Kind, f.Summary, strings.Join(f.Evidence, "\n    "))
	}
	return text
}

func namesExactly(t *testing.T, fleet Fleet, findings []record.Finding) {
	t.Helper()
	for _, fault := range fleet.Faults {
		if !isNamed(fleet, fault, findings...) {
			t.Fatalf("seed %d: %+v is not named in %s", fleet.Seed, fault, summaries(findings))
		}
	}
	if blamed := fleet.FalselyBlamed(findings); blamed != nil {
		t.Fatalf("seed %d: %v are healthy: %s", fleet.Seed, blamed, summaries(findings))
	}
}

// cvsDefaultConfig is like CVS's own config: summed bandwidth over a sweep, on fixed pairs.
func cvsDefaultConfig() *cvs.Config {
	return &cvs.Config{Pairing: pairing.Sequential, GIDIndex: -1, QPs: []int{8, 16}, Sizes: []int64{2, 64, 1024, 8192, 65536},
		BandwidthTests: []string{"ib_write_bw", "ib_send_bw"}, LatencyTests: []string{"ib_read_lat"}}
}

func TestPlantedFaultsAreNamedAndNothingElse(t *testing.T) {
	for seed := range uint64(10) {
		fleet := HealthyFleet(129, 4, seed)
		fleet.Plant(14, NodeFaults...)
		run, findings := simulate(t, fleet, fabric.Request{})
		namesExactly(t, fleet, findings)
		if rounds := (Outcome{Run: run}).Rounds(); rounds > 16 {
			t.Errorf("%d rounds", rounds)
		}
	}
}

func TestEachKindOfFaultUnderEachPairing(t *testing.T) {
	faults := []Fault{
		{Kind: SlowNIC, At: Port(2, 1)}, {Kind: SlowSending, At: Port(2, 1)}, {Kind: SlowReceiving, At: Port(2, 1)},
		{Kind: SlowHost, At: record.Place{Host: Host(2)}}, {Kind: DeadPort, At: Port(2, 1)}, {Kind: DownPort, At: Port(2, 1)},
		{Kind: Unreachable, At: record.Place{Host: Host(2)}}, {Kind: Unreachable, At: record.Place{Host: Host(2)}, From: 2},
		{Kind: SlowPath, At: Port(2, 1), Other: Port(3, 1)},
	}
	requests := map[string]fabric.Request{
		"adaptive": {}, "all": {Pairing: pairing.All}, "sequential": {Pairing: pairing.Sequential},
		"config": {Config: cvsDefaultConfig()}, "config and adaptive": {Config: cvsDefaultConfig(), Pairing: pairing.Adaptive},
	}
	for name, request := range requests {
		for _, fault := range faults {
			t.Run(name+"/"+string(fault.Kind), func(t *testing.T) {
				for seed, nodes := range []int{4, 5, 6, 16, 33} {
					fleet := HealthyFleet(nodes, 2, uint64(seed))
					fault.Speed = 0.5
					fleet.Faults = []Fault{fault}
					_, findings := simulate(t, fleet, request)
					namesExactly(t, fleet, findings)
				}
			})
		}
	}
}

func TestAHealthyFleetPassesThroughItsDips(t *testing.T) {
	for seed := range uint64(300) {
		for _, request := range []fabric.Request{{}, {Config: cvsDefaultConfig()}} {
			fleet := HealthyFleet(2+int(seed%12), 4, seed)
			_, findings := simulate(t, fleet, request)
			if slices.ContainsFunc(findings, func(f record.Finding) bool { return f.Level == record.Fail || len(f.At) > 0 }) {
				t.Fatalf("seed %d: %s", seed, summaries(findings))
			}
		}
	}
}

func only(t *testing.T, fleet Fleet, r fabric.Request) (record.Run, record.Finding) {
	t.Helper()
	fleet.Dips = 0
	run, findings := simulate(t, fleet, r)
	if len(findings) != 1 {
		t.Fatalf("want one finding, and got %s", summaries(findings))
	}
	return run, findings[0]
}

func withFault(nodes, rails int, faults ...Fault) Fleet {
	fleet := HealthyFleet(nodes, rails, 1)
	fleet.Faults = faults
	return fleet
}

func TestAFindingHasWhatAVendorAsksFor(t *testing.T) {
	_, f := only(t, withFault(8, 4, Fault{Kind: SlowReceiving, At: Port(5, 2), Speed: 0.5}), fabric.Request{})
	text := summaries([]record.Finding{f}) + f.Remedy + f.Reproduce
	for _, want := range []string{
		"n0006 mlx5_2: 1", "Gbit/s receiving, peers 3", "against a fleet median of 3",
		"the ceiling is 400", "partners tried: n0005 mlx5_2 to n0006 mlx5_2",
		"PCI 0000:12:00.0", "swap this port's cable", "--pairing all --nic mlx5_2 --test ib_write_bw --size 65536 --qps 4 --duration 4s",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in %s", want, text)
		}
	}
}

func TestAHostMemoryRetestSeparatesTheGPUPathFromTheLink(t *testing.T) {
	for kind, want := range map[Kind]string{
		SlowGPU: "Gbit/s from its GPU, peers 3",
		SlowNIC: " Gbit/s, peers 3",
	} {
		fleet := withFault(6, 2, Fault{Kind: kind, At: Port(2, 1), Speed: 0.6})
		fleet.GPUs = true
		_, f := only(t, fleet, fabric.Request{})
		if text := summaries([]record.Finding{f}); !strings.Contains(f.Summary, want) || !strings.Contains(text, "from host memory: ") {
			t.Errorf("%s: %s", kind, text)
		}
	}
}

func TestSlowOnlyUnderLoadIsCongestion(t *testing.T) {
	fault := Fault{Kind: SlowUnderLoad, At: Port(2, 1), Speed: 0.6}
	if _, f := only(t, withFault(8, 2, fault), fabric.Request{}); !isNamed(Fleet{}, fault, f) {
		t.Error(f)
	}
	// Fixed pairs cannot tell the two ends apart.
	if _, f := only(t, withFault(8, 2, fault), fabric.Request{Config: cvsDefaultConfig()}); f.Kind != "congestion" ||
		!slices.Contains(f.At, fault.At) || len(f.At) != 2 {
		t.Error(f)
	}
}

func TestAFaultThatStartsLateIsNotTakenForAPath(t *testing.T) {
	fault := Fault{Kind: SlowNIC, At: Port(2, 1), Speed: 0.5, From: 7}
	if _, f := only(t, withFault(8, 2, fault), fabric.Request{}); !isNamed(Fleet{}, fault, f) {
		t.Error(f)
	}
}

func TestAPortThatIsFineWithItsNeighbourIsNotBlamedForTheWayToOthers(t *testing.T) {
	fleet := HealthyFleet(16, 2, 1)
	for other := 2; other < 16; other++ {
		fleet.Faults = append(fleet.Faults, Fault{Kind: SlowPath, At: Port(0, 0), Other: Port(other, 0), Speed: 0.5})
	}
	_, findings := simulate(t, fleet, fabric.Request{})
	if len(findings) == 0 || slices.ContainsFunc(findings, func(f record.Finding) bool { return f.Kind == "device" || f.Kind == "host" }) {
		t.Error(summaries(findings))
	}
}

// On a rail-only network, a rail's ports have no partners but each other.
func TestWhatCannotBeSeparatedIsUnresolved(t *testing.T) {
	pair := withFault(2, 4, Fault{Kind: SlowNIC, At: Port(1, 2), Speed: 0.5})
	wholeRail := HealthyFleet(8, 4, 1)
	for node := range 8 {
		wholeRail.Faults = append(wholeRail.Faults, Fault{Kind: SlowNIC, At: Port(node, 3), Speed: 0.5})
	}
	for _, c := range []struct {
		fleet    Fleet
		railOnly bool
		kind     string
		places   int
	}{{pair, true, "unresolved", 2}, {pair, false, "device", 1}, {wholeRail, true, "unresolved", 8}, {wholeRail, false, "leaf", 8}} {
		if _, f := only(t, c.fleet, fabric.Request{RailOnly: c.railOnly}); f.Kind != c.kind || f.Level != record.Fail || len(f.At) != c.places {
			t.Error(f)
		}
	}
}

func TestTwoSlowPartnersAreBothNamed(t *testing.T) {
	fleet := withFault(8, 2, Fault{Kind: SlowNIC, At: Port(2, 0), Speed: 0.3}, Fault{Kind: SlowNIC, At: Port(3, 0), Speed: 0.7})
	_, findings := simulate(t, fleet, fabric.Request{Config: cvsDefaultConfig()})
	namesExactly(t, fleet, findings)
}

func TestAUniformlySlowFleetFailsAgainstItsCeiling(t *testing.T) {
	fleet := HealthyFleet(16, 4, 1)
	fleet.Share = 0.87
	if _, f := only(t, fleet, fabric.Request{}); f.Kind != judge.BelowCeiling || f.Level != record.Fail || len(f.At) > 0 {
		t.Error(f)
	}
	if _, findings := simulate(t, fleet, fabric.Request{Sizes: []int64{32 << 10}}); findings != nil {
		t.Errorf("small messages have no ceiling: %s", summaries(findings))
	}
}

func TestEitherEngineTriesLargerMessagesBeforeItFailsAFleet(t *testing.T) {
	for _, engine := range []string{fabric.Perftest, fabric.Verbs} {
		fleet := HealthyFleet(16, 4, 1)
		fleet.Share = 0.88
		_, findings := simulate(t, fleet, fabric.Request{Engine: engine})
		if len(findings) != 1 || findings[0].Kind != judge.BelowCeiling || !strings.Contains(findings[0].Evidence[0], "1 MiB") {
			t.Errorf("%s: %s", engine, summaries(findings))
		}
	}
}

func TestRetestsHaveTheirHostsToThemselves(t *testing.T) {
	fleet := HealthyFleet(64, 4, 3)
	fleet.Plant(14, NodeFaults...)
	run, _ := simulate(t, fleet, fabric.Request{Config: cvsDefaultConfig()})
	partners := map[string]string{}
	retests := 0
	for _, r := range run.Records {
		if r.Attempt == 0 || r.Peer == nil || r.Details[linkpeers.DetailLoad] == linkpeers.LoadProbe {
			continue
		}
		retests++
		for _, ends := range [][2]string{{r.At.Host, r.Peer.Host}, {r.Peer.Host, r.At.Host}} {
			key := fmt.Sprint(r.Round, ends[0])
			if partners[key] != "" && partners[key] != ends[1] || r.Params["bidirectional"] == true {
				t.Fatalf("%+v, beside %s", r, partners[key])
			}
			partners[key] = ends[1]
		}
	}
	if retests == 0 {
		t.Error("nothing was retested")
	}
}

func TestAPortAtTheLimitDragsInNoPartner(t *testing.T) {
	for seed := range uint64(15) {
		fleet := HealthyFleet(8, 4, seed)
		fleet.Faults = []Fault{{Kind: SlowHost, At: record.Place{Host: Host(2)}, Speed: 0.89}}
		if _, findings := simulate(t, fleet, fabric.Request{}); fleet.FalselyBlamed(findings) != nil {
			t.Errorf("seed %d: %s", seed, summaries(findings))
		}
	}
}

// Virtual machines over TCP are as unsteady as this.
func TestASmallUnsteadyFleetFailsOnlyIfItIsSlow(t *testing.T) {
	failed, missed := 0, 0
	for seed := range uint64(100) {
		fleet := HealthyFleet(3, 1, seed)
		request := fabric.Request{Sizes: []int64{1024}, Tests: []string{"ib_write_bw"}}
		fleet.Noise, fleet.Share = 0.1, 0.6
		if _, findings := simulate(t, fleet, request); len(findings) > 0 && findings[0].Level == record.Fail {
			failed++
		}
		fleet.Faults = []Fault{{Kind: SlowHost, At: record.Place{Host: Host(1)}, Speed: 0.5}}
		if _, findings := simulate(t, fleet, request); !isNamed(fleet, fleet.Faults[0], findings...) {
			missed++
		}
	}
	if failed > 0 || missed > 0 {
		t.Errorf("of 100 fleets, %d healthy ones failed, and %d slow hosts were missed", failed, missed)
	}
}
