package results

import (
	"cmp"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

func levelName(r record.Record) string { return strings.ToUpper(r.Params.Text("level")) }

// boundName capitalises a level, since "l2" beside a figure reads as twelve.
func boundName(r record.Record) string {
	bound := r.Details[record.DetailBound]
	if bound == "compute" || bound == "overhead" {
		return bound
	}
	return strings.ToUpper(bound)
}

// unitName is a compute ceiling's name, whatever its regime.
func unitName(r record.Record) string {
	return cmp.Or(human.Join(" ", r.Params.Text("dtype"), strings.Replace(r.Params.Text("unit"), "fma", "FMA", 1)), record.Peak)
}

func sustained(r record.Record) bool { return r.Params.Text("regime") == record.Sustained }

func ceilingName(r record.Record) string {
	switch {
	case !isCompute(r):
		return human.Join(" ", levelName(r), r.Params.Text("traffic"))
	case sustained(r):
		return unitName(r) + " sustained"
	}
	return unitName(r)
}

// ceilingFigures are the measured rate, the theoretical one, and the first as a share of the second.
func ceilingFigures(r record.Record) (measured, theoretical, share string) {
	name, theory, format := ceilingMetrics(r)
	if fraction, ok := view.Ratio(r, name, theory); ok {
		share = human.Percent(fraction)
	}
	return view.MarkUnsettled(r, view.MetricText(r, name, format)), view.MetricText(r, theory, format), share
}

// operand is the pattern or the file of a sparse matrix.
func operand(r record.Record) string {
	if file := r.Params.Text("matrix"); file != "" {
		return path.Base(file)
	}
	return r.Params.Text("pattern")
}

func oblong(r record.Record) bool { return r.Params.Text("rows") != r.Params.Text("cols") }

func shape(r record.Record) string {
	return human.Join("×", view.CountParam(r, "rows"), view.CountParam(r, "cols"))
}

func extent(r record.Record) string {
	switch {
	case r.Params.Text("matrix") != "":
		return ""
	case operand(r) == "" && shape(r) != "":
		return shape(r)
	}
	return view.CountParam(r, "size")
}

// familyName is a problem without its size.
func familyName(r record.Record) string {
	return human.Join(" ", r.Case, r.Params.Text("dtype"), operand(r))
}

func problemName(r record.Record) string { return human.Join(" ", familyName(r), extent(r)) }

// conditions are the params that problemName leaves out, including any that a new kernel brings.
func conditions(r record.Record) string {
	others := view.Without(r.Params, "dtype", "size", "threads", "cache", "rows", "cols", "nnz", "pattern", "matrix", "batch")
	fileShape := ""
	if r.Params.Text("matrix") != "" {
		fileShape = shape(r)
	}
	return human.Join(", ", fileShape, view.Around("nnz ", r.Params.Text("nnz"), ""), view.Around("batch ", view.CountParam(r, "batch"), ""),
		view.ParamList(others), r.Params.Text("cache"))
}

// problemKey is shared by the implementations of one problem, apart from the params left out.
func problemKey(r record.Record, leftOut ...string) string {
	return r.Case + " " + view.ParamList(view.Without(r.Params, leftOut...))
}

// sensors are a GPU's readings while it ran.
func sensors(r record.Record) string {
	return human.Join(", ", view.MetricText(r, record.ClockMHz, view.WholeUnits("MHz")), view.MetricText(r, record.PowerW, view.WholeUnits("W")),
		view.MetricText(r, record.TemperatureC, view.WholeUnits("°C")), view.Throttling(r))
}

// modelled lists the figures that come from a model of the kernel, and says that they do.
func modelled(r record.Record) string {
	var figures []string
	for _, name := range slices.Sorted(maps.Keys(r.Metrics)) {
		words, isModel := strings.CutPrefix(name, "model_")
		v, ok := view.Metric(r, name)
		if !isModel || !ok {
			continue
		}
		value := human.Number(v)
		if level, isBytes := strings.CutSuffix(words, "_bytes"); isBytes {
			words, value = strings.ToUpper(level)+" traffic", human.SI(v, "B")
		} else if v == math.Trunc(v) {
			value = view.PlainNumber(v)
		}
		figures = append(figures, strings.ReplaceAll(words, "_", " ")+" "+value)
	}
	return view.Around("modelled: ", strings.Join(figures, ", "), "")
}
