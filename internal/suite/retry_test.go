package suite

import (
	"fmt"
	"strings"
	"testing"

	"ridgeline/internal/record"
)

func TestOneImplementationsFailureCostsOnlyItsOwnRecord(t *testing.T) {
	// A record is written as its status, and then perhaps its reason.
	parse := func(text string) (records []record.Record) {
		for i, word := range strings.Fields(text) {
			status, reason, _ := strings.Cut(word, ":")
			records = append(records, record.Record{Round: i, Status: record.Status(status), Reason: reason})
		}
		return records
	}
	for name, c := range map[string]struct{ together, alone, want string }{
		"one kernel faults":          {"error:a error:a error:a", "ok error:b ok", "ok error:b ok"},
		"a fault that does not last": {"error:a error:a error:a", "ok ok ok", "error:a error:a error:a"},
		"a wrong result stands":      {"wrong:w error:a error:a", "ok ok error:a", "wrong:w ok error:a"},
		"errors of their own":        {"error:a error:b ok", "ok error:c ok", "error:a error:b ok"},
	} {
		got := retrySeparately(parse(c.together), func(r record.Record) record.Record { return parse(c.alone)[r.Round] })
		if fmt.Sprint(got) != fmt.Sprint(parse(c.want)) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
