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
	"ridgeline/internal/result"
)

// Impl is that of every record from torchao's own table.
const Impl = "torchao"

// IsLandmark is true of the line that names the columns.
func IsLandmark(line string) bool {
	return strings.Contains(line, "M,N,K,G") && strings.Contains(line, "recipe") && strings.Contains(line, "speedup")
}

var shapeCell = regexp.MustCompile(`^\(\s*(\d{1,9}),\s*(\d{1,9}),\s*(\d{1,9}),\s*(\d{1,9})\s*\)(.*)`)

// Read returns a record for each pass of each row, and for the bf16 that it was compared with.
func Read(text string) (records []result.Record) {
	var (
		columns   []string
		own       ownTable
		baselines = map[string]bool{}
	)
	for whole := range strings.Lines(text) {
		// A table that was pasted into a pull request has bars.
		line := strings.TrimSpace(strings.ReplaceAll(whole, "|", " "))
		if records = own.read(whole, records); IsLandmark(line) {
			columns = strings.Fields(line)
			columns = columns[min(slices.Index(columns, "M,N,K,G")+1, len(columns)):]
			clear(baselines)
		} else if found := shapeCell.FindStringSubmatch(line); found != nil && columns != nil {
			cells := map[string]string{}
			for i, cell := range strings.Fields(found[5]) {
				if i < len(columns) {
					cells[columns[i]] = cell
				}
			}
			for _, r := range readRow(blank(found[1:5], Impl, []string{result.LabelUnverified}), columns, cells) {
				// Each recipe's row times bf16 again. The first stands for it, and the speedups keep their own.
				if key := fmt.Sprint(r.Case, r.Params); r.Params[result.ParamRecipe] != "bf16" || !baselines[key] {
					baselines[key], records = true, append(records, r)
				}
			}
		}
	}
	return records
}

func blank(sides []string, impl string, labels []string) result.Record {
	r := result.Record{Schema: result.Schema, Suite: result.GroupedGEMM, Impl: impl, Params: result.Params{}, Labels: labels}
	for i, name := range []string{result.ParamM, result.ParamN, result.ParamK, result.ParamGroups} {
		r.Params[name], _ = logtext.Count(sides[i])
	}
	return r
}

func readRow(blank result.Record, columns []string, cells map[string]string) (records []result.Record) {
	for _, pass := range []string{result.FwdBwd, result.Fwd} {
		if !slices.Contains(columns, "scaled_"+pass+"_us") {
			continue
		}
		bf16, scaled := timed(blank, pass, "bf16", cells["bf16_"+pass+"_us"]), timed(blank, pass, recipeName(cells["recipe"]), cells["scaled_"+pass+"_us"])
		// The speedup comes last, and ends in an x, so it shows that the times are all there.
		speedup, isWhole := strings.CutSuffix(cells["scaled_"+pass+"_speedup"], "x")
		if factor, known := logtext.Figure(speedup); !known || !isWhole {
			scaled.Status, scaled.Reason, scaled.Metrics = result.Error, "the row is cut off, or mixed with other output", map[string]float64{}
			return append(records, scaled)
		} else if scaled.Status == result.OK && bf16.Status == result.OK {
			scaled.Metrics[result.Speedup], scaled.Metrics[result.BF16TimeUS] = factor, bf16.Metrics[result.TimeUS]
		}
		records = append(records, bf16, scaled)
	}
	return records
}

func timed(r result.Record, pass, recipe, cell string) result.Record {
	r.Case, r.Params, r.Metrics = pass, maps.Clone(r.Params), map[string]float64{}
	r.Params[result.ParamRecipe] = recipe
	us, known := logtext.Figure(cell)
	if !known || us == 0 {
		r.Status, r.Reason = result.Error, fmt.Sprintf("the table gives %.30q as its time", cell)
		return r
	}
	flops := map[string]float64{result.Fwd: 2, result.FwdBwd: 6}[pass]
	for _, side := range []string{result.ParamM, result.ParamN, result.ParamK} {
		n, _ := r.Params.Int(side)
		flops *= float64(n)
	}
	r.Status, r.Metrics = result.OK, map[string]float64{result.TimeUS: us, result.FLOPs: flops, result.GFLOPs: flops / us / 1e3}
	return r
}

// recipeName turns MoEScalingType.FP8_ROWWISE into fp8-rowwise.
func recipeName(cell string) string {
	return cmp.Or(strings.ReplaceAll(strings.ToLower(logtext.Quote(cell[strings.LastIndex(cell, ".")+1:])), "_", "-"), result.Unknown)
}
