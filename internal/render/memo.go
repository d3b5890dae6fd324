package render

import (
	"sync"

	"ridgeline/internal/record"
	"ridgeline/internal/render/links"
)

// Remembering returns an input whose renderings share what each would otherwise work out from all the records.
// Its runs and findings must not change after that.
func (in Input) Remembering() Input {
	in.memo = new(sync.Map)
	return in
}

// A subject is one piece of work on one list of records.
type subject struct {
	work    string
	first   *record.Record
	records int
}

func remembered[T any](in Input, work string, records []record.Record, compute func() T) T {
	if in.memo == nil || len(records) == 0 {
		return compute()
	}
	once, _ := in.memo.LoadOrStore(subject{work, &records[0], len(records)}, sync.OnceValue(compute))
	return once.(func() T)()
}

func (in Input) links(run record.Run) *links.Fleet {
	return remembered(in, "links", run.Records, func() *links.Fleet { return links.Read(run, record.FirstAttempt(run.Records)) })
}
