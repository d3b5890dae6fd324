package blame

import (
	"math"
	"slices"

	"ridgeline/internal/result"
)

const (
	// latencyTolerance lets a latency be twice the median, since a far pair crosses more switches than a near one.
	latencyTolerance = 0.5
	// scatterSamples is the fewest figures from which their scatter can be told.
	scatterSamples = 6
	// mostRepeatScatter bounds what is believed of a handful of repeats.
	mostRepeatScatter = 0.1
	// widestBand still names a link that has lost most of its speed, however noisy the fleet.
	widestBand = 0.7
)

// A Like is the measurements that can be compared with each other: one test, size and direction, on rails of one class.
type Like struct {
	// Example is one of its screening records.
	Example *result.Record
	// Samples counts the screening records.
	Samples int
	// Scatter is the robust standard deviation of the sound links, as a share of their median.
	Scatter float64
	// Tolerance is what was asked for. Band is what was applied: three times the scatter, where that is more.
	Tolerance, Band float64
	// Dips are the slow screening records that later figures cleared.
	Dips []*result.Record

	key                    likeKey
	observations, fromHost []observation
	median, limit          float64
	sound                  int
	// opensSweep is set at a sweep's telling end: the largest size of a bandwidth, and the smallest of a latency.
	// next is the size beside this one, going away from that end.
	opensSweep bool
	next       *Like
}

// Latency reports whether lower figures are better.
func (l *Like) Latency() bool { return result.IsLatency(l.key.test) }

// Median is that of the sound links, in the test's own unit. It is 0 where none carried traffic.
func (l *Like) Median() float64 { return l.figure(l.median) }

// Limit is the worst figure that is not slow.
func (l *Like) Limit() float64 { return l.figure(l.limit) }

// Summed reports whether the figures add both directions.
func (l *Like) Summed() bool { return l.key.both && !l.Latency() }

func (l *Like) figure(score float64) float64 {
	if l.Latency() && score > 0 {
		return 1 / score
	}
	return score
}

// OfCeiling is the median of every screened link's share of its ceiling. It reports false where none has one.
func (l *Like) OfCeiling() (share, ceiling float64, known bool) {
	shares, ceilings := make([]float64, 0, l.Samples), make([]float64, 0, l.Samples)
	for _, o := range l.observations[:l.Samples] {
		if c := o.record.Metrics[result.CeilingGBits]; c > 0 && o.score > 0 && !l.Latency() {
			shares, ceilings = append(shares, o.score/c), append(ceilings, c)
		}
	}
	return upperMedian(shares), upperMedian(ceilings), len(shares) > 0
}

// Faster are the screening records that the median itself would be slow beside.
func (l *Like) Faster() (records []*result.Record) {
	for _, o := range l.observations[:l.Samples] {
		if o.score*(1-l.Band) > l.median {
			records = append(records, o.record)
		}
	}
	return records
}

// calibrate takes the median over links whose ends both reach the fleet's usual best. The plain median would not do:
// among four nodes, one slow one spoils half of the figures.
func (l *Like) calibrate(ports int, tolerance float64) {
	screening := l.observations[:l.Samples]
	if l.Example, l.Tolerance = screening[0].record, tolerance; l.Latency() {
		l.Tolerance = latencyTolerance
	}
	best := make([]float64, 2*ports)
	for _, o := range screening {
		for way := range o.ways {
			for _, end := range way.ends() {
				best[end] = max(best[end], o.score)
			}
		}
	}
	floor := upperMedian(slices.DeleteFunc(slices.Clone(best), func(score float64) bool { return score == 0 })) * (1 - l.Tolerance)
	scores := make([]float64, 0, len(screening))
	for _, o := range screening {
		if o.score > 0 && best[o.from.sending()] >= floor && best[o.to.receiving()] >= floor {
			l.Example, scores = o.record, append(scores, o.score)
		}
	}
	if l.median, l.sound = upperMedian(scores), len(scores); l.sound >= scatterSamples {
		for i, score := range scores {
			scores[i] = math.Abs(score/l.median - 1)
		}
		l.Scatter = 1.4826 * upperMedian(scores)
	}
	if l.sound < 2*scatterSamples {
		l.Scatter = max(l.Scatter, min(l.scatterOfRepeats(), mostRepeatScatter))
	}
	l.Band = max(l.Tolerance, min(3*l.Scatter, widestBand))
	l.limit = l.median * (1 - l.Band)
	// A threshold close to the median would pick its victims at random.
	if threshold, gated := l.Example.Threshold(); gated && l.figure(threshold) <= l.median*(1-max(3*l.Scatter, 0.03)) {
		l.limit = max(l.limit, l.figure(threshold))
	}
}

// scatterOfRepeats is how far a link's figure moves from one measurement to the next, whether or not the link is slow.
// A small fleet has too few sound links to show its noise, and picks them by their luck.
func (l *Like) scatterOfRepeats() float64 {
	type series struct {
		link
		both bool
	}
	var moves []float64
	last := map[series]float64{}
	for _, o := range l.observations {
		id := series{o.link, o.both}
		if before := last[id]; before > 0 && o.score > 0 {
			moves = append(moves, 2*math.Abs(o.score-before)/(o.score+before))
		}
		last[id] = o.score
	}
	if len(moves) < 2 {
		return 0
	}
	// Of two in the middle the smaller, so that one dip makes no noise.
	slices.Sort(moves)
	return 1.4826 / math.Sqrt2 * moves[(len(moves)-1)/2]
}

func (l *Like) slow(o observation) bool { return o.score == 0 || o.score < l.limit }

func (l *Like) anySlow() bool { return slices.ContainsFunc(l.observations, l.slow) }

// ways yields the one or two links that a figure speaks of.
func (o observation) ways(yield func(link) bool) {
	if yield(o.link) && o.both {
		yield(o.reversed())
	}
}

// upperMedian sorts the values. Of two in the middle it takes the better, and of none, 0.
func upperMedian(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[len(values)/2]
}
