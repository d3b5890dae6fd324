package judge

import (
	"fmt"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file describes the scope of a verdict: what the run left untested on purpose. The scope is printed beside the verdict.

// Scope says in a few words each way in which the runs tested less than the machines have, such as "2 of 8 GPUs".
func (j Judge) Scope(runs []record.Run, findings []record.Finding) (limits []string) {
	for _, run := range Map(runs, j.Bind) {
		if run.Manifest != nil && run.Manifest.Excerpt != nil {
			limits = append(limits, excerptScope(run.Manifest.Excerpt))
		}
		limits = append(limits, gpuScope(run), suiteScope(run))
		for _, suite := range j.Suites {
			if suite.ScopeLimit != nil {
				limits = append(limits, suite.ScopeLimit(run))
			}
		}
		if slices.ContainsFunc(run.Records, func(r record.Record) bool { return slices.Contains(r.Labels, record.LabelIsolatedGPUs) }) {
			limits = append(limits, "no peer access between the tasks' GPUs")
		}
	}
	hasGPUResults := func(run record.Run) bool {
		return slices.ContainsFunc(run.Records, func(r record.Record) bool { return !r.Imported() && isGPUName(r.At.Device) })
	}
	if len(partition.Filter(runs, hasGPUResults)) > 1 {
		limits = append(limits, "each run judged by itself")
	}
	if slices.ContainsFunc(findings, func(f record.Finding) bool { return f.Kind == KindUngated }) {
		limits = append(limits, "no threshold for the links' bandwidth")
	}
	return slices.DeleteFunc(partition.Unique(limits), func(limit string) bool { return limit == "" })
}

// gpuScope says how many of the GPUs any suite measured, or returns "" if that was all.
// It is "" for a retest, which suiteScope describes.
func gpuScope(run Run) string {
	if run.IsRetest() {
		return ""
	}
	measured := map[record.Place]bool{}
	largestGroup := 0
	computed := false
	// To read a GPU's state counts as testing it only in a run that does nothing else.
	onlyState := !slices.ContainsFunc(run.Records, func(r record.Record) bool { return !run.suites.isState(r.Suite) })
	for i := range run.Records {
		r := &run.Records[i]
		if run.suites.isState(r.Suite) && !onlyState {
			continue
		}
		computed = computed || !run.suites.isPairs(r.Suite)
		if !run.IsGPU(r.At.Device) || r.Status != record.OK && r.Status != record.Wrong {
			continue
		}
		measured[r.At] = true
		for _, rank := range r.Ranks {
			measured[rank.At] = true
		}
		if gpusUsed := run.suite(r.Suite).GPUsUsed; gpusUsed != nil {
			largestGroup = max(largestGroup, gpusUsed(r))
		}
	}
	present, granted := 0, false
	for _, node := range run.Inventory() {
		present += gpuCount(node)
		granted = granted || node.Bus != nil && node.Bus.GrantedBy != "" && node.Bus.NVIDIA == 0
	}
	tested := max(len(measured), largestGroup)
	chosen := !run.suites.selectionOf(run.Manifest).hasEveryGPU() && !slices.ContainsFunc(run.Inventory(), hasGPUsOnBus)
	switch {
	case !computed:
		return ""
	case tested < present:
		return fmt.Sprintf("%d of %s", tested, human.Plural(present, "GPU"))
	case tested > 0 && (granted || chosen):
		// The bus cannot be read, so there may be more.
		return "only the " + human.Plural(tested, "GPU") + " chosen"
	}
	return ""
}

func hasGPUsOnBus(node record.Node) bool { return node.Bus != nil && node.Bus.NVIDIA > 0 }

// gpuCount is how many GPUs a node has, whether or not they can be used.
func gpuCount(node record.Node) int {
	if node.Bus == nil {
		return len(node.GPUs())
	}
	return max(len(node.GPUs()), node.Bus.NVIDIA+node.Bus.AMD)
}

// suiteScope says how a run left suites out, or returns "".
func suiteScope(run Run) string {
	switch {
	case run.IsRetest():
		return "only what was retested"
	case run.Manifest.Subcommand() == "run" && run.Manifest.Flag("suite") != nil:
		return "only " + human.List(run.suites.selectionOf(run.Manifest).suites)
	}
	return ""
}
