// Package pplx reads the table of pplx-kernels' all-to-all benchmark, which Ridgeline prints too.
package pplx

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"ridgeline/internal/format/logtext"
	"ridgeline/internal/record"
)

// Impl is that of the reference's dispatch and combine.
const Impl = "pplx"

// Landmark finds the line that names the columns.
var Landmark = logtext.LandmarkOf(`\bE\s+E/tok\s.*Dispatch_lat`, "Dispatch_lat")

var (
	parallelism = regexp.MustCompile(`^EP=(\d{1,7})\s+DP=(\d{1,7})\b`)
	ownHeading  = regexp.MustCompile(`^== MoE dispatch and combine(?: over (\S+))?`)
	timeAndRate = regexp.MustCompile(`\d\S{1,3}s\s+[\d.]+GB/s\s+\d`)
	shapeStart  = regexp.MustCompile(`^\d[\d\s]*$`)
	shapeParams = []string{record.ParamExperts, record.ParamTopK, record.ParamTokens, record.ParamHidden}
)

// Read returns a record for each call in each row.
func Read(text string) (records []record.Record) {
	var (
		calls     []string
		blank     = record.Record{Schema: record.Schema, Suite: record.MoE, Impl: Impl, Labels: []string{record.LabelUnverified}}
		transport string
		tabled    int
		unread    logtext.Unread
	)
	finish := func() {
		if calls != nil && tabled == len(records) {
			r := blank
			r.Case, r.Status, r.Reason, r.Metrics = record.Dispatch, record.Error, "the table has no rows", map[string]float64{}
			records = append(records, r)
		}
		calls = nil
	}
	blank.Params = record.Params{}
	for whole := range strings.Lines(text) {
		line := strings.TrimSpace(whole)
		if found := parallelism.FindStringSubmatch(line); found != nil {
			finish()
			ranks, _ := logtext.Count(found[1])
			dp, _ := logtext.Count(found[2])
			if blank.Params = (record.Params{record.ParamRanks: ranks, record.ParamDP: dp}); transport != "" {
				blank.Params[record.ParamTransport] = transport
			}
		} else if ownHeading.MatchString(line) {
			finish()
			line, blank.Labels = logtext.Labels(line)
			blank.Impl, transport = "tuned", ownHeading.FindStringSubmatch(line)[1]
		} else if strings.HasPrefix(line, "==") {
			finish()
		} else if Landmark(line) >= 0 {
			finish()
			calls, tabled = callNames(line), len(records)
		} else if row := readRow(blank, calls, strings.Fields(line), whole != line); row != nil {
			records = append(records, row...)
		} else if timeAndRate.MatchString(line) || calls != nil && !strings.HasSuffix(whole, "\n") && shapeStart.MatchString(line) {
			unread.Add(line)
		}
	}
	finish()
	if unread.Count > 0 {
		records = append(records, record.Unread(record.MoE, unread.Reason()))
	}
	return records
}

func callNames(line string) (calls []string) {
	for name := range strings.FieldsSeq(line) {
		if call, is := strings.CutSuffix(name, "_lat"); is {
			calls = append(calls, call)
		}
	}
	return calls
}

// readRow passes over a line that does not start with a shape.
func readRow(blank record.Record, calls, fields []string, ended bool) (records []record.Record) {
	if calls == nil || len(fields) < len(shapeParams) {
		return nil
	}
	params := maps.Clone(blank.Params)
	for i, name := range shapeParams {
		n, ok := logtext.Count(fields[i])
		if params[name] = n; !ok {
			return nil
		}
	}
	cells := cellsOf(fields[len(shapeParams):])
	if len(cells) > 0 && !strings.HasSuffix(cells[0], "s") && !slices.Contains(noFigure, cells[0]) {
		return nil
	}
	for i, call := range calls {
		r := blank
		r.Params, r.Metrics, r.Case = params, map[string]float64{}, strings.ToLower(call)
		if r.Case != record.Dispatch && r.Case != record.Combine {
			r.Case, r.Impl = record.AllToAll, cmp.Or(map[string]string{"Torch": "nccl", "OurDense": "tuned"}[call], r.Case)
		}
		if len(cells) < 4*(i+1) {
			r.Status, r.Reason = record.Error, "the row is cut off, or mixed with other output"
			return append(records, r)
		}
		readCall(&r, cells[4*i:][:4])
		// At the very end of a log, the last count may have lost digits. The call before moved as much, if it is dense too.
		if last := len(records) - 1; !ended && i == len(calls)-1 && last >= 0 && records[last].Case == r.Case && r.Metrics[record.Bytes] < records[last].Metrics[record.Bytes] {
			delete(r.Metrics, record.Bytes)
		}
		records = append(records, r)
	}
	return records
}

var noFigure = []string{"n/a", "WRONG", "FAILED"}

// cellsOf drops the sign between a time and its deviation, whatever an encoding has made of it.
func cellsOf(fields []string) (cells []string) {
	for _, field := range fields {
		if field = strings.TrimLeftFunc(field, func(r rune) bool { return r > '~' || r == '?' }); field != "" && field != "+/-" && field != "~" {
			cells = append(cells, field)
		}
	}
	return cells
}

// readCall takes the latency, its deviation, the bandwidth and the bytes.
func readCall(r *record.Record, cells []string) {
	if bytes, known := logtext.Count(cells[3]); known {
		r.Metrics[record.Bytes] = float64(bytes)
	}
	us, timed := microseconds(cells[0])
	switch {
	case cells[0] == "WRONG":
		r.Status, r.Reason = record.Wrong, "the table marks it as wrong"
	case cells[0] == "FAILED":
		r.Status, r.Reason = record.Error, "the table marks it as failed"
	case cells[0] == "n/a", r.Case == record.AllToAll && (strings.HasPrefix(cells[0], "nan") || timed && us == 0):
		r.Status, r.Reason = record.Skipped, "the table has no figure for it"
	case !timed || us == 0:
		r.Status, r.Reason = record.Error, fmt.Sprintf("the table gives %.30q as its time", cells[0])
	default:
		r.Status, r.Metrics[record.TimeUS] = record.OK, us
		if deviation, known := microseconds(cells[1]); known {
			r.Metrics[record.TimeStdevUS] = deviation
		}
		if rate, known := logtext.Figure(strings.TrimSuffix(cells[2], "GB/s")); known {
			r.Metrics[record.GBytes] = rate
		}
	}
}

// microseconds takes any spelling of mu.
func microseconds(cell string) (float64, bool) {
	digits, hasUnit := strings.CutSuffix(cell, "s")
	bare := strings.TrimRightFunc(digits, func(r rune) bool { return r > '~' || r == 'u' || r == '?' })
	us, known := logtext.Figure(bare)
	return us, known && hasUnit && bare != digits
}
