package runner

import (
	"slices"

	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// hostCPUs says where `run` may leave out the CPU's longer tests, which acceptance of a GPU node does not need.
// It goes by the run's own requirements and expectations, so what it leaves out cannot make the run incomplete.
type hostCPUs struct {
	hasGPUs map[string]bool
	// askedFor has the suites that must measure a host's CPU.
	askedFor map[suiteHost]bool
}

type suiteHost struct{ suite, host string }

func (r *runner) hostCPUsOf(inventory []record.Node) hostCPUs {
	manifest := r.Manifest
	manifest.Inventory = inventory
	required := r.Judge.Require(&manifest, r.Failures)
	expected := r.run.Expected()
	expected.SetFile(r.Expected)

	h := hostCPUs{hasGPUs: map[string]bool{}, askedFor: map[suiteHost]bool{}}
	for _, requirement := range required {
		if slices.Contains(requirement.Devices, record.CPU) {
			h.askedFor[suiteHost{requirement.Suite, requirement.Host}] = true
		}
	}
	suitesByModel := map[string]map[string]bool{}
	for _, baseline := range expected.Baselines {
		if suitesByModel[baseline.Model] == nil {
			suitesByModel[baseline.Model] = map[string]bool{}
		}
		suitesByModel[baseline.Model][baseline.Suite] = true
	}
	for _, node := range inventory {
		h.hasGPUs[node.Host] = node.GPUs() != nil
		for _, device := range node.Devices {
			if !device.Is(record.ClassCPU) {
				continue
			}
			for suiteName := range suitesByModel[device.Model] {
				h.askedFor[suiteHost{suiteName, node.Host}] = true
			}
		}
	}
	return h
}

// isOptional reports whether a suite may leave out a host's CPU.
func (h hostCPUs) isOptional(suiteName, host string) bool {
	return h.hasGPUs[host] && !h.askedFor[suiteHost{suiteName, host}]
}

// cpuLeftOut returns the record of a suite that did not run on a host's CPU.
func cpuLeftOut(suiteName, host string) record.Record {
	return suite.LeftOut(suiteName, record.Place{Host: host, Device: record.CPU}, suite.ErrCPUOnRequest)
}
