package stage

import (
	"sync"

	"ridgeline/internal/record"
)

// A keeper stores together all that has gathered during its last write. With a sync for each case, a thousand lanes would wait on the disk.
type keeper struct {
	store func([]record.Record) ([]record.Record, error)

	gathering sync.Mutex
	gathered  []record.Record

	writing sync.Mutex
	sofar   []record.Record
	err     error
}

// keep returns once the records are stored, by this call or by another.
func (k *keeper) keep(records []record.Record) (sofar []record.Record, err error) {
	k.gathering.Lock()
	k.gathered = append(k.gathered, records...)
	k.gathering.Unlock()

	k.writing.Lock()
	defer k.writing.Unlock()
	k.gathering.Lock()
	records, k.gathered = k.gathered, nil
	k.gathering.Unlock()
	if len(records) > 0 && k.err == nil {
		k.sofar, k.err = k.store(records)
	}
	return k.sofar, k.err
}
