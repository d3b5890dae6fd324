package export

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// mostSeries bounds the figures. It is a dozen for every port of 1,024 nodes.
const mostSeries = 100_000

// A reading is one figure of one case, which has a series for each place. Of a sweep over sizes it keeps one end.
type reading struct {
	*quantity
	suite string
	size  int64
	// labels are those of the size that is kept.
	labels string
	places map[record.Place]*samples
}

// samples are from the last run that measured a place.
type samples struct {
	run    int
	values []float64
}

type readings struct {
	all     []*reading
	byCase  map[readingKey]*reading
	dropped int
	names   []string
	text    []byte
}

type readingKey struct {
	*quantity
	labels string
}

func (g *gauges) addFigures(runs []record.Run) {
	m := readings{byCase: map[readingKey]*reading{}}
	for i, run := range runs {
		eachMeasurement(run, func(r *record.Record) {
			if r.Suite != record.Distance || r.IsRung() {
				m.add(r, i)
			}
		})
	}
	kept := m.fit()
	for _, family := range partition.By(kept, func(m *reading) *quantity { return m.quantity }) {
		g.begin(family[0].family, family[0].help)
		for _, one := range family {
			for _, at := range slices.SortedFunc(maps.Keys(one.places), comparePlaces) {
				g.add(placeLabels([]byte(one.labels), at), measure.Median(one.places[at].values))
			}
		}
	}
	g.begin("figures_omitted", "Figures that were left out to bound the number of series.")
	g.add(nil, float64(m.dropped+len(m.all)-len(kept)))
}

func comparePlaces(a, b record.Place) int {
	return cmp.Or(strings.Compare(a.Host, b.Host), strings.Compare(a.Device, b.Device))
}

// add keeps a sweep's rate at its largest size, and its time at its smallest. A link's figure counts at both of its ends.
func (m *readings) add(r *record.Record, run int) {
	sweeps, size := r.Suite == record.Fabric || r.Suite == record.Collective, int64(0)
	if sweeps {
		size, _ = r.Params.Int(record.ParamBytes)
	}
	labels := m.labels(r, sweeps)
	eachFigure(r, func(f figure, value float64) {
		key := readingKey{f.quantity, labels}
		if f.quantity == unknown {
			key.labels += string(label(nil, "metric", f.metric))
		}
		one := m.byCase[key]
		if one == nil && len(m.all) == mostSeries {
			m.dropped++
			return
		} else if one == nil {
			one = &reading{quantity: f.quantity, suite: r.Suite}
			m.byCase[key], m.all = one, append(m.all, one)
		}
		if one.places == nil || size != one.size && size > one.size == f.isRate {
			if one.size, one.labels, one.places = size, key.labels, map[record.Place]*samples{}; sweeps {
				one.labels = m.labels(r, false)
			}
		}
		if size == one.size {
			if one.add(r.At, run, value); r.Peer != nil {
				one.add(*r.Peer, run, value)
			}
		}
	})
}

func (m *reading) add(at record.Place, run int, value float64) {
	s := m.places[at]
	if s == nil && len(m.places) > mostSeries {
		return // fit leaves this reading out
	} else if s == nil || s.run != run {
		s = &samples{run: run}
		m.places[at] = s
	}
	s.values = append(s.values, value)
}

// takenLabels are ours, and those that Prometheus gives a meaning.
var takenLabels = []string{"suite", "case", "impl", "labels", "params", "metric", "host", "device", "job", "instance", "le", "quantile"}

// labels gives each param a label of its own, if its name can be one.
func (m *readings) labels(r *record.Record, sizeless bool) string {
	text := label(label(label(m.text[:0], "suite", r.Suite), "case", r.Case), "impl", r.Impl)
	var odd []string
	m.names = paramNames(m.names, r)
	for _, name := range m.names {
		switch {
		case sizeless && (name == record.ParamBytes || name == "count"):
		case isLabelName(name):
			text = label(text, name, r.Params.Text(name))
		default:
			odd = append(odd, name+"="+r.Params.Text(name))
		}
	}
	m.text = label(label(text, "params", strings.Join(odd, " ")), "labels", strings.Join(r.Labels, ","))
	return string(m.text)
}

func isLabelName(name string) bool {
	return name != "" && name[0] >= 'a' && !slices.Contains(takenLabels, name) &&
		!strings.ContainsFunc(name, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '_' })
}

// fit lets the suites take turns, so that none crowds another out. A reading is kept for every place or for none.
func (m *readings) fit() (kept []*reading) {
	suites, room := partition.By(m.all, func(m *reading) string { return m.suite }), mostSeries
	for len(suites) > 0 {
		for i, waiting := range suites {
			if series := len(waiting[0].places); series <= room {
				kept, room = append(kept, waiting[0]), room-series
			}
			suites[i] = waiting[1:]
		}
		suites = slices.DeleteFunc(suites, func(waiting []*reading) bool { return len(waiting) == 0 })
	}
	return kept
}
