package stage

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"slices"

	"ridgeline/internal/record"
	"ridgeline/internal/suite"
)

// checkpoints are what an earlier part of the run got done.
//
// A case's last record carries its mark, so the mark is on disk exactly when the whole case is. A file of its own could not promise that.
type checkpoints struct {
	marks map[string]bool
	// kept has the records of cases that may have been cut off, by digest.
	kept map[uint64]bool
}

func readCheckpoints(records []record.Record) checkpoints {
	c := checkpoints{map[string]bool{}, map[uint64]bool{}}
	for i := range records {
		if r := &records[i]; r.Ends != "" {
			c.marks[r.Ends] = true
		} else if r.Suite != record.Fabric {
			c.kept[digest(*r)] = true
		}
	}
	return c
}

func (c checkpoints) has(mark string) bool { return c.marks[mark] }

// markOf is "" for a case that has no records to stand for it. Its suite knows by itself where to go on.
func markOf(c suite.Case) string {
	if standIns := c.Unfinished(""); len(standIns) > 0 {
		return fmt.Sprintf("%016x", digest(standIns...))
	}
	return ""
}

// digest is of the records' identities, whether or not they have been through JSON.
func digest(records ...record.Record) uint64 {
	sum := fnv.New64a()
	for _, r := range records {
		labels := append([]string{}, r.Labels...)
		_ = json.NewEncoder(sum).Encode([]any{r.Suite, r.Case, r.Impl, r.Params, labels, r.At, r.Peer, r.Round, r.Attempt}) // the journal reports what JSON cannot hold
	}
	return sum.Sum64()
}

// seal marks a case's records, less those that were stored before its write was cut off.
func (c checkpoints) seal(records []record.Record, mark string) []record.Record {
	if mark == "" || len(records) == 0 {
		return records
	}
	last := records[len(records)-1]
	last.Ends = mark
	return append(slices.DeleteFunc(records[:len(records)-1], func(r record.Record) bool { return len(c.kept) > 0 && c.kept[digest(r)] }), last)
}
