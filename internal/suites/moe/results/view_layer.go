package results

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"ridgeline/internal/human"
	"ridgeline/internal/models"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	groupedgemm "ridgeline/internal/suites/groupedgemm/results"
	"ridgeline/internal/view"
)

// A layer is one model's experts on one model of device: its exchanges, and the products that were measured for it.
type layer struct {
	models.Model
	device    string
	exchanges []exchange
	// recipes each have their forward products.
	recipes [][]record.Record
}

// layers pairs the runs' moe records with their grouped-gemm records. A fleet's products are those of its typical device.
func layersOf(in view.Input) (all []layer) {
	suites := in.SuiteNames()
	if !slices.Contains(suites, record.MoE) || !slices.Contains(suites, record.GroupedGEMM) {
		return nil
	}
	products, timed := map[string][]record.Record{}, map[string][]exchange{}
	var devices view.NameSet
	for _, run := range in.Runs {
		modelAt := run.Models()
		device := func(r record.Record) string { return human.Join(": ", view.DeviceClass(r), modelAt[r.At]) }
		typical := map[record.Place]bool{}
		for _, c := range in.ModelGroups(run, record.GroupedGEMM) {
			typical[c.Typical().At] = true
		}
		for i := range run.Records {
			if r := &run.Records[i]; r.Suite == record.GroupedGEMM && r.Case == record.Fwd && typical[r.At] && !r.Imported() {
				if _, known := callTime(*r); known {
					products[device(*r)] = append(products[device(*r)], *r)
				}
			}
		}
		for _, e := range exchanges(view.RecordsOf(run, record.MoE)) {
			_, dispatched := callTime(e.call(dispatchCall))
			if _, combined := callTime(e.call(combineCall)); dispatched && combined && !e[0].Imported() {
				devices.Add(device(e[0]))
				timed[device(e[0])] = append(timed[device(e[0])], e)
			}
		}
	}
	for _, device := range devices.Names {
		for _, name := range models.Names() {
			l := layer{Model: models.Find(name), device: device}
			l.exchanges = view.Filter(timed[device], l.hasExchange)
			if l.recipes = partition.By(view.Filter(products[device], l.hasProduct), groupedgemm.RecipeName); l.exchanges != nil && l.recipes != nil {
				all = append(all, l)
			}
		}
	}
	return all
}

func (l layer) hasExchange(e exchange) bool {
	return view.IntParam(e[0], record.ParamExperts) == l.Experts && view.IntParam(e[0], record.ParamTopK) == l.TopK && view.IntParam(e[0], record.ParamHidden) == l.Hidden &&
		view.IntParam(e[0], record.ParamRanks) > 0 && l.Experts%view.IntParam(e[0], record.ParamRanks) == 0 && l.shapes(e)[0].m > 0
}

func (l layer) hasProduct(r record.Record) bool {
	s := shapeOf(r)
	return min(s.m, s.n, s.k, s.g) > 0 && (r.Params.Text(record.ParamModel) == l.Name || s.n == l.Inner && s.k == l.Hidden || s.n == l.Hidden && s.k == l.Inner)
}

// A productShape is m rows in all, by g matrices of n × k.
type productShape struct{ m, n, k, g int64 }

func shapeOf(r record.Record) productShape {
	return productShape{view.IntParam(r, record.ParamM), view.IntParam(r, record.ParamN), view.IntParam(r, record.ParamK), view.IntParam(r, record.ParamGroups)}
}

func (s productShape) String() string { return fmt.Sprintf("%d,%d,%d,%d", s.m, s.n, s.k, s.g) }
func (s productShape) flops() float64 { return 2 * float64(s.m) * float64(s.n) * float64(s.k) }

// operands counts elements, but not the weights of an expert that can have no rows.
func (s productShape) operands() float64 {
	return float64(s.k) * (float64(s.m) + float64(min(s.g, s.m))*float64(s.n))
}

func (s productShape) reuse() float64 { return s.flops() / s.operands() }

// shapes are a rank's up or gate product and its down product, where the routing is even.
func (l layer) shapes(e exchange) [2]productShape {
	ep := view.IntParam(e[0], record.ParamRanks)
	rows := view.IntParam(e[0], record.ParamTokens) * l.TopK * cmp.Or(view.IntParam(e[0], record.ParamDP), ep) / ep
	return [2]productShape{{rows, l.Inner, l.Hidden, l.Experts / ep}, {rows, l.Hidden, l.Inner, l.Experts / ep}}
}

// A productTime is a product's microseconds, or 0 where no estimate would mean anything.
type productTime struct {
	us   float64
	from record.Record
	// bound is "" for a time that was measured, and otherwise says what it was scaled by.
	bound string
}

// estimate takes the recipe's record that is nearest the shape, and of bf16's two the faster.
func estimate(recipe []record.Record, want productShape) productTime {
	distance := func(r record.Record) float64 {
		if shapeOf(r) == want {
			return -2
		} else if r.Details[record.DetailFullShape] == want.String() {
			return -1
		}
		return math.Abs(math.Log(shapeOf(r).reuse() / want.reuse()))
	}
	r := slices.MinFunc(recipe, func(a, b record.Record) int {
		return cmp.Or(cmp.Compare(distance(a), distance(b)), cmp.Compare(a.Metrics[record.TimeUS], b.Metrics[record.TimeUS]))
	})
	have, us := shapeOf(r), r.Metrics[record.TimeUS]
	if have == want {
		return productTime{us, r, ""}
	}
	castShare := min(max(r.Metrics[record.CastFraction], 0), 1)
	casts, arithmetic := us*castShare*want.operands()/have.operands(), us*(1-castShare)*want.flops()/have.flops()
	width := 1.0
	if groupedgemm.IsBF16(r) || slices.Contains(r.Labels, record.LabelEmulated) {
		width = 2
	}
	// With few rows to an expert, a product waits for its weights, and FLOPs say nothing of its time.
	// A scaled-down shape's roof may be a cache's.
	if bandwidth := r.Metrics[record.PeakGBytes]; bandwidth > 0 && !slices.Contains(r.Labels, record.LabelScaledDown) {
		if traffic := (width*want.operands() + 2*float64(want.m)*float64(want.n)) / bandwidth / 1e3; traffic > arithmetic {
			return productTime{casts + traffic, r, "bytes"}
		}
	} else if distance(r) >= 0 && want.reuse() < have.reuse()/2 {
		return productTime{from: r}
	}
	return productTime{casts + arithmetic, r, "FLOPs"}
}

// chosen has, for each deployment, the token counts whose products were measured, and failing that the largest.
func (l layer) chosen() (chosen []exchange) {
	for _, same := range partition.By(l.exchanges, exchange.deploymentKey) {
		exact := view.Filter(same, func(e exchange) bool {
			up := l.shapes(e)[0].String()
			return slices.ContainsFunc(slices.Concat(l.recipes...), func(r record.Record) bool { return r.GroupedShape() == up || r.Details[record.DetailFullShape] == up })
		})
		if exact == nil {
			exact = []exchange{slices.MaxFunc(same, func(a, b exchange) int { return cmp.Compare(a.tokens(), b.tokens()) })}
		}
		chosen = append(chosen, exact...)
	}
	slices.SortStableFunc(chosen, func(a, b exchange) int {
		return cmp.Compare(view.IntParam(a[0], record.ParamRanks), view.IntParam(b[0], record.ParamRanks))
	})
	return chosen
}
