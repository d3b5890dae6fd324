package layer

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"ridgeline/internal/device"
	"ridgeline/internal/human"
	"ridgeline/internal/measure"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/suite"
	"ridgeline/internal/suite/placement"
	groupedgemm "ridgeline/internal/suites/groupedgemm/results"
	"ridgeline/internal/suites/layer/results"
)

// record returns a recipe's record, with its identity and no metrics.
func (c *Case) record(recipe device.Recipe, status record.Status, reason string) record.Record {
	j := c.job
	r := record.Record{
		Schema:  record.Schema,
		Suite:   results.Name,
		Case:    c.pass,
		Impl:    string(device.Tuned),
		Params:  record.ParamsOf(c.params(recipe)),
		At:      j.Ranks[0].At(),
		Metrics: map[string]float64{},
		Status:  status,
		Reason:  reason,
		Labels:  append(j.Labels(j.Ranks, j.TransportInfo), c.projectionLabels()...),
		Details: map[string]string{record.DetailCommand: j.Flags()},
	}
	if recipe != device.RecipeBF16 && j.Class == device.ClassCPU {
		r.Labels = append(r.Labels, groupedgemm.LabelEmulated)
	}
	placement.DescribeTransport(r.Details, j.Ranks, j.TransportInfo)
	return r
}

// boundRecord is record for a recipe that ran, and says which code did.
func (c *Case) boundRecord(m *measurement, status record.Status, reason string) record.Record {
	r := c.record(m.recipe, status, reason)
	r.Variant = m.bindings[0].Variant
	switch m.bindings[0].Path {
	case device.Folded:
		r.Labels = append(r.Labels, results.LabelFolded)
	case device.Decoded:
		r.Labels = append(r.Labels, groupedgemm.LabelEmulated)
	}
	return r
}

// records returns a record for each recipe, of which bf16 is the first.
func (c *Case) records(recipes []*measurement, started time.Time) (records []record.Record) {
	bf16 := recipes[0]
	for _, m := range recipes {
		r := m.failure
		if m.isOK() {
			r = new(c.timedRecord(m))
		}
		if m != bf16 && m.isOK() && bf16.isOK() {
			setSpeedup(*r, measure.Speedup(c.wholeTimes(m), c.wholeTimes(bf16)))
		}
		r.Started = started.UTC().Truncate(time.Millisecond)
		records = append(records, *r)
	}
	return records
}

func (c *Case) params(recipe device.Recipe) results.Params {
	whole := configOf(c.model, c.ep)
	p := results.Params{
		Model:       c.model.Name,
		Experts:     whole.Experts,
		TopK:        whole.TopK,
		Hidden:      whole.Hidden,
		Width:       whole.Width,
		SharedWidth: whole.SharedWidth,
		Tokens:      c.tokens,
		Ranks:       c.ep,
		Recipe:      string(recipe),
		Routing:     c.spec.Routing,
		MaxNodes:    c.spec.MaxNodes,
		Nodes:       c.job.Hosts,
		NodeRanks:   c.job.request.NodeRanks,
	}
	if recipe != device.RecipeBF16 {
		p.Scale = string(c.spec.Rule)
	}
	if c.isProjected() {
		p.MeasuredRanks = len(c.job.Ranks)
	}
	if len(c.job.Ranks) > 1 {
		p.Transport = c.job.Links()
	}
	return p
}

func (c rankCheck) isWrong() bool { return c.Wrong != "" }

func isWrong(checks []rankCheck) bool { return slices.ContainsFunc(checks, rankCheck.isWrong) }

// wrongRecord names the first rank whose outputs were wrong. when starts its reason.
func (c *Case) wrongRecord(m *measurement, when string, checks []rankCheck) record.Record {
	first := slices.IndexFunc(checks, rankCheck.isWrong)
	reason := fmt.Sprintf("%s%d of %s had wrong outputs; in %v, %s", when,
		len(partition.Filter(checks, rankCheck.isWrong)), human.Plural(len(checks), "rank"), c.job.Ranks[first], checks[first].Wrong)
	r := c.boundRecord(m, record.Wrong, reason)
	for _, rank := range c.job.Ranks {
		entry := c.job.RankEntry(rank)
		entry.WrongElements = checks[rank.ID].WrongRows
		r.Ranks = append(r.Ranks, entry)
	}
	return r
}

// wholeTimes returns a recipe's samples. A projection has more traffic than the smaller layer that ran, and the same products.
func (c *Case) wholeTimes(m *measurement) measure.Series {
	times := m.whole
	times.Seconds = slices.Clone(times.Seconds)
	floats.AddConst(m.exchange*(c.trafficGrowth()-1), times.Seconds)
	return times
}

// timedRecord returns the record of a recipe that passed every check.
func (c *Case) timedRecord(m *measurement) record.Record {
	config := c.config(m.recipe)
	r := c.boundRecord(m, record.OK, "")
	metrics := results.Metrics{
		CommunicationUS:     m.exchange * c.trafficGrowth() * 1e6,
		ProductsUS:          m.products * 1e6,
		WeightCastUS:        m.castWeights * 1e6,
		SQNR:                sqnr(m.normal, nil),
		OutlierSQNR:         sqnr(m.outliers, nil),
		SQNRY:               sqnr(m.normal, []device.MoETensor{device.TensorY}),
		SQNRDX:              sqnr(m.normal, []device.MoETensor{device.TensorDX}),
		SQNRDRoutingWeights: sqnr(m.normal, []device.MoETensor{device.TensorDRoutingWeights}),
		SQNRDW:              sqnr(m.normal, weightGradients),
	}
	whole := suite.SetTime(r, c.wholeTimes(m))
	var meanFLOPs, meanLive float64
	for _, work := range c.work {
		meanFLOPs += flops(config, work) / float64(config.Ranks)
		meanLive += float64(work.Live) / float64(config.Ranks)
	}
	suite.SetRate(r, record.FLOPs, record.GFLOPs, meanFLOPs, whole)
	// A stand-in may have several tokens for each of the layer's.
	metrics.TokensPerSecond = meanLive / float64(config.Tokens) * float64(c.tokens) / whole.Median
	for i, b := range m.bindings {
		ranks := c.job.Processes[i].Ranks
		metrics.MemoryBytes = max(metrics.MemoryBytes, operandBytes(config)+float64(b.ScratchBytes)/float64(len(ranks)))
		if c.ownsDevice(ranks[0]) {
			metrics.FloorUS = max(metrics.FloorUS, b.Ceilings.floor(config, c.work[ranks[0].ID])*1e6)
		}
	}
	metrics.FloorFraction = metrics.FloorUS / 1e6 / whole.Median
	maps.Copy(r.Metrics, record.MetricsOf(metrics))
	suite.DropNonFinite(r)
	return r
}

// ownsDevice reports whether a rank has its core or GPU to itself, without which it has no floor.
func (c *Case) ownsDevice(r *placement.Rank) bool {
	return !c.job.SharesGPUs && !r.Process.Oversubscribed
}

// setSpeedup adds a recipe's speedup over bf16. If its whole interval is above 1, it adds the micro-batches that repay the weights' cast.
func setSpeedup(r record.Record, speedup measure.Summary) {
	speedup.Store(r.Metrics, results.SpeedupMetric.Name, 1)
	if speedup.HasInterval && speedup.Low <= 1 {
		return
	}
	own := r.Metrics[record.TimeUS]
	metrics := record.MetricsAs[results.Metrics](&r)
	metrics.PaysFrom = measure.Payback(metrics.WeightCastUS, own, own*speedup.Median)
	maps.Copy(r.Metrics, record.MetricsOf(metrics))
}
