package render

import (
	"bytes"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ridgeline/internal/record"
)

// mockExchanges are the records of each configuration, as a run hands them to its table. NVSHMEM is absent.
func mockExchanges(at record.Place, ranks int, transport string, labels ...string) (all [][]record.Record) {
	for _, layer := range [][3]float64{{64, 6, 2048}, {256, 8, 7168}} {
		for _, tokens := range []float64{1, 8, 32, 128} {
			var records []record.Record
			add := func(name, impl string, bytes float64) *record.Record {
				us := 12 + bytes*float64(ranks)/1.6e6
				records = append(records, record.Record{Suite: record.MoE, Case: name, Impl: impl, At: at, Status: record.OK, Labels: labels,
					Params: record.Params{"ranks": ranks, "dp": ranks, "nodes": 1 + ranks/9, "experts": layer[0], "top_k": layer[1], "hidden": layer[2], "tokens": tokens,
						"in_dtype": "e4m3", "out_dtype": "bf16", "routing": "uniform", "transport": transport},
					Metrics: metrics{record.TimeUS: us, record.TimeStdevUS: us / 20, record.TimeP99US: us * 1.3, record.Bytes: bytes, record.GBytes: bytes / us / 1e3}})
				r := &records[len(records)-1]
				if name != record.AllToAll {
					r.Metrics[record.WireMessages], r.Metrics[record.WireBytes], r.Metrics[record.PeerBytes] = float64(ranks/9*16), float64(ranks/9)*bytes/3, bytes/2
				}
				return r
			}
			row, dense := layer[2]*33/32, map[bool]string{true: tuned, false: "nccl"}[at.Device == "cpu"]
			dispatch := add(record.Dispatch, tuned, tokens*layer[1]*row).Metrics
			add(record.Combine, tuned, tokens*layer[1]*layer[2]*2)
			dispatch[record.SpeedupOverDense] = add(record.AllToAll, dense, tokens*layer[0]*row).Metrics[record.TimeUS] / dispatch[record.TimeUS]
			dispatch[record.RankImbalance], dispatch[record.ExpertImbalance], records[0].Details = 1+1/tokens, 1+3/tokens, map[string]string{record.DetailAgainst: dense}
			if dense != tuned {
				r := add(record.AllToAll, "nvshmem", tokens*layer[0]*row)
				r.Status, r.Reason, r.Metrics = record.Skipped, "its library is not installed", metrics{record.Bytes: r.Metrics[record.Bytes]}
			}
			all = append(all, records)
		}
	}
	return all
}

// moeInput has a wrong combine and a lost rank among its CPU's records.
func moeInput(host string) Input {
	gpu, cpu := record.Place{Host: host, Device: "cuda:0"}, mockExchanges(record.Place{Host: host, Device: "cpu"}, 16, "tcp", record.LabelHostMemory, record.LabelTCP)
	cpu[1][1].Status, cpu[1][1].Reason = record.Wrong, "token 3 on "+host+": got 1.5, want 1.25"
	cpu[7] = cpu[7][:1]
	cpu[7][0].Status, cpu[7][0].Reason = record.Error, "rank 2 on "+host+" was lost"
	all := slices.Concat(mockExchanges(gpu, 8, "streams", record.LabelSharedGPU), mockExchanges(gpu, 16, "ipc+nccl"), cpu)
	return Input{Runs: []record.Run{{Name: "runs/moe", Records: slices.Concat(all...)}}, Verdict: record.Failed}
}

func TestMoETextGolden(t *testing.T) {
	golden(t, "moe.txt", text(t, Style{Width: 100}, moeInput("n01")))
}

func TestMoERowsAppearAsEachConfigurationEnds(t *testing.T) {
	var live, stored bytes.Buffer
	all, table := mockExchanges(record.Place{Host: "n01", Device: "cuda:0"}, 8, "ipc"), NewTable(&live, Style{}, nil)
	for _, records := range all {
		records[0].Details[record.DetailSettled] = "no"
		must(t, table.Add(records...))
		lines := strings.Split(strings.TrimSpace(live.String()), "\n")
		if fields := strings.Fields(lines[len(lines)-1]); len(fields) != 24 || fields[2] != records[0].Params.Text("tokens") {
			t.Errorf("the last line is %q", fields)
		}
	}
	must(t, NewTable(&stored, Style{}, nil).Add(slices.Concat(all...)...))
	if live.String() != stored.String() || strings.Count(live.String(), "not installed") != 1 {
		t.Errorf("live:\n%s\nstored:\n%s", &live, &stored)
	}
}

// The published table, read into records of times and bytes alone, prints as itself but for its averaged bandwidths.
func TestThePublishedTablePrintsAsItself(t *testing.T) {
	published, err := os.ReadFile("../../../shared/data/published/pplx-all-to-all.txt")
	if err != nil {
		t.Skip(err)
	}
	number := func(field string) float64 {
		v, err := strconv.ParseFloat(strings.TrimSuffix(field, "μs"), 64)
		must(t, err)
		return v
	}
	var run record.Run
	var ranks float64
	for line := range strings.Lines(string(published)) {
		switch f := strings.Fields(line); len(f) {
		case 2:
			ranks = number(f[0][len("EP="):])
		case 24:
			for i, call := range [][2]string{{record.Dispatch, "pplx"}, {record.Combine, "pplx"}, {record.AllToAll, "nccl"}, {record.AllToAll, "nvshmem"}} {
				run.Records = append(run.Records, record.Record{Suite: record.MoE, Case: call[0], Impl: call[1], Status: record.OK,
					Params:  record.Params{"ranks": ranks, "experts": f[0], "top_k": f[1], "tokens": f[2], "hidden": f[3]},
					Metrics: metrics{record.TimeUS: number(f[4+5*i]), record.TimeStdevUS: number(f[6+5*i]), record.Bytes: number(f[8+5*i])}})
			}
		}
	}
	ours, rates := regexp.MustCompile(`(?m)^[#=].*`), regexp.MustCompile(`[\d.]+GB/s`)
	tables := func(s string) string {
		return strings.Join(strings.Fields(rates.ReplaceAllString(ours.ReplaceAllString(s, ""), "rate")), " ")
	}
	got := text(t, Style{}, Input{Runs: []record.Run{run}})
	wantWords(t, tables(got), tables(string(published)))
	wantWords(t, got, "9150.6μs ± 77.6μs 0.827GB/s", "dispatch is ≈0.37× as fast as NCCL's all-to-all")
}

func TestDenseIsCalledFasterOnlyBeyondTheInterval(t *testing.T) {
	all := mockExchanges(record.Place{Host: "n01", Device: "cpu"}, 4, "shm")
	for i, speedup := range map[int][3]float64{0: {0.5, 0.6, 0.7}, 1: {0.8, 0.9, 1.1}, 7: {4, 5, 7}} {
		for j, suffix := range []string{"_low", "", "_high"} {
			all[i][0].Metrics[record.SpeedupOverDense+suffix] = speedup[j]
		}
	}
	wantWords(t, summaryText(t, Input{Runs: []record.Run{{Records: slices.Concat(all...)}}}),
		"dispatch is 5.00× as fast as Ridgeline's own all-to-all (4.00× to 7.00×). The dense all-to-all is the faster in 1 of 8 configurations.")
}

func TestMoECSVHasBytesButNoSpeedWhereACallDidNotRun(t *testing.T) {
	wantWords(t, csvText(t, moeInput("=n01")), "alltoall,nvshmem,8,8,1,64,6,1,2048,,,,,,,,135168,", "combine,tuned,16,16,2,64,6,8,2048,,,,,,,,196608,", ",'=n01,")
}

func TestMoEAndDistanceKeepControlCharactersOut(t *testing.T) {
	const name = "a\x1b[2J\r\u202e"
	for _, in := range []Input{moeInput(name), distanceInput(name, 2, 2)} {
		var page strings.Builder
		must(t, Files(in)[0].Write(&page))
		if all := text(t, Style{}, in) + page.String(); strings.ContainsAny(all, "\x1b\r\u202e") || !strings.Contains(all, `a\x1b[2J`) {
			t.Errorf("got %.2000q", all)
		}
	}
}

func TestDamagedMoERecordsStillRender(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10 {
		in := moeInput("n01")
		damage(random, &in.Runs[0])
		wantNoJunk(t, in)
	}
	bare := record.Record{Suite: record.MoE, Case: record.Dispatch, Status: record.OK, Metrics: metrics{record.TimeUS: 20, record.Bytes: 4e4}}
	wantWords(t, text(t, Style{}, Input{Runs: []record.Run{{Records: []record.Record{bare, bare}}}}),
		"NVSHMEM_bytes "+strings.Repeat("n/a n/a n/a n/a 20.0μs ± n/a 2.000GB/s 40000 "+strings.Repeat("n/a ± n/a n/a n/a ", 3), 2), "Dispatch takes 20.0 µs.")
}
