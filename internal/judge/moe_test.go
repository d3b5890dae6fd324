package judge

import (
	"strings"
	"testing"

	"ridgeline/internal/result"
)

// contest is a dispatch and two baselines, with nothing but times.
func contest(sparseUS, stdevUS float64) []result.Record {
	record := func(name, impl string, us float64) result.Record {
		return result.Record{
			Suite: result.MoE, Case: name, Impl: impl, Status: result.OK, Metrics: map[string]float64{result.TimeUS: us, result.TimeStdevUS: stdevUS},
			Params: result.Params{"ranks": 16, "dp": 16, "experts": 256, "top_k": 8, "hidden": 7168, "tokens": 128},
		}
	}
	return []result.Record{record(result.Dispatch, "tuned", sparseUS), record(result.AllToAll, "nvshmem", 3500), record(result.AllToAll, "nccl", 3000)}
}

func TestSparseSlowerThanDenseIsAWarning(t *testing.T) {
	findings := Judge(result.Run{Records: contest(9000, 100)})
	if len(findings) != 1 {
		t.Fatal(findings)
	}
	if f := findings[0]; f.Level != result.Warn || !strings.Contains(f.Summary, "at EP=16, dispatch takes up to 3.00 times") ||
		f.Evidence[0] != "dispatch of 128 tokens of (256, 8, 7168) at EP=16 DP=16: 9.00 ms, where the nccl all-to-all takes 3.00 ms" ||
		f.Reproduce != "ridgeline moe --ep 16 --dp 16 --experts 256 --top-k 8 --hidden 7168 --tokens 128" {
		t.Errorf("%+v", f)
	}
}

func TestSparseMayLoseWhereThatMeansNothing(t *testing.T) {
	for name, change := range map[string]func(*result.Record){
		"by little":        func(r *result.Record) { r.Metrics[result.TimeUS] = min(r.Metrics[result.TimeUS], 3400) },
		"within the noise": func(r *result.Record) { r.Metrics[result.TimeStdevUS] = 4000 },
		"or its interval":  func(r *result.Record) { r.Metrics[result.SpeedupOverDense+"_high"] = 1.1 },
		"a tiny size":      func(r *result.Record) { r.Params["tokens"], r.Params["hidden"] = 1, 2048 },
		"hardly sparse":    func(r *result.Record) { r.Params["top_k"] = 200 },
		"one rank":         func(r *result.Record) { r.Params["ranks"] = 1 },
		"a shared card":    func(r *result.Record) { r.Labels = []string{result.LabelSharedGPU} },
		"too few cores":    func(r *result.Record) { r.Labels = []string{result.LabelOversubscribed} },
		"to another size": func(r *result.Record) {
			r.Params["tokens"] = map[bool]int{true: 128, false: 8}[r.Case == result.Dispatch]
		},
	} {
		records := contest(9000, 100)
		for i := range records {
			change(&records[i])
		}
		if findings := Judge(result.Run{Records: records}); len(findings) > 0 {
			t.Errorf("%s: %+v", name, findings)
		}
	}
}

func TestAWrongCombineBlamesItsRankAndCanBeRunAgain(t *testing.T) {
	r, bad := contest(1, 0)[0], result.Place{Host: "b", Device: "cuda:1"}
	r.Case, r.Status, r.Ranks = result.Combine, result.Wrong, []result.Rank{{}, {Rank: 1, At: bad, WrongElements: 1}}
	r.Details, r.Params["graph"], r.Params["capacity"] = map[string]string{result.DetailCommand: "--device cuda"}, true, 1.5
	findings := Judge(result.Run{Records: []result.Record{r}, Manifest: &result.Manifest{Seed: 7, Command: []string{"ridgeline", "moe", "--hosts", "a,b"}}})
	if len(findings) != 1 || findings[0].At[0] != bad || !strings.HasPrefix(findings[0].Reproduce, "ridgeline moe --device cuda --ep 16") ||
		!strings.HasSuffix(findings[0].Reproduce, "--capacity 1.5 --graph --hosts a,b --seed 7") {
		t.Errorf("%+v", findings)
	}
}
