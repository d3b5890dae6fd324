package render

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"sync"

	"ridgeline/internal/record"
)

// Text prints stored runs as they were printed when they ran.
func Text(w io.Writer, style Style, in Input) error {
	// The table and the summary each read every record.
	var summary bytes.Buffer
	var summing sync.WaitGroup
	summing.Go(func() { _ = Summary(&summary, style, in) }) // a buffer takes all
	defer summing.Wait()
	for _, run := range in.Runs {
		table := NewTable(w, style, run.Inventory())
		if table.firstAttempt = record.FirstAttempt(run.Records); severalRuns(in.Runs) && measured(run) {
			table.heading("Run " + run.Name)
		}
		if table.addStored(run.Records); table.err != nil {
			return table.err
		}
	}
	summing.Wait()
	_, err := summary.WriteTo(w)
	return err
}

// addStored undoes the interleaving of the nodes that ran side by side. The table keeps any error.
func (t *Table) addStored(records []record.Record) {
	lanes := t.lanes(records)
	if len(lanes) < 2 {
		_ = t.Add(records...)
		t.Flush()
		return
	}
	var own []record.Record
	for _, lane := range lanes {
		own = own[:0]
		for _, i := range lane {
			own = append(own, records[i])
		}
		_ = t.Add(own...)
	}
	for start, end := 0, 0; start < len(records); start = end + 1 {
		for end = start; end < len(records) && !inLane(&records[end]); {
			end++
		}
		_ = t.Add(records[start:end]...)
	}
	t.Flush()
}

// lanes has the indexes of each node's records, with the nodes in the inventory's order.
// In a fleet it has those of each node's suite, suite by suite, so that like lines stand together.
func (t *Table) lanes(records []record.Record) (lanes [][]int32) {
	order, index := map[string]int{}, map[[2]string]int{}
	for i, node := range t.inventory {
		order[node.Host] = i - len(t.inventory)
	}
	hosts := sample{}
	for i := 0; t.digests == nil && i < len(records) && len(hosts.names) <= mostNodesInFull; i++ {
		if inLane(&records[i]) {
			hosts.add(records[i].At.Host)
		}
	}
	if len(hosts.names) > mostNodesInFull { // a journal without its inventory
		t.digests = map[[2]string]*digest{}
	}
	keyOf := func(r *record.Record) (key [2]string) {
		if key[0] = r.At.Host; t.digests != nil {
			key[1] = r.Suite
		}
		return key
	}
	for i := range records {
		if r := &records[i]; inLane(r) {
			lane, seen := index[keyOf(r)]
			if !seen {
				lane, index[keyOf(r)], lanes = len(lanes), len(lanes), append(lanes, nil)
			}
			lanes[lane] = append(lanes[lane], int32(i))
		}
	}
	slices.SortStableFunc(lanes, func(a, b []int32) int {
		x, y := keyOf(&records[a[0]]), keyOf(&records[b[0]])
		return cmp.Or(slices.Index(record.Stages, x[1])-slices.Index(record.Stages, y[1]), order[x[0]]-order[y[0]])
	})
	return lanes
}
