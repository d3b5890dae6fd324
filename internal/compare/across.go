package compare

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"ridgeline/internal/record"
)

// fitted are the params that a suite chooses to suit the machine.
func fitted(r *record.Record) []string {
	if r.Suite == record.BurnIn || r.IsRung() || r.Suite == record.Roofline && r.Case == record.Peak {
		return []string{record.ParamThreads, record.ParamSize, record.ParamBytes, record.ParamM, record.ParamN, record.ParamK}
	}
	return []string{record.ParamThreads}
}

// acrossMachines takes one host for another, where each run has just one.
func (m *matcher) acrossMachines() {
	for _, leftOut := range []func(*record.Record) []string{func(*record.Record) []string { return nil }, fitted} {
		m.loosely(looseWay{
			key: func(r *record.Record) string {
				names := slices.DeleteFunc(slices.Sorted(maps.Keys(r.Params)), func(name string) bool { return slices.Contains(leftOut(r), name) })
				peer := cmp.Or(r.Peer, new(record.Place))
				return strings.Join([]string{r.Suite, r.Case, r.Impl, r.At.Device, peer.Device, spell(r.Params, names), spellLabels(r.Labels)}, "\x00")
			},
			agree: func(before, after *record.Record) bool {
				return before.At.Host != after.At.Host || hostOf(before.Peer) != hostOf(after.Peer)
			},
			excuse: "some params follow from the machine",
		})
	}
}

// essentials are the params that every log of a suite gives.
var essentials = map[string][]string{
	record.Collective:  {"bytes", "dtype", "op", "in_place"},
	record.MoE:         {record.ParamExperts, record.ParamTopK, record.ParamTokens, record.ParamHidden},
	record.GroupedGEMM: {record.ParamM, record.ParamN, record.ParamK, record.ParamGroups, record.ParamRecipe},
}

// counterparts are the impls of ours that other tools' stand beside.
var counterparts = map[string]string{"rccl": "nccl", "pplx": "tuned", "torchao": "tuned"}

// acrossTools matches a log's case with one that it does not contradict. Labels such as shared-gpu must still agree.
func (m *matcher) acrossTools() {
	imported := func(run record.Run) bool {
		return slices.ContainsFunc(run.Records, func(r record.Record) bool { return r.Imported() })
	}
	if !imported(m.Old) && !imported(m.New) {
		return
	}
	m.loosely(looseWay{
		key: func(r *record.Record) string {
			impl := cmp.Or(counterparts[r.Impl], r.Impl)
			return strings.Join([]string{r.Suite, r.Case, impl, spell(r.Params, essentials[r.Suite]), spellLabels(r.Labels, record.LabelUnverified)}, "\x00")
		},
		agree: func(before, after *record.Record) bool {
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
