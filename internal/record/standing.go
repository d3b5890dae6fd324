package record

// IsCase is false of a user's own point, of evidence, and of a part of a longer case.
func (r *Record) IsCase() bool { return !r.Supplied() && !r.QuotesKernelLog() && !r.IsWindow() }

// CountedStatus is how a record counts in every tally. A node or a port that was found unfit to test began no case, so it is Skipped.
func (r *Record) CountedStatus() Status {
	switch {
	case r.Status == Skipped, r.Suite == Fabric && r.Peer == nil:
		return Skipped
	case r.Status == OK, r.Status == Wrong:
		return r.Status
	}
	return Error
}
