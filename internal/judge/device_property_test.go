package judge_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"ridgeline/internal/judge"
	"ridgeline/internal/judge/judgetest"
	"ridgeline/internal/record"
)

// deviceFaults are speeds, by device and then by kernel.
type deviceFaults map[string]map[string]float64

func (f deviceFaults) speed(at, kernel string) float64 {
	if speed, slowed := f[at][kernel]; slowed {
		return speed
	}
	return 1
}

// worsen slows all of a random GPU, or all that uses its memory, by at least a fifth more.
func (f deviceFaults) worsen(random *rand.Rand, nodes int) {
	at := fmt.Sprintf("n%d cuda:%d", random.IntN(nodes), random.IntN(8))
	factor := []float64{0.78, 0.6, 0.4, 0.1, 0.02}[random.IntN(5)]
	memoryOnly := random.IntN(2) == 0
	speeds := map[string]float64{}
	for _, kernel := range fleetKernels {
		speeds[kernel] = f.speed(at, kernel)
		if kernel != "gemm" || !memoryOnly {
			speeds[kernel] *= factor
		}
	}
	f[at] = speeds
}

// failedParts are the places that the run's failures blame.
func failedParts(run record.Run) []string {
	var parts []string
	for _, f := range judgetest.Judge.Findings(run) {
		if f.Level == record.Fail {
			parts = append(parts, judge.Map(f.At, record.Place.String)...)
		}
	}
	slices.Sort(parts)
	return parts
}

func TestEverySlowGPUIsNamedHoweverManyThereAre(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 1))
		nodes := []int{1, 1, 2, 4}[seed%4]
		faults := deviceFaults{}
		// The standard needs an eighth of the fleet.
		for len(faults) < 7*nodes {
			faults.worsen(random, nodes)
			got := failedParts(gpuFleet(nodes, seed, faults.speed))
			if want := slices.Sorted(maps.Keys(faults)); !slices.Equal(got, want) {
				t.Fatalf("seed %d: %v are named, of %v", seed, got, faults)
			}
		}
	}
}

func TestHalfOfAFleetThatIsAFifthSlowerIsNamed(t *testing.T) {
	for nodes, slow := range map[int]int{1: 4, 32: 120} {
		faults := deviceFaults{}
		for i := range slow {
			speeds := map[string]float64{}
			for _, kernel := range fleetKernels {
				speeds[kernel] = 0.8
			}
			faults[fmt.Sprintf("n%d cuda:%d", i%nodes, i/nodes)] = speeds
		}
		if got := failedParts(gpuFleet(nodes, 1, faults.speed)); !slices.Equal(got, slices.Sorted(maps.Keys(faults))) {
			t.Errorf("%d of %d slow GPUs are named", len(got), slow)
		}
	}
}

func TestAHealthyFleetOfGPUsDrainsNothing(t *testing.T) {
	for _, nodes := range []int{2, 3, 8, 64, 1024} {
		for seed := range uint64(max(2, 200/nodes)) {
			// Each card has a speed of its own, beside each measurement's noise.
			random := rand.New(rand.NewPCG(seed, 2))
			own := map[string]float64{}
			run := gpuFleet(nodes, seed, func(at, _ string) float64 {
				if own[at] == 0 {
					own[at] = 1 + 0.015*random.NormFloat64()
				}
				return own[at]
			})
			if parts := failedParts(run); parts != nil {
				t.Errorf("%d nodes, seed %d: %v", nodes, seed, parts)
			}
		}
	}
}

func TestARunWithoutARequiredRecordNeverPasses(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 3))
		run := gpuFleet(1+int(seed%3), seed, fullSpeed)
		if judge.Verdict([]record.Run{run}, judgetest.Judge.Findings(run)) != record.Passed {
			t.Fatalf("seed %d: the whole run does not pass", seed)
		}
		lost := random.IntN(len(run.Records))
		at := run.Records[lost].At
		withoutDevice := run
		withoutDevice.Records = slices.DeleteFunc(slices.Clone(run.Records), func(r record.Record) bool { return r.At == at })
		findings := judgetest.Judge.Findings(withoutDevice)
		hosts := judgetest.Judge.Hosts([]record.Run{withoutDevice}, findings)
		if judge.Verdict([]record.Run{withoutDevice}, findings) != record.Incomplete || hosts[at.Host].State != judge.HostIncomplete {
			t.Errorf("seed %d: without %v: %v", seed, at, findings)
		}
		run.Manifest.Records = len(run.Records)
		run.Records = slices.Delete(run.Records, lost, lost+1)
		if judge.Verdict([]record.Run{run}, judgetest.Judge.Findings(run)) != record.Incomplete {
			t.Errorf("seed %d: it passes without record %d", seed, lost)
		}
	}
}

func TestRenamingAndReorderingHostsChangesNoDevicesVerdict(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 4))
		const nodes = 5
		faults := deviceFaults{}
		for range 1 + random.IntN(20) {
			faults.worsen(random, nodes)
		}
		run := gpuFleet(nodes, seed, faults.speed)
		removeGPUs(&run, random.IntN(nodes), 1)
		names := map[string]string{}
		for i, k := range random.Perm(nodes) {
			names[fmt.Sprint("n", i)] = fmt.Sprintf("rack-%c", 'a'+k)
		}
		want := judge.Map(failedParts(run), func(part string) string { return names[part[:2]] + part[2:] })
		slices.Sort(want)

		inventory := run.Manifest.Inventory
		for i := range inventory {
			inventory[i].Host = names[inventory[i].Host]
		}
		for i := range run.Records {
			run.Records[i].At.Host = names[run.Records[i].At.Host]
		}
		random.Shuffle(len(inventory), func(i, k int) { inventory[i], inventory[k] = inventory[k], inventory[i] })
		random.Shuffle(len(run.Records), func(i, k int) { run.Records[i], run.Records[k] = run.Records[k], run.Records[i] })
		run.Manifest.Required = judgetest.Judge.Require(run.Manifest, nil)
		if got := failedParts(run); !slices.Equal(got, want) {
			t.Errorf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}

// allBut slows every GPU of a fleet but the first few.
func allBut(healthy int, speed float64) func(at, kernel string) float64 {
	return func(at, _ string) float64 {
		var node, gpu int
		fmt.Sscanf(at, "n%d cuda:%d", &node, &gpu)
		if 8*node+gpu < healthy {
			return 1
		}
		return speed
	}
}

func TestAFleetThatIsNearlyAllSlowNeverPasses(t *testing.T) {
	for _, c := range []struct {
		healthy int
		speed   float64
		want    record.Verdict
	}{
		{4, 0.05, record.Failed},
		{2, 0.45, record.Failed},
		{4, 0.8, record.Incomplete},
		{1, 0.05, record.Incomplete},
	} {
		run := gpuFleet(8, 1, allBut(c.healthy, c.speed))
		if got := judge.Verdict([]record.Run{run}, judgetest.Judge.Findings(run)); got != c.want {
			t.Errorf("%d healthy GPUs of 64, the rest at %v: %v", c.healthy, c.speed, got)
		}
	}
}

func TestAFewNoisyGPUsWithManyCasesDrainNothing(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 5))
		noise := func(string, string) float64 { return 1 + 0.045*random.NormFloat64() }
		run := gpuFleet(1, seed, noise)
		for size := range 4 {
			for _, r := range gpuFleet(1, seed+uint64(1000*(size+1)), noise).Records {
				r.Params = record.Params{"size": size}
				run.Records = append(run.Records, r)
			}
		}
		removeGPUs(&run, 0, 4)
		if parts := failedParts(run); parts != nil {
			t.Errorf("seed %d: %v", seed, parts)
		}
	}
}

func TestGPUsAreComparedWithoutAnInventory(t *testing.T) {
	for want, speed := range map[string]func(at, kernel string) float64{
		"fail device [n1 cuda:7]": allBut(15, 0.8),
		"":                        allBut(16, 1),
	} {
		run := gpuFleet(2, 1, speed)
		run.Manifest = nil
		if got := judgetest.Verdicts(run); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	// A node whose GPUs are all slower may be of an older model.
	run := gpuFleet(2, 1, allBut(8, 0.5))
	run.Manifest = nil
	if got := judge.Verdict([]record.Run{run}, judgetest.Judge.Findings(run)); got != record.Incomplete {
		t.Error(got)
	}
}

func TestAGPUThatLacksACaseOfItsPeersIsIncomplete(t *testing.T) {
	run := gpuFleet(1, 1, allBut(8, 1))
	run.Records = run.Records[1:]
	if got := judgetest.Verdicts(run); got != "incomplete untested [n0 cuda:0]" {
		t.Error(got)
	}
}
