package results

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// A job is one run's records from one set of ranks.
type job struct {
	title   string
	records []record.Record
}

func jobs(runs []record.Run) (all []job) {
	for _, run := range runs {
		calls := view.Filter(run.Records, func(r record.Record) bool { return r.Case != record.WholeDevice && !IsNarrowing(r) })
		for _, records := range partition.By(calls, jobKey) {
			j := job{"Collectives " + Setting(records[0]), records}
			if model := importedModel(records[0]); model != "" {
				j.title += ", " + model
			}
			if view.SeveralRuns(runs) {
				j.title += " (" + run.Name + ")"
			}
			all = append(all, j)
		}
	}
	return all
}

// importedModel is the GPU model that a log names. It is "" for our own records, whose models are in the inventory.
func importedModel(r record.Record) string {
	if !r.Imported() {
		return ""
	}
	return r.Details[record.DetailModel]
}

// jobKey keeps the groups of a split together, and different libraries and GPU models apart.
func jobKey(r record.Record) string {
	if split := r.Params.Text("split"); split != "" {
		return r.Impl + " split by " + split
	}
	return fmt.Sprint(r.Impl, r.Params.Text("ranks"), " on ", r.Params.Text("nodes"), " of ", importedModel(r))
}

// Setting says where a record's ranks are.
func Setting(r record.Record) string {
	ranks, _ := r.Params.Int("ranks")
	where := human.Plural(ranks, "rank")
	if nodes, known := r.Params.Int("nodes"); known {
		where += " on " + human.Plural(nodes, "node")
	}
	if split := r.Params.Text("split"); split != "" {
		where = "split by " + split
	}
	over := cmp.Or(r.Params.Text("transport"), r.Impl)
	if r.Impl == "nccl" || r.Impl == "rccl" {
		over = strings.ToUpper(r.Impl)
	}
	return human.Join(" ", human.Join(", ", view.Around("over ", over, ""), where), view.LabelTags(r))
}

// callKey is the same for records that differ only in the params that are named.
func callKey(r record.Record, names ...string) string {
	return fmt.Sprint(r.Suite, r.Case, r.Impl, r.At, r.Labels, view.ParamList(view.Without(r.Params, names...)))
}

func inPlace(r record.Record) bool { return r.Params.Text("in_place") == "true" }

func MessageBytes(r record.Record) float64 { return float64(view.IntParam(r, record.ParamBytes)) }

// ranks are from the records that end the job's groups.
func (j job) ranks() (ranks []record.Rank) {
	for _, r := range view.Filter(j.records, view.IsOK) {
		ranks = append(ranks, r.Ranks...)
	}
	slices.SortStableFunc(ranks, func(a, b record.Rank) int { return cmp.Compare(a.Rank, b.Rank) })
	return ranks
}

// slowestRanks goes by each one's best rate in a pair, since its other partners may be the slow ones. It keeps the order of a list that is short enough.
func slowestRanks(ranks []record.Rank, most int) []record.Rank {
	if len(ranks) <= most {
		return ranks
	}
	best := func(r record.Rank) (rate float64) {
		for _, p := range r.Probes {
			rate = max(rate, p.GBytes)
		}
		return rate
	}
	return slices.SortedStableFunc(slices.Values(ranks), func(a, b record.Rank) int { return cmp.Compare(best(a), best(b)) })[:most]
}

var rankColumns = []view.Column{{Name: "rank", Width: 5, Right: true}, {Name: "where", Width: 20}, {Name: "device", Width: 40}, {Name: "time", Width: 9, Right: true}, {Name: "in pairs", Width: 0}}

func rankCells(r record.Rank) []view.Cell {
	pairs := view.Distinct(r.Probes, func(p record.Probe) string { return fmt.Sprintf("%s with %d", view.ByteRate(p.GBytes), p.Partner) })
	return []view.Cell{
		{Text: fmt.Sprint(r.Rank)}, {Text: view.PlaceName(r.At)}, {Text: human.Join(" ", r.Model, r.Capability, r.PCI)},
		{Text: human.Microseconds(r.TimeUS)}, {Text: human.Join(", ", pairs...)},
	}
}

// library says which NCCL ran, and over what.
func (j job) library() string {
	r := j.records[0]
	if r.Details[record.DetailLibrary] == "" {
		return ""
	}
	return r.Variant + " from " + r.Details[record.DetailLibrary] + view.Around(", network between nodes: ", r.Details[record.DetailNetwork], "")
}

// agreement is the closing line.
func (j job) agreement() (string, view.Tone) {
	has := func(test func(record.Record) bool) bool { return slices.ContainsFunc(j.records, test) }
	switch ranks := len(j.ranks()); {
	case has(func(r record.Record) bool { return r.Status == record.Wrong }):
		return "Some results were wrong.", view.Bad
	case has(func(r record.Record) bool { return slices.Contains(r.Labels, record.LabelUnverified) }):
		return "The results were not checked.", view.Caution
	case has(func(r record.Record) bool { return !view.IsOK(r) }):
		return "The sweep did not reach its end.", view.Caution
	case !has(func(r record.Record) bool { return MessageBytes(r) > 0 }):
		return "Every size rounds down to nothing for so many ranks, so nothing was moved or checked.", view.Caution
	case ranks == 0:
		return "", view.Plain // the records end early, or are not ours
	case ranks == 1:
		return "The one rank's results are right.", view.Good
	default:
		return fmt.Sprintf("All %d ranks agree, and every element is right.", ranks), view.Good
	}
}
