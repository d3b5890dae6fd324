package collective

import (
	"testing"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/runner"
	"ridgeline/internal/suite/placement/placementtest"
	"ridgeline/internal/suites/collective/results"
)

func TestEachNodeOfAJobRunsItsOwnAllReduce(t *testing.T) {
	sites := placementtest.CPUSites(t, 2)
	request := PresetRequest(device.CPU, true)
	request.Ranks = 8
	request.Sweep = Sweep{Min: 512, Max: 4096, Factor: 8}
	whole, err := NewPlan(request, sites)
	if err != nil {
		t.Fatal(err)
	}
	for model, want := range map[string]bool{"NVIDIA H200": true, "NVIDIA H200 NVL": false, "": false} {
		for _, r := range whole.job.Ranks {
			r.Info.Model = model
		}
		if needsNodeAllReduce(whole.job) != want {
			t.Errorf("with %q, needsNodeAllReduce is %v", model, !want)
		}
	}
	plan, err := planNodeAllReduce(whole.job, sites)
	if err != nil {
		t.Fatal(err)
	}
	records := runner.RunCase(t.Context(), plan.Next(nil)[0], nil, time.Minute)
	for _, site := range sites {
		site.ReleaseAll()
	}
	checkAllOK(t, records, 4)
	for i, r := range records {
		p := record.ParamsAs[results.Params](&r)
		if p.Nodes != 1 || p.Ranks != 4 || p.Bytes != 4096 || r.At.Host != sites[i/2].Host || r.Ranks != nil || results.Rules.HasBaseline(&r) {
			t.Errorf("%+v", r)
		}
	}
}
