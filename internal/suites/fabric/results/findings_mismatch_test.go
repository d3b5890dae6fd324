package results

import "testing"

func TestOnePortsValueDoesNotStandForAnothers(t *testing.T) {
	ports := []mismatchedPort{{value: "1024", standard: "4096"}, {value: "2048", standard: "4096"}}
	if got := mismatchSymptom(ports); got != "1024 or 2048, peers have 4096" {
		t.Error(got)
	}
}
