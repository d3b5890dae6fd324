package compare

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"ridgeline/internal/result"
)

// fitted are the params that a suite chooses to suit the machine.
func fitted(r *result.Record) []string {
	if r.Suite == result.BurnIn || r.IsRung() || r.Suite == result.Roofline && r.Case == result.Peak {
		return []string{result.ParamThreads, result.ParamSize, result.ParamBytes, result.ParamM, result.ParamN, result.ParamK}
	}
	return []string{result.ParamThreads}
}

// acrossMachines takes one host for another, where each run has just one.
func (m *matcher) acrossMachines() {
	for _, leftOut := range []func(*result.Record) []string{func(*result.Record) []string { return nil }, fitted} {
		m.loosely(looseWay{
			key: func(r *result.Record) string {
				names := slices.DeleteFunc(slices.Sorted(maps.Keys(r.Params)), func(name string) bool { return slices.Contains(leftOut(r), name) })
				peer := cmp.Or(r.Peer, new(result.Place))
				return strings.Join([]string{r.Suite, r.Case, r.Impl, r.At.Device, peer.Device, spell(r.Params, names), spellLabels(r.Labels)}, "\x00")
			},
			agree: func(before, after *result.Record) bool {
				return before.At.Host != after.At.Host || hostOf(before.Peer) != hostOf(after.Peer)
			},
			excuse: "some params follow from the machine",
		})
	}
}

// essentials are the params that every log of a suite gives.
var essentials = map[string][]string{
	result.Collective:  {"bytes", "dtype", "op", "in_place"},
	result.MoE:         {result.ParamExperts, result.ParamTopK, result.ParamTokens, result.ParamHidden},
	result.GroupedGEMM: {result.ParamM, result.ParamN, result.ParamK, result.ParamGroups, result.ParamRecipe},
}

// counterparts are the impls of ours that other tools' stand beside.
var counterparts = map[string]string{"rccl": "nccl", "pplx": "tuned", "torchao": "tuned"}

// acrossTools matches a log's case with one that it does not contradict. Labels such as shared-gpu must still agree.
func (m *matcher) acrossTools() {
	imported := func(run result.Run) bool {
		return slices.ContainsFunc(run.Records, func(r result.Record) bool { return r.Imported() })
	}
	if !imported(m.Old) && !imported(m.New) {
		return
	}
	m.loosely(looseWay{
		key: func(r *result.Record) string {
			impl := cmp.Or(counterparts[r.Impl], r.Impl)
			return strings.Join([]string{r.Suite, r.Case, impl, spell(r.Params, essentials[r.Suite]), spellLabels(r.Labels, result.LabelUnverified)}, "\x00")
		},
		agree: func(before, after *result.Record) bool {
			for name := range before.Params {
				// How a launcher spread the GPUs over processes is not the work.
				if after.Params[name] != nil && before.Params.Text(name) != after.Params.Text(name) && name != "gpus_per_process" {
					return false
				}
			}
			return before.Imported() || after.Imported()
		},
		excuse: "some params are not in a log",
	})
}
