package judge

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// Scope says in a few words each way in which the runs tested less than the machines have, such as "2 of 8 GPUs".
func scope(runs []record.Run, findings []record.Finding) (limits []string) {
	for _, run := range runs {
		limits = append(limits, gpuScope(run), suiteScope(run), portScope(run))
		if slices.ContainsFunc(run.Records, isUnchecked) {
			limits = append(limits, "results not verified")
		}
		if slices.ContainsFunc(run.Records, func(r record.Record) bool { return slices.Contains(r.Labels, record.LabelIsolatedGPUs) }) {
			limits = append(limits, "no peer access between the tasks' GPUs")
		}
	}
	if slices.ContainsFunc(findings, func(f record.Finding) bool { return f.Kind == "ungated" }) {
		limits = append(limits, "nothing gated the links' bandwidth")
	}
	return slices.DeleteFunc(partition.Unique(limits), func(limit string) bool { return limit == "" })
}

func isUnchecked(r record.Record) bool {
	return r.Suite == record.Collective && r.Status == record.OK && slices.Contains(r.Labels, record.LabelUnverified)
}

// gpuScope counts the GPUs that any suite measured. A retest says its own scope.
func gpuScope(run record.Run) string {
	if run.IsRetest() {
		return ""
	}
	measured := map[record.Place]bool{}
	var largestGroup int64
	computed := false
	for i := range run.Records {
		r := &run.Records[i]
		computed = computed || r.Suite != record.Fabric
		if !record.IsGPU(r.At.Device) || r.Status != record.OK && r.Status != record.Wrong {
			continue
		}
		measured[r.At] = true
		for _, rank := range r.Ranks {
			measured[rank.At] = true
		}
		if r.Suite == record.MoE && !slices.Contains(r.Labels, record.LabelSharedGPU) {
			ranks, _ := r.Params.Int(record.ParamRanks)
			largestGroup = max(largestGroup, ranks)
		}
	}
	present, granted := 0, false
	for _, node := range run.Inventory() {
		present += gpuCount(node)
		granted = granted || node.Bus != nil && node.Bus.GrantedBy != "" && node.Bus.NVIDIA == 0
	}
	tested := max(len(measured), int(largestGroup))
	chosen := !selectionOf(run.Manifest).hasEveryGPU() && !slices.ContainsFunc(run.Inventory(), hasGPUsOnBus)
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
	return max(len(node.GPUs()), node.Bus.NVIDIA) + node.Bus.AMD
}

func suiteScope(run record.Run) string {
	switch {
	case run.IsRetest():
		return "only what was retested"
	case run.Manifest.Subcommand() == "run" && run.Manifest.Flag("suite") != nil:
		return "only " + strings.Join(selectionOf(run.Manifest).suites, " and ")
	}
	return ""
}

func portScope(run record.Run) string {
	tested, leftOut := 0, 0
	for _, node := range run.Inventory() {
		tested += len(railsOf(node))
		for _, device := range node.Devices {
			if strings.HasSuffix(device.Facts[record.FactLeftOut], "-nic") {
				leftOut++
			}
		}
	}
	askedForTCP := func(value string) bool { return strings.HasPrefix(value, "tcp") }
	switch {
	case tested == 0:
		return ""
	case slices.ContainsFunc(slices.Concat(listFlag(run.Manifest, "engine"), listFlag(run.Manifest, "test")), askedForTCP):
		return "the fabric over TCP only"
	case leftOut > 0:
		return fmt.Sprintf("%d of %s", tested, human.Plural(tested+leftOut, "RDMA port"))
	}
	return ""
}
