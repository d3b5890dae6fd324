// Package torchao reads the table of torchao's grouped GEMM benchmark, and Ridgeline's own form of it.
package torchao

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

// Impl is that of every record from torchao's own table.
const Impl = "torchao"

// Landmark finds the line that names the columns. Early versions give the operands' shapes in place of M,N,K,G.
var Landmark = logtext.LandmarkOf(`(?:\|\s*)?(?:M,N,K,G|A_shape[\s|]+B_shape)[\s|].*(?:scaled_\w+_us|scaled µs)[\s|].*speedup`, "speedup")

var (
	shapeCell = regexp.MustCompile(`^\(\s*(\d{1,9}),\s*(\d{1,9}),\s*(\d{1,9}),\s*(\d{1,9})\s*\)(.*)`)
	// operandCells are A's shape (M, K) and B's (G, N, K).
	operandCells = regexp.MustCompile(`^\(\s*(\d{1,9}),\s*(\d{1,9})\s*\)\s*\(\s*(\d{1,9}),\s*(\d{1,9}),\s*(\d{1,9})\s*\)(.*)`)
	// rowLike matches a line that starts as a row does, or ends as one.
	rowLike = regexp.MustCompile(`^\(\s*\d+(?:,|$)|\d\s+[\d.]+x$`)
	// earlyColumns renames the columns of the early versions, which timed only both passes together.
	earlyColumns = strings.NewReplacer(
		"_time_us", "_fwd_bwd_us",
		"fp8_speedup", "scaled_fwd_bwd_speedup",
		"scaled_speedup", "scaled_fwd_bwd_speedup",
	)
)

// Read returns a record for each pass of each row, and for the bf16 that it was compared with.
func Read(text string) (records []record.Record) {
	var (
		columns   []string
		own       ownTable
		baselines = map[string]bool{}
		unread    logtext.Unread
	)
	for whole := range strings.Lines(text) {
		records = own.read(whole, records)
		// A table that was pasted into a pull request has bars.
		line := strings.TrimSpace(strings.ReplaceAll(whole, "|", " "))
		if at := Landmark(line); at >= 0 {
			columns = columnsAfterShape(line[at:])
			clear(baselines)
			continue
		}
		row := readRow(line, columns)
		if row == nil && rowLike.MatchString(line) {
			unread.Add(line)
		}
		for _, r := range row {
			// Each recipe's row times bf16 again. The first stands for it, and the speedups keep their own.
			key := fmt.Sprint(r.Case, r.Params)
			if r.Params[record.ParamRecipe] != "bf16" || !baselines[key] {
				baselines[key] = true
				records = append(records, r)
			}
		}
	}
	if unread.Count > 0 {
		records = append(records, record.Unread(record.GroupedGEMM, unread.Reason()))
	} else if records == nil {
		records = append(records, record.Unread(record.GroupedGEMM, "the table has no rows"))
	}
	return records
}

func columnsAfterShape(header string) []string {
	names := strings.Fields(earlyColumns.Replace(header))
	if names[0] == "A_shape" {
		return names[2:]
	}
	return names[1:]
}

// cutShape returns a row's M, N, K and G, and the rest of it. The shape is nil for any other line.
func cutShape(line string) (shape []string, rest string) {
	if found := shapeCell.FindStringSubmatch(line); found != nil {
		return found[1:5], found[5]
	}
	if found := operandCells.FindStringSubmatch(line); found != nil && found[2] == found[5] {
		return []string{found[1], found[4], found[2], found[3]}, found[6]
	}
	return nil, ""
}

// readRow returns nil for a line that is no row.
func readRow(line string, columns []string) []record.Record {
	shape, rest := cutShape(line)
	if shape == nil {
		return nil
	}
	cells := map[string]string{}
	for i, cell := range strings.Fields(rest) {
		if i < len(columns) {
			cells[columns[i]] = cell
		}
	}
	return readPasses(blank(shape, Impl, []string{record.LabelUnverified}), columns, cells)
}

func blank(sides []string, impl string, labels []string) record.Record {
	r := record.Record{Schema: record.Schema, Suite: record.GroupedGEMM, Impl: impl, Params: record.Params{}, Labels: labels}
	for i, name := range []string{record.ParamM, record.ParamN, record.ParamK, record.ParamGroups} {
		r.Params[name], _ = logtext.Count(sides[i])
	}
	return r
}

func readPasses(blank record.Record, columns []string, cells map[string]string) (records []record.Record) {
	for _, pass := range []string{record.FwdBwd, record.Fwd} {
		if !slices.Contains(columns, "scaled_"+pass+"_us") {
			continue
		}
		bf16, scaled := timed(blank, pass, "bf16", cells["bf16_"+pass+"_us"]), timed(blank, pass, recipeName(cells["recipe"]), cells["scaled_"+pass+"_us"])
		// The speedup comes last, and ends in an x, so it shows that the times are all there.
		speedup, isWhole := strings.CutSuffix(cells["scaled_"+pass+"_speedup"], "x")
		if factor, known := logtext.Figure(speedup); !known || !isWhole {
			scaled.Status, scaled.Reason, scaled.Metrics = record.Error, "the row is cut off, or mixed with other output", map[string]float64{}
			return append(records, scaled)
		} else if scaled.Status == record.OK && bf16.Status == record.OK {
			scaled.Metrics[record.Speedup], scaled.Metrics[record.BF16TimeUS] = factor, bf16.Metrics[record.TimeUS]
		}
		records = append(records, bf16, scaled)
	}
	return records
}

func timed(r record.Record, pass, recipe, cell string) record.Record {
	r.Case, r.Params, r.Metrics = pass, maps.Clone(r.Params), map[string]float64{}
	r.Params[record.ParamRecipe] = recipe
	us, known := logtext.Figure(cell)
	if !known || us == 0 {
		r.Status, r.Reason = record.Error, fmt.Sprintf("the table gives %.30q as its time", cell)
		return r
	}
	flops := map[string]float64{record.Fwd: 2, record.FwdBwd: 6}[pass]
	for _, side := range []string{record.ParamM, record.ParamN, record.ParamK} {
		n, _ := r.Params.Int(side)
		flops *= float64(n)
	}
	r.Status, r.Metrics = record.OK, map[string]float64{record.TimeUS: us, record.FLOPs: flops, record.GFLOPs: flops / us / 1e3}
	return r
}

// recipeName turns MoEScalingType.FP8_ROWWISE into fp8-rowwise.
func recipeName(cell string) string {
	return cmp.Or(strings.ReplaceAll(strings.ToLower(logtext.Quote(cell[strings.LastIndex(cell, ".")+1:])), "_", "-"), record.Unknown)
}
