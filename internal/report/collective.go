package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"ridgeline/internal/format/nccltests"
	"ridgeline/internal/measure"
	"ridgeline/internal/op"
	"ridgeline/internal/report/human"
	"ridgeline/internal/result"
)

// collective is the section of the collective suite.
type collective struct{}

// A job is one run's records from one set of ranks.
type job struct {
	title   string
	records []result.Record
}

func jobs(runs []result.Run) (all []job) {
	for _, run := range runs {
		calls := filter(run.Records, func(r result.Record) bool { return r.Case != wholeDevice })
		for _, records := range groupBy(calls, jobKey) {
			j := job{"Collectives " + setting(records[0]), records}
			if severalRuns(runs) {
				j.title += " (" + run.Name + ")"
			}
			all = append(all, j)
		}
	}
	return all
}

// jobKey keeps the groups of a split together.
func jobKey(r result.Record) string {
	if split := r.Params.Text("split"); split != "" {
		return r.Impl + " split by " + split
	}
	return fmt.Sprint(r.Impl, r.Params.Text("ranks"), " on ", r.Params.Text("nodes"))
}

// setting says where a record's ranks are.
func setting(r result.Record) string {
	ranks, _ := r.Params.Int("ranks")
	where := human.Plural(ranks, "rank")
	if nodes, known := r.Params.Int("nodes"); known {
		where += " on " + human.Plural(nodes, "node")
	}
	if split := r.Params.Text("split"); split != "" {
		where = "split by " + split
	}
	over := cmp.Or(r.Params.Text("transport"), r.Impl)
	if r.Impl == "nccl" {
		over = "NCCL"
	}
	return human.Join(" ", human.Join(", ", around("over ", over, ""), where), labelTags(r))
}

// callKey is the same for records that differ only in the params that are named.
func callKey(r result.Record, without ...string) string {
	params := maps.Clone(r.Params)
	for _, name := range without {
		delete(params, name)
	}
	return fmt.Sprint(r.Suite, r.Case, r.Impl, r.At, r.Labels, paramList(params))
}

func inPlace(r result.Record) bool { return r.Params.Text("in_place") == "true" }

func messageBytes(r result.Record) float64 {
	bytes, _ := r.Params.Int("bytes")
	return float64(bytes)
}

// A pair is one size, out of place and in place. A placement that is missing has no status.
type pair [2]result.Record

// firstPair takes the first record, and the second too if it is the same size in place.
func firstPair(records []result.Record) (p pair, taken int) {
	switch first := records[0]; {
	case inPlace(first):
		return pair{1: first}, 1
	case len(records) > 1 && inPlace(records[1]) && callKey(first, "in_place") == callKey(records[1], "in_place"):
		return pair{first, records[1]}, 2
	}
	return pair{records[0]}, 1
}

func (p pair) either() result.Record {
	if p[0].Status == "" {
		return p[1]
	}
	return p[0]
}

// names are nccl-tests' size, count, type, redop and root.
func (p pair) names() []string {
	params := p.either().Params
	return []string{
		cmp.Or(params.Text("bytes"), notApplicable), cmp.Or(params.Text("count"), notApplicable),
		cmp.Or(nccltests.TypeName(op.DType(params.Text("dtype"))), notApplicable), cmp.Or(params.Text("op"), "none"), cmp.Or(params.Text("root"), "-1"),
	}
}

const notApplicable = "n/a"

// placementFigures are nccl-tests' time, algbw, busbw and #wrong.
func placementFigures(r result.Record) []string {
	figures := []string{notApplicable, notApplicable, notApplicable, notApplicable}
	for i, name := range []string{result.TimeUS, result.AlgBW, result.BusBW} {
		if v, ok := metric(r, name); ok && v >= 1e5 {
			figures[i] = fmt.Sprintf("%.0f", v)
		} else if ok {
			figures[i] = fmt.Sprintf("%.2f", v)
		}
	}
	var wrong int64
	for _, rank := range r.Ranks {
		wrong += rank.WrongElements
	}
	if r.Status == result.Wrong && wrong == 0 {
		figures[3] = "differ"
	} else if r.Status == result.Wrong || isOK(r) && !slices.Contains(r.Labels, result.LabelUnverified) {
		figures[3] = fmt.Sprint(wrong)
	}
	return figures
}

// reasons are why either placement has no figures.
func (p pair) reasons() []string {
	return distinct(p[:], func(r result.Record) string {
		word, _ := outcome(r.Status)
		if r.Status == result.Error {
			word = "did not finish"
		}
		return around(word+": ", r.Reason, "")
	})
}

// A callSweep is one call, in one group, at every size and in both placements.
type callSweep []result.Record

func (j job) sweeps() (all []callSweep) {
	for _, records := range groupBy(filter(j.records, isOK), func(r result.Record) string { return callKey(r, "bytes", "count", "in_place") }) {
		all = append(all, records)
	}
	return all
}

func (s callSweep) name() string {
	params := s[0].Params
	reduction := params.Text("op")
	if reduction == "none" {
		reduction = ""
	}
	return human.Join(" ", s[0].Case, nccltests.TypeName(op.DType(params.Text("dtype"))), reduction,
		around("root ", params.Text("root"), ""), around("group ", params.Text("group"), ""))
}

// carried are the sizes that have a bandwidth.
func (s callSweep) carried(placedIn bool) []result.Record {
	return filter(s, func(r result.Record) bool {
		return inPlace(r) == placedIn && r.Metrics[result.BusBW] > 0 && r.Metrics[result.TimeUS] > 0 && messageBytes(r) > 0
	})
}

// usual are the sizes out of place, unless there is none.
func (s callSweep) usual() []result.Record {
	if sizes := s.carried(false); len(sizes) > 0 {
		return sizes
	}
	return s.carried(true)
}

func (s callSweep) fit() (measure.Fit, bool) {
	var bytes, seconds []float64
	for _, r := range s.usual() {
		bytes, seconds = append(bytes, messageBytes(r)), append(seconds, r.Metrics[result.TimeUS]/1e6)
	}
	return measure.FitTransfer(bytes, seconds)
}

// headline is the bus bandwidth at the largest size, and notes has the rest.
func (s callSweep) headline() (figure string, notes []string) {
	figure = notApplicable
	if sizes := s.usual(); len(sizes) > 0 {
		largest := slices.MaxFunc(sizes, func(a, b result.Record) int { return cmp.Compare(messageBytes(a), messageBytes(b)) })
		figure = marked(largest, shown(largest, result.BusBW, byteRate))
		notes = append(notes, "bus bandwidth at "+human.Bytes(messageBytes(largest))+around(", bus factor ", shown(largest, result.BusFactor, human.Figure), ""))
	} else if s[0].Params.Text("ranks") == "1" {
		notes = append(notes, oneRankNote)
	}
	if fit, ok := s.fit(); ok {
		notes = append(notes, fmt.Sprintf("fit: %s latency and %s algbw, worst miss %s",
			human.Microseconds(fit.Latency*1e6), human.SI(fit.Bandwidth, "B/s"), human.Percent(fit.WorstError)))
	}
	if tolerance := s[0].Details[result.DetailTolerance]; tolerance != "" {
		notes = append(notes, "tolerance: "+tolerance)
	}
	return figure, notes
}

const oneRankNote = "one rank checks the wiring and measures no link, so it has no bandwidth"

// ranks are from the records that end the job's groups.
func (j job) ranks() (ranks []result.Rank) {
	for _, r := range filter(j.records, isOK) {
		ranks = append(ranks, r.Ranks...)
	}
	slices.SortStableFunc(ranks, func(a, b result.Rank) int { return cmp.Compare(a.Rank, b.Rank) })
	return ranks
}

var rankColumns = []column{{"rank", 5, true}, {"where", 20, false}, {"device", 40, false}, {"time", 9, true}, {"in pairs", 0, false}}

func rankCells(r result.Rank) []cell {
	pairs := distinct(r.Probes, func(p result.Probe) string { return fmt.Sprintf("%s with %d", byteRate(p.GBytes), p.Partner) })
	return []cell{
		{Text: fmt.Sprint(r.Rank)}, {Text: placeName(r.At)}, {Text: human.Join(" ", r.Model, r.Capability, r.PCI)},
		{Text: human.Microseconds(r.TimeUS)}, {Text: human.Join(", ", pairs...)},
	}
}

// library says which NCCL ran, and over what.
func (j job) library() string {
	r := j.records[0]
	if r.Details[result.DetailLibrary] == "" {
		return ""
	}
	return r.Variant + " from " + r.Details[result.DetailLibrary] + around(", network between nodes: ", r.Details[result.DetailNetwork], "")
}

// agreement is the closing line.
func (j job) agreement() (string, tone) {
	has := func(test func(result.Record) bool) bool { return slices.ContainsFunc(j.records, test) }
	switch ranks := len(j.ranks()); {
	case has(func(r result.Record) bool { return r.Status == result.Wrong }):
		return "Some results were wrong.", bad
	case has(func(r result.Record) bool { return slices.Contains(r.Labels, result.LabelUnverified) }):
		return "The results were not checked.", caution
	case has(func(r result.Record) bool { return !isOK(r) }):
		return "The sweep did not reach its end.", caution
	case !has(func(r result.Record) bool { return messageBytes(r) > 0 }):
		return "Every size rounds down to nothing for so many ranks, so nothing was moved or checked.", caution
	case ranks == 0:
		return "", plain // the records end early, or are not ours
	case ranks == 1:
		return "The one rank's results are right.", good
	default:
		return fmt.Sprintf("All %d ranks agree, and every element is right.", ranks), good
	}
}
