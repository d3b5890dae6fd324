package perftest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"ridgeline/internal/record"
)

// A Directory names ports by their addresses. A side knows only its own device, so the other's log completes the picture.
type Directory struct {
	places map[string]record.Place
	// witnesses has the account that stands for each connection.
	witnesses map[[3]string]*Test
}

// NewDirectory takes every test of a run.
func NewDirectory(tests []*Test) Directory {
	d := Directory{map[string]record.Place{}, map[[3]string]*Test{}}
	for _, t := range tests {
		if t.local != "" && (t.Host != "" || d.places[t.local].Host == "") {
			d.places[t.local] = record.Place{Host: cmp.Or(t.Host, t.local), Device: t.Device}
		}
		// The client measures. The server repeats its figures, if it has any.
		if other := d.witnesses[t.link()]; other == nil || len(t.Rows) > len(other.Rows) || len(t.Rows) == len(other.Rows) && other.server && !t.server {
			d.witnesses[t.link()] = t
		}
	}
	return d
}

func (t *Test) link() [3]string {
	return [3]string{t.connection, min(t.local, t.remote), max(t.local, t.remote)}
}

// Silent is true of ib_read_lat's server, which prints no table.
func (t *Test) Silent() bool {
	return t.Tool == "ib_read_lat" && t.server && !t.tabled && t.trouble == nil && t.remote != ""
}

// Records leaves out the figures that the other side's account has too.
func (d Directory) Records(t *Test) (records []record.Record) {
	blank := d.blank(t)
	rows := t.Rows
	if t.trouble != nil && t.trouble.Echo && len(rows) > 0 {
		rows = rows[:len(rows)-1] // it was timed while the other side died
	}
	witness := d.witnesses[t.link()]
	repeats := t.connection != "" && witness != t
	seen := map[int64]bool{}
	for _, row := range rows {
		if repeats || seen[row.Bytes] && t.accounts > 1 {
			continue
		}
		r := sized(blank, row.Bytes)
		if seen[row.Bytes], r.Status, r.Metrics = true, record.OK, row.Metrics; strings.Contains(t.validation, "FAIL") {
			r.Status, r.Reason, r.Metrics = record.Wrong, t.validation, map[string]float64{}
		} else if why := r.Impossible(); why != "" && r.Case != record.Unknown {
			r = failed(r, Trouble{Cause: why})
		}
		records = append(records, r)
	}
	switch {
	case t.trouble != nil:
		records = append(records, failed(blank, *t.trouble))
	case len(t.Refused) > 0:
		for _, refused := range t.Refused {
			records = append(records, failed(sized(blank, refused.Bytes), Trouble{Cause: refused.Error()}))
		}
	case repeats:
	case t.cut:
		records = append(records, failed(blank, Trouble{Cause: "the log ends before its table does: the run was cut off, or hung"}))
	case len(t.Rows) == 0 && !t.Silent():
		records = append(records, failed(blank, Trouble{Cause: "the log ends before any result: the run was cut off, or failed and its errors went elsewhere"}))
	}
	return records
}

func (d Directory) blank(t *Test) record.Record {
	r := record.Record{Schema: record.Schema, Suite: record.Fabric, Case: t.Tool, Impl: "perftest", Params: record.Params{}, Details: map[string]string{}}
	if !record.IsLatency(t.Tool) && t.accounts > 0 {
		r.Params["bidirectional"] = t.Bidirectional
		if t.QPs > 0 {
			r.Params["qps"] = t.QPs
		}
	}
	if t.memory != "" {
		r.Params["memory"] = t.memory
	}
	if strings.HasPrefix(t.Device, "rxe") || strings.HasPrefix(t.Device, "siw") {
		r.Labels = append(r.Labels, record.LabelSoftwareRDMA)
	}
	if t.validation == "" {
		r.Labels = append(r.Labels, record.LabelUnverified)
	}
	server := record.Place{Host: cmp.Or(d.places[t.remote].Host, t.remote, record.Unknown), Device: d.places[t.remote].Device}
	client := record.Place{Host: cmp.Or(d.places[t.local].Host, t.Host, record.Unknown), Device: t.Device}
	if t.server {
		server, client = client, server
	}
	// A figure of both directions is the server's. A read's data flows from it too.
	if r.At, r.Peer = client, &server; t.Bidirectional || record.IsLatency(t.Tool) || t.Tool == "ib_read_bw" {
		r.At, r.Peer = server, &client
	}
	r.Labels = slices.Clip(r.Labels)
	return r
}

func sized(r record.Record, bytes int64) record.Record {
	r.Params = maps.Clone(r.Params)
	r.Params["bytes"] = bytes
	return r
}

func failed(r record.Record, trouble Trouble) record.Record {
	r.Status, r.Metrics, r.Details = record.Error, map[string]float64{}, map[string]string{}
	if !trouble.OnLink {
		r.Details[record.DetailCause] = record.CauseSetup
	}
	if trouble.Quote != "" {
		trouble.Cause += ` ("` + trouble.Quote + `")`
	}
	r.SetProblem(trouble.Cause, trouble.Fix)
	return r
}
