package collective

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"ridgeline/internal/device"
	"ridgeline/internal/record"
	"ridgeline/internal/runner"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/placement/placementtest"
)

func TestOnlyASlowGroupIsRunAgainInPairs(t *testing.T) {
	sites := placementtest.CPUSites(t, 4)
	request := PresetRequest(device.CPU, true)
	request.Sweep = Sweep{Min: 4096, Max: 4096}
	plan, err := NewPlan(request, sites)
	if err != nil {
		t.Fatal(err)
	}
	narrowing := func(slow bool) *Narrowing {
		return plan.Narrowing(sites, func([]record.Record, *record.Record) (bool, float64) { return slow, 0 })
	}
	var records []record.Record
	for _, s := range []suite.Plan{plan, narrowing(false), narrowing(true)} {
		// Timing noise decides which retests would follow the two rounds of pairs, so the test stops before them.
		for batch := s.Next(records); batch != nil && len(records) < 6; batch = s.Next(records) {
			records = append(records, runner.RunCase(t.Context(), batch[0], nil, time.Minute)...)
		}
		for _, site := range sites {
			site.ReleaseAll()
		}
	}
	checkAllOK(t, records, 6)
	var got []string
	for _, r := range records[2:] {
		got = append(got, fmt.Sprint(r.Round, " ", r.Details[record.DetailHosts], " ", r.Params["ranks"]))
	}
	if want := []string{"1 node[0-1] 2", "1 node[2-3] 2", "2 node[0,3] 2", "2 node[1-2] 2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
