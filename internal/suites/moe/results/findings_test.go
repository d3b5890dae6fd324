package results_test

import (
	"strings"
	"testing"

	"ridgeline/internal/judge/judgetest"
	"ridgeline/internal/record"
	"ridgeline/internal/suites/moe/results"
)

// sparseAndDense is a dispatch and two baselines, with nothing but times.
func sparseAndDense(sparseUS, stdevUS float64) []record.Record {
	rec := func(name, impl string, us float64) record.Record {
		return record.Record{
			Suite: results.Name, Case: name, Impl: impl, Status: record.OK,
			Metrics: map[string]float64{record.TimeUS: us, record.TimeStdevUS: stdevUS},
			Params:  record.Params{"ranks": 16, "dp": 16, "experts": 256, "top_k": 8, "hidden": 7168, "tokens": 128},
		}
	}
	return []record.Record{rec(results.Dispatch, "tuned", sparseUS),
		rec(results.AllToAll, "nvshmem", 3500), rec(results.AllToAll, "nccl", 3000)}
}

func TestSparseSlowerThanDenseIsAWarning(t *testing.T) {
	findings := judgetest.Judge.Findings(record.Run{Records: sparseAndDense(9000, 100)})
	if len(findings) != 1 {
		t.Fatal(findings)
	}
	if f := findings[0]; f.Level != record.Warn || !strings.Contains(f.Summary, "moe at EP=16: 9000 µs to dispatch, dense all-to-all 3000") ||
		f.Evidence[0] != "dispatch of 128 tokens of (256, 8, 7168) at EP=16 DP=16: 9.00 ms, where the nccl all-to-all takes 3.00 ms" ||
		f.Reproduce != "ridgeline moe --ep 16 --dp 16 --experts 256 --top-k 8 --hidden 7168 --tokens 128" {
		t.Errorf("%+v", f)
	}
}

func TestSparseMayLoseWhereThatMeansNothing(t *testing.T) {
	for name, change := range map[string]func(*record.Record){
		"by little":        func(r *record.Record) { r.Metrics[record.TimeUS] = min(r.Metrics[record.TimeUS], 3400) },
		"within the noise": func(r *record.Record) { r.Metrics[record.TimeStdevUS] = 4000 },
		"or its interval":  func(r *record.Record) { r.Metrics[results.SpeedupOverDense+"_high"] = 1.1 },
		"a tiny size":      func(r *record.Record) { r.Params["tokens"], r.Params["hidden"] = 1, 2048 },
		"hardly sparse":    func(r *record.Record) { r.Params["top_k"] = 200 },
		"one rank":         func(r *record.Record) { r.Params["ranks"] = 1 },
		"a shared card":    func(r *record.Record) { r.Labels = []string{record.LabelSharedGPU} },
		"too few cores":    func(r *record.Record) { r.Labels = []string{record.LabelOversubscribed} },
		"to another size": func(r *record.Record) {
			r.Params["tokens"] = map[bool]int{true: 128, false: 8}[r.Case == results.Dispatch]
		},
	} {
		records := sparseAndDense(9000, 100)
		for i := range records {
			change(&records[i])
		}
		if findings := judgetest.Judge.Findings(record.Run{Records: records}); len(findings) > 0 {
			t.Errorf("%s: %+v", name, findings)
		}
	}
}

func TestAWrongCombineBlamesItsRankAndCanBeRunAgain(t *testing.T) {
	r := sparseAndDense(1, 0)[0]
	bad := record.Place{Host: "b", Device: "cuda:1"}
	r.Case, r.Status, r.Ranks = results.Combine, record.Wrong, []record.Rank{{}, {Rank: 1, At: bad, WrongElements: 1}}
	r.Details, r.Params["graph"], r.Params["capacity"] = map[string]string{record.DetailCommand: "--device cuda"}, true, 1.5
	findings := judgetest.Judge.Findings(record.Run{Records: []record.Record{r},
		Manifest: &record.Manifest{Seed: 7, Command: []string{"ridgeline", "moe", "--hosts", "a,b"}}})
	if len(findings) != 1 || findings[0].At[0] != bad || !strings.HasPrefix(findings[0].Reproduce, "ridgeline moe --device cuda --ep 16") ||
		!strings.HasSuffix(findings[0].Reproduce, "--capacity 1.5 --graph --hosts a,b --seed 7") {
		t.Errorf("%+v", findings)
	}
}
