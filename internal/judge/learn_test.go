package judge_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"ridgeline/internal/judge"
	"ridgeline/internal/judge/judgetest"
	"ridgeline/internal/record"
)

func baselinesOf(t *testing.T, j judge.Judge, runs ...record.Run) []record.Baseline {
	t.Helper()
	baselines, err := j.Baselines(runs, 0)
	if err != nil {
		t.Fatal(err)
	}
	return baselines
}

// driftingNode makes runs of one node, each of whose kernels drifts by 6% on all GPUs at once.
func driftingNode(random *rand.Rand, speed float64) record.Run {
	shifts := map[string]float64{}
	for _, kernel := range fleetKernels {
		shifts[kernel] = speed * math.Exp(0.06*random.NormFloat64())
	}
	return gpuFleet(1, 1, func(_, kernel string) float64 { return shifts[kernel] })
}

func TestExpectationsFromSeveralRunsAllowForTheirDrift(t *testing.T) {
	misses := func(run record.Run, baselines []record.Baseline) int {
		run.Override = &record.Expectations{Baselines: baselines}
		return min(strings.Count(judgetest.Verdicts(run), "below-expected"), 1)
	}
	const trials = 100
	var byOne, byFive, found int
	for seed := range uint64(trials) {
		random := rand.New(rand.NewPCG(seed, 0))
		var good []record.Run
		for range 5 {
			good = append(good, driftingNode(random, 1))
		}
		learnt := baselinesOf(t, judgetest.Judge, good...)
		unchanged := driftingNode(random, 1)
		byOne += misses(unchanged, baselinesOf(t, judgetest.Judge, good[0]))
		byFive += misses(unchanged, learnt)
		found += misses(driftingNode(random, 0.65), learnt)
	}
	if byOne < trials/3 || byFive > 2 || found < trials-2 {
		t.Errorf("of %d, an unchanged node fails %d by one run and %d by five; a slow one fails %d", trials, byOne, byFive, found)
	}
}

func TestSteadyRunsKeepTheUsualLimit(t *testing.T) {
	for _, b := range baselinesOf(t, judgetest.Judge, gpuFleet(1, 1, fullSpeed), gpuFleet(1, 2, fullSpeed), gpuFleet(1, 3, fullSpeed)) {
		if share := b.Limit / b.Median; share < 0.85 || share > 0.9 || b.Drift < 0.01 || b.Drift > 0.03 {
			t.Errorf("%+v", b)
		}
	}
}

func TestOnlyTheCasesOfEveryRunAreExpected(t *testing.T) {
	other := gpuFleet(1, 2, fullSpeed)
	other.Records = other.Records[:2]
	if baselines := baselinesOf(t, judgetest.Judge, gpuFleet(1, 1, fullSpeed), other); len(baselines) != 2 {
		t.Errorf("%d baselines", len(baselines))
	}
	for _, r := range other.Records {
		r.Params["size"] = 2048
	}
	_, err := judgetest.Judge.Baselines([]record.Run{gpuFleet(1, 1, fullSpeed), other}, 0)
	if err == nil || !strings.Contains(err.Error(), "same flags") {
		t.Errorf("runs of different sizes: %v", err)
	}
}
