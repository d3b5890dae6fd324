package record

// Names on the records that are read from other tools' logs. docs/results.md lists them.
const (
	// Unknown is the host, or the collective, that a log does not name.
	Unknown = "unknown"

	// CPUTimeUS takes the place of TimeUS where nccl-tests timed only the enqueueing.
	CPUTimeUS = "cpu_time_us"

	// Keys of Record.Details.
	DetailImportedFrom = "imported_from" // the log's path
	DetailWrongCount   = "wrong_count"   // nccl-tests' #wrong, or its largest error
	DetailUnderMinimum = "under_minimum" // the mean bus bandwidth that failed NCCL_TESTS_MIN_BW
)

// Imported reports whether the record was read from a log.
func (r *Record) Imported() bool { return r.Details[DetailImportedFrom] != "" }

// Unread makes the error record that stands for a log, or a part of one, from which no result could be read.
// It keeps the run from passing, and blames no host. Its suite is left to the caller.
func Unread(reason string) Record {
	return Record{
		Schema: Schema, Case: WholeDevice, Params: Params{}, At: Place{Host: Unknown}, Metrics: map[string]float64{},
		Status: Error, Reason: reason, Details: map[string]string{DetailCause: CauseSetup},
	}
}
