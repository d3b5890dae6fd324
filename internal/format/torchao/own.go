package torchao

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"ridgeline/internal/format/logtext"
	"ridgeline/internal/record"
)

// An ownTable reads Ridgeline's table. Its blank cells leave only a figure's position to say what it is.
type ownTable struct {
	at record.Place
	// ends are where the columns end: bf16's time, the recipe's, the speedup and the rate, for each pass.
	ends []int
	// shape is one that was too wide to share its line.
	shape []string
	// row is how many records the last row gave. Its labels are under it.
	row int
}

var (
	ownDevice  = regexp.MustCompile(`^== (\S+) (cpu|cuda:\d+)\b`)
	ownShape   = regexp.MustCompile(`^  (\d{1,9}),(\d{1,9}),(\d{1,9}),(\d{1,9})\b`)
	ownRecipe  = regexp.MustCompile(`^[\d, ]{20,}(bf16|mxfp8|fp8-[a-z]+)(?: (tuned|vendor|rceil))?`)
	ownHeading = regexp.MustCompile(`µs|speedup|TFLOP/s`)
	ownCell    = regexp.MustCompile(`\S+`)
)

func (t *ownTable) read(line string, records []record.Record) []record.Record {
	line = strings.TrimRight(line, " \t\n")
	if Landmark(line) >= 0 {
		t.ends, t.row = nil, 0
		for _, at := range ownHeading.FindAllStringIndex(line, -1) {
			t.ends = append(t.ends, utf8.RuneCountInString(line[:at[1]]))
		}
	} else if found := ownDevice.FindStringSubmatch(line); found != nil {
		t.at = record.Place{Host: found[1], Device: found[2]}
	}
	if line != "" && line[0] != ' ' || len(t.ends) != 8 {
		t.ends = nil
		return records
	}
	if found := ownShape.FindStringSubmatch(line); found != nil {
		t.shape = found[1:]
	}
	if found := ownRecipe.FindStringSubmatch(line); found != nil && t.shape != nil {
		more := t.readRow(line, len(found[0]), found[1], found[2])
		t.row = len(more)
		return append(records, more...)
	}
	if rest, labels := logtext.Labels(line); labels != nil && !strings.Contains(rest, ":") {
		for i := len(records) - t.row; i < len(records); i++ {
			records[i].Labels = labels
		}
	}
	return records
}

func (t *ownTable) readRow(line string, from int, recipe, qualifier string) (records []record.Record) {
	var cells [8]string
	for _, at := range ownCell.FindAllStringIndex(line[from:], len(cells)) {
		// A cell that is too wide pushes the rest a little to the right.
		end := utf8.RuneCountInString(line[:from+at[1]])
		column := slices.IndexFunc(t.ends, func(limit int) bool { return end <= limit+4 })
		cells[min(uint(column), 7)] = strings.Trim(line[from:][at[0]:at[1]], "~×")
	}
	base := blank(t.shape, "tuned", nil)
	if base.At = t.at; qualifier == "vendor" {
		base.Impl = qualifier
	} else if qualifier == "rceil" {
		base.Params[record.ParamScale] = qualifier
	}
	for i, pass := range []string{record.FwdBwd, record.Fwd} {
		bf16, own, speedup := cells[4*i], cells[4*i+1], cells[4*i+2]
		if recipe == "bf16" {
			own = bf16
		}
		r := timed(base, pass, recipe, own)
		if status := record.Status(own); status == record.Wrong || status == record.Error || status == record.Skipped {
			r.Status, r.Reason = status, "the table marks it so"
		} else if factor, known := logtext.Figure(speedup); known && r.Status == record.OK {
			r.Metrics[record.Speedup] = factor
			if us, known := logtext.Figure(bf16); known {
				r.Metrics[record.BF16TimeUS] = us
			}
		}
		if own != "" {
			records = append(records, r)
		}
	}
	return records
}
