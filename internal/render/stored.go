package render

import (
	"cmp"
	"io"
	"slices"

	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// Text prints stored runs as they were printed when they ran.
func Text(w io.Writer, style Style, in Input) error {
	in = in.inDeviceOrder()
	for _, run := range in.Runs {
		table := NewTable(w, style, in.Suites, run.Inventory())
		table.listing.Stored = run.Records
		if view.SeveralRuns(in.Runs) && view.HasMeasurements(run) {
			table.listing.Heading("Run " + run.Name)
		}
		if err := table.addStored(run.Records); err != nil {
			return err
		}
	}
	return Summary(w, style, in)
}

// addStored lists a finished run's records.
// Nodes that ran in parallel have interleaved their records in the journal, so it lists those first, node by node, and then the
// rest. It ignores the errors of Add, since the terminal keeps the first, and returns that.
func (t *Table) addStored(records []record.Record) error {
	batches := t.perDeviceBatches(records)
	if len(batches) < 2 {
		_ = t.Add(records...)
		t.Flush()
		return t.terminal.err
	}
	// The first reading of the nodes' state came before them.
	for len(records) > 0 && t.suites.Find(records[0].Suite).Scope == record.NodeState {
		_ = t.Add(records[0])
		records = records[1:]
	}
	var copies []record.Record
	for _, batch := range batches {
		copies = copies[:0]
		for _, r := range batch {
			copies = append(copies, *r)
		}
		_ = t.Add(copies...)
	}
	start := 0
	for i := range records {
		if t.isPerDevice(&records[i]) {
			_ = t.Add(records[start:i]...)
			start = i + 1
		}
	}
	_ = t.Add(records[start:]...)
	t.Flush()
	return t.terminal.err
}

// perDeviceBatches groups the per-device records by node, in the inventory's order.
// In a fleet it groups them by suite first, so that the lines of one suite stand together.
func (t *Table) perDeviceBatches(records []record.Record) [][]*record.Record {
	var perDevice []*record.Record
	var hosts view.NameSet
	for i := range records {
		if r := &records[i]; t.isPerDevice(r) {
			perDevice = append(perDevice, r)
			hosts.Add(r.At.Host)
		}
	}
	// A journal may have lost its inventory.
	if len(hosts.Names) > view.MaxNodesInFull {
		t.byNode = true
	}
	keyOf := func(r *record.Record) nodeSuite {
		if t.byNode {
			return nodeSuite{r.At.Host, r.Suite}
		}
		return nodeSuite{host: r.At.Host}
	}
	// Positions are negative, so that hosts outside the inventory come last.
	position := map[string]int{}
	for i, node := range t.listing.Inventory {
		position[node.Host] = i - len(t.listing.Inventory)
	}
	batches := partition.By(perDevice, keyOf)
	slices.SortStableFunc(batches, func(a, b []*record.Record) int {
		x, y := keyOf(a[0]), keyOf(b[0])
		return cmp.Or(t.suites.Index(x.suite)-t.suites.Index(y.suite), position[x.host]-position[y.host])
	})
	return batches
}
