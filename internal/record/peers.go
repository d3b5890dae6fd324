package record

// A PeerGroup is the records of one case on one model of device. Healthy hardware gives them all the same result.
type PeerGroup struct {
	// Baseline names the case and the model. GroupPeers leaves its metric and values unset.
	Baseline
	Records []*Record
}

// BaselineOn names the record's peer group, given the model of its device.
func (r *Record) BaselineOn(model string) Baseline {
	return Baseline{Suite: r.Suite, Case: r.Case, Impl: r.Impl, Params: r.Params, Labels: r.Labels, Model: model}
}

// GroupPeers groups the wanted records by Baseline.Subject, in the order that they first appear. models is by device, and may be nil.
func GroupPeers(records []Record, models map[Place]string, wanted func(*Record) bool) []*PeerGroup {
	var groups []*PeerGroup
	bySubject := map[string]*PeerGroup{}
	for i := range records {
		r := &records[i]
		if !wanted(r) {
			continue
		}
		baseline := r.BaselineOn(models[r.At])
		subject := baseline.Subject()
		group := bySubject[subject]
		if group == nil {
			group = &PeerGroup{Baseline: baseline}
			bySubject[subject] = group
			groups = append(groups, group)
		}
		group.Records = append(group.Records, r)
	}
	return groups
}
