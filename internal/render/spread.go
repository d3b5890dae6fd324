package render

import (
	"cmp"
	"slices"
	"strings"

	"ridgeline/internal/record"
)

const (
	// A model needs fewestAlike devices for a median to say which of them is odd.
	fewestAlike = 3
	// mostBlamedInFull bounds the blamed devices of a model that a fleet's report shows in full.
	mostBlamedInFull = 2
)

// A cohort is one run's devices of one model, in one of the suites that measure each device by itself.
type cohort struct {
	suite, model string
	// suffix tells it from the other runs, if there are any.
	suffix  string
	spreads []*scatter
	// devices are slowest first, by their worst case.
	devices []*standingDevice
}

// A scatter is one case's rates over a cohort, slowest first.
type scatter struct {
	like     *record.Record
	metric   string
	readings []reading
}

type reading struct {
	device *standingDevice
	rate   float64
}

// A standingDevice has its rates as shares of their cases' medians.
type standingDevice struct {
	at          record.Place
	blamed      bool
	cases       int
	mean, worst float64
	worstCase   *scatter
}

func (s *scatter) median() float64 { return s.readings[len(s.readings)/2].rate }

// rateOf names the metric by which like devices are compared, or is "" for a record that says nothing of its device's health.
func rateOf(r *record.Record) string {
	switch {
	case r.Status != record.OK || r.Peer != nil || r.Impl == baseline || r.Supplied():
		return ""
	case r.Suite == record.Distance && !r.IsRung():
		return ""
	case r.Metrics[record.GBytes] > 0 && r.Case != "gemm" && r.Suite != record.GroupedGEMM:
		return record.GBytes
	case r.Metrics[record.GFLOPs] > 0:
		return record.GFLOPs
	}
	return ""
}

// cohorts has every model, however few its devices.
func (in Input) cohorts(run record.Run, suite string) []*cohort {
	return remembered(in, "cohorts of "+suite, run.Records, func() []*cohort { return in.gatherCohorts(run, suite) })
}

func (in Input) gatherCohorts(run record.Run, suite string) (all []*cohort) {
	type likeness struct{ model, name, impl, labels, params string }
	var (
		models, blamed = run.Models(), in.blamedPlaces()
		byModel        = map[string]*cohort{}
		spreads        = map[likeness]*scatter{}
		devices        = map[record.Place]*standingDevice{}
		texts          = record.ByParams[string]{}
	)
	for i := range run.Records {
		r := &run.Records[i]
		if r.Suite != suite || r.Case == record.WholeDevice || r.Supplied() {
			continue
		}
		model := cmp.Or(models[r.At], side(*r))
		if byModel[model] == nil {
			byModel[model] = &cohort{suite: suite, model: model, suffix: in.suffix(run)}
			all = append(all, byModel[model])
		}
		c := byModel[model]
		if devices[r.At] == nil {
			devices[r.At] = &standingDevice{at: r.At, blamed: blamed[r.At]}
			c.devices = append(c.devices, devices[r.At])
		}
		if metric := rateOf(r); metric != "" && finite(r.Metrics[metric]) {
			key := likeness{model, r.Case, r.Impl, strings.Join(r.Labels, ","), texts.Of(r.Params, paramList)}
			if spreads[key] == nil {
				spreads[key] = &scatter{like: r, metric: metric}
				c.spreads = append(c.spreads, spreads[key])
			}
			spreads[key].readings = append(spreads[key].readings, reading{devices[r.At], r.Metrics[metric]})
		}
	}
	for _, c := range all {
		c.rank()
	}
	return all
}

func (c *cohort) rank() {
	for _, s := range c.spreads {
		slices.SortStableFunc(s.readings, func(a, b reading) int { return cmp.Compare(a.rate, b.rate) })
		for _, r := range s.readings {
			d, share := r.device, r.rate/s.median()
			if d.cases++; d.worstCase == nil || share < d.worst {
				d.worst, d.worstCase = share, s
			}
			d.mean += (share - d.mean) / float64(d.cases)
		}
	}
	slices.SortStableFunc(c.devices, func(a, b *standingDevice) int { return cmp.Compare(a.worst, b.worst) })
}

func (c *cohort) measured() []*standingDevice {
	return filter(c.devices, func(d *standingDevice) bool { return d.cases > 0 })
}

// typical is the middle one of the unblamed devices that have the most figures.
func (c *cohort) typical() *standingDevice {
	devices := c.devices
	if sound := filter(devices, func(d *standingDevice) bool { return !d.blamed }); sound != nil {
		devices = sound
	}
	most := slices.MaxFunc(devices, func(a, b *standingDevice) int { return a.cases - b.cases }).cases
	devices = filter(devices, func(d *standingDevice) bool { return d.cases == most })
	slices.SortStableFunc(devices, func(a, b *standingDevice) int { return cmp.Compare(a.mean, b.mean) })
	return devices[len(devices)/2]
}
