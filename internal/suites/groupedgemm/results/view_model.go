package results

import (
	"cmp"
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// passes are in the order of torchao's columns.
var passes = [2]string{record.FwdBwd, record.Fwd}

func HasShape(r record.Record) bool {
	return r.Suite == record.GroupedGEMM && r.Case != record.WholeDevice
}
func IsBF16(r record.Record) bool { return r.Params.Text(record.ParamRecipe) == "bf16" }

// A study is one run's records from one device. Scaled-down shapes are a study of their own, so that no mean mixes them in.
type study struct {
	view.RunDevice
	name, model string
	records     []record.Record
}

func studies(runs []record.Run) (all []study) {
	for i, run := range runs {
		key := func(r record.Record) string { return fmt.Sprint(r.At, scaledDownTag(r)) }
		for _, records := range partition.By(view.Filter(run.Records, HasShape), key) {
			device, _ := run.Device(records[0].At)
			s := study{view.RunDevice{Run: i, At: records[0].At}, cmp.Or(view.PlaceName(records[0].At), "an unnamed device"), device.Model, records}
			if view.SeveralRuns(runs) {
				s.name += " (" + cmp.Or(run.Name, fmt.Sprint("run ", i+1)) + ")"
			}
			all = append(all, s)
		}
	}
	return all
}

// shapeKey is shared by every pass, recipe and impl of one shape and split.
func shapeKey(r record.Record) string {
	return fmt.Sprint(r.At, view.ParamList(view.Without(r.Params, record.ParamRecipe, record.ParamScale)))
}

// A contender is one recipe by one impl on one shape: a record for each of the passes. One that is missing has no status.
type contender [len(passes)]record.Record

// contenders takes the records of one shape. One that repeats an earlier record's pass starts another row.
func contenders(records []record.Record) (all []contender) {
	for _, same := range partition.By(records, contenderName) {
		first, seen := len(all), [len(passes)]int{}
		for _, r := range same {
			pass := max(slices.Index(passes[:], r.Case), 0)
			if first+seen[pass] == len(all) {
				all = append(all, contender{})
			}
			all[first+seen[pass]][pass] = r
			seen[pass]++
		}
	}
	return all
}

func (c contender) present() []record.Record {
	return view.Filter(c[:], func(r record.Record) bool { return r.Suite != "" })
}

func contenderName(r record.Record) string {
	if IsBF16(r) {
		return human.Join(" ", "bf16", r.Impl)
	}
	return RecipeName(r)
}
