package record

import (
	"slices"
	"strings"
	"testing"
)

func TestAReconnectionSupersedesOnlyItsNodesAbsence(t *testing.T) {
	record := func(name, host string, status Status, detail ...string) Record {
		r := Record{Case: name, At: Place{Host: host}, Status: status, Details: map[string]string{}}
		if detail != nil {
			r.Details[detail[0]] = detail[1]
		}
		return r
	}
	records := []Record{
		record("fault", "a", Error), record("wrong", "a", Wrong), record("cut", "c", Error, DetailLostHost, "a"),
		record(Unreachable, "a", Error), record("excluded", "a", Skipped, DetailFoundBad, "a cannot be reached"),
		record("cut", "b", Error, DetailLostHost, "b"), record(Unreachable, "b", Error),
	}
	records = append(records, Reconnections(records, func(host string) bool { return host != "b" })...)
	records = append(records, record(Unreachable, "a", Error))
	var kept []string
	for _, r := range DropSuperseded(slices.Clone(records)) {
		kept = append(kept, r.Case+" "+r.At.Host)
	}
	if got := strings.Join(kept, ", "); got != "fault a, wrong a, cut b, unreachable b, reconnected a, unreachable a" {
		t.Error(got)
	}
	if since := SinceReconnection(records); len(since) != 2 {
		t.Error(since)
	}
}
