package compare_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/compare"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	burninresults "ridgeline/internal/suites/burnin/results"
	collectiveresults "ridgeline/internal/suites/collective/results"
	distanceresults "ridgeline/internal/suites/distance/results"
	rooflineresults "ridgeline/internal/suites/roofline/results"
)

func kernel(host string, size int, us, width float64) record.Record {
	return record.Record{
		Suite: rooflineresults.Name, Case: "gemm", Impl: "tuned", At: record.Place{Host: host, Device: "cpu"}, Status: record.OK,
		Params:  record.Params{"size": size, "threads": 2},
		Metrics: map[string]float64{record.TimeUS: us, record.TimeUSLow: us * (1 - width), record.TimeUSHigh: us * (1 + width)},
	}
}

func linkRecord(from, to int, gbits float64) record.Record {
	return record.Record{
		Suite: record.Fabric, Case: "ib_write_bw", Impl: "perftest", Status: record.OK, Params: record.Params{"bytes": 65536},
		At: record.Place{Host: fmt.Sprint("n", from), Device: "mlx5_0"}, Peer: &record.Place{Host: fmt.Sprint("n", to), Device: "mlx5_0"},
		Metrics: map[string]float64{record.GBits: gbits},
	}
}

func withStatus(r record.Record, status record.Status) record.Record {
	r.Status, r.Metrics = status, nil
	return r
}

func withParam(r record.Record, name string, value any) record.Record {
	r.Params = maps.Clone(r.Params)
	r.Params[name] = value
	return r
}

type records = []record.Record

func between(before, after records) *compare.Comparison {
	return compare.Runs(allSuites(), compare.RunSet{{Records: before}}, compare.RunSet{{Records: after}}, compare.DefaultTolerance)
}

func outcomes(c *compare.Comparison) string {
	var names []string
	for _, change := range c.Changes {
		names = append(names, change.Outcome.String())
	}
	verdict, _ := c.Verdict()
	return fmt.Sprintf("%s: %s; %d old, %d new", verdict, strings.Join(names, " "), len(c.OnlyOld), len(c.OnlyNew))
}

func TestOnlyASmallChangeIsUnchanged(t *testing.T) {
	noisy := func(us float64) records {
		r := kernel("a", 64, us, 0)
		r.Metrics[record.TimeUSLow] = us / 30
		r.Metrics[record.TimeUSHigh] = us * 30
		return records{r}
	}
	steady := func(us float64) records { return records{kernel("a", 64, us, 0.01)} }
	for name, c := range map[string]struct {
		before, after records
		tolerance     float64
		want          string
	}{
		"91% less time, in noise":         {noisy(100), noisy(9), compare.DefaultTolerance, "passed: inconclusive"},
		"91% less time":                   {steady(100), steady(9), compare.DefaultTolerance, "passed: improved"},
		"91% less bandwidth":              {records{linkRecord(0, 1, 400)}, records{linkRecord(0, 1, 36)}, 0.05, "failed: regressed"},
		"91% less bandwidth, tolerated":   {records{linkRecord(0, 1, 400)}, records{linkRecord(0, 1, 36)}, 0.95, "passed: within-tolerance"},
		"1% more time, in a lot of noise": {noisy(100), noisy(101), compare.DefaultTolerance, "passed: inconclusive"},
		"1% more time":                    {steady(100), steady(101), compare.DefaultTolerance, "passed: unchanged"},
	} {
		comparison := compare.Runs(allSuites(), compare.RunSet{{Records: c.before}}, compare.RunSet{{Records: c.after}}, c.tolerance)
		if got := outcomes(comparison); !strings.HasPrefix(got, c.want+";") {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestOutcomes(t *testing.T) {
	base := kernel("a", 64, 100, 0.01)
	tailed := kernel("a", 64, 120, 0.01)
	tailed.Metrics[record.TimeUSHigh] = 900
	rated := func(suite, name string, metrics map[string]float64) records {
		return records{{Suite: suite, Case: name, Status: record.OK, Metrics: metrics}}
	}
	call := func(impl string, us float64, labels ...string) record.Record {
		return record.Record{Suite: collectiveresults.Name, Case: "all_reduce", Impl: impl, At: record.Place{Host: "a"}, Status: record.OK,
			Labels: labels,
			Params: record.Params{"bytes": 8, "ranks": 8}, Metrics: map[string]float64{record.TimeUS: us}}
	}
	logged := call("nccl", 10, record.LabelUnverified)
	logged.At.Host = record.Unknown
	logged.Details = map[string]string{record.DetailImportedFrom: "old.log"}
	rounded := func(gbits float64) records {
		r := linkRecord(1, 2, gbits)
		r.Details = logged.Details
		return records{r}
	}
	for _, c := range []struct {
		name          string
		before, after records
		want          string
	}{
		{"beyond both", records{base}, records{kernel("a", 64, 110, 0.01)}, "failed: regressed; 0 old, 0 new"},
		{"just the tolerance", records{base}, records{kernel("a", 64, 105, 0.001)}, "passed: unchanged; 0 old, 0 new"},
		{"within the noise", records{base}, records{kernel("a", 64, 110, 0.2)}, "passed: within-noise; 0 old, 0 new"},
		{"a long tail hides nothing", records{base}, records{tailed}, "failed: regressed; 0 old, 0 new"},
		{"faster", records{base}, records{kernel("a", 64, 50, 0.01)}, "passed: improved; 0 old, 0 new"},
		{"wrong", records{base}, records{withStatus(base, record.Wrong), base}, "failed: now-wrong; 0 old, 0 new"},
		{"error", records{base}, records{withStatus(base, record.Error)}, "incomplete: now-errors; 0 old, 0 new"},
		{"an error and then a result", records{base}, records{withStatus(base, record.Error), base}, "passed: unchanged; 0 old, 0 new"},
		{"no result at all", records{withStatus(base, record.Error)}, records{withStatus(base, record.Error)},
			"incomplete: still-broken; 0 old, 0 new"},
		{"a new case fails", records{base}, records{base, withStatus(kernel("a", 8, 1, 0), record.Wrong)}, "incomplete: unchanged; 0 old, 1 new"},
		{"one side", records{base, kernel("a", 8, 1, 0)}, records{base, withStatus(kernel("a", 8, 1, 0), record.Skipped)},
			"passed: unchanged; 1 old, 0 new"},
		{"nothing in common", records{base}, records{withParam(base, "threads", 4)}, "incomplete: ; 1 old, 1 new"},
		{"through JSON", records{base}, records{withParam(base, "size", 64.0)}, "passed: unchanged; 0 old, 0 new"},
		{"another machine", records{base}, records{withParam(kernel("b", 64, 200, 0.01), "threads", 4)}, "failed: regressed; 0 old, 0 new"},
		{"two other machines", records{base}, records{kernel("b", 64, 200, 0.01), kernel("c", 64, 100, 0.01)}, "incomplete: ; 1 old, 2 new"},
		{"a log against ours", records{logged}, records{withParam(call("nccl", 20), "nodes", 1)}, "failed: regressed; 0 old, 0 new"},
		{"a log against other ranks", records{logged}, records{withParam(call("nccl", 20), "ranks", 4)}, "incomplete: ; 1 old, 1 new"},
		{"a log against a shared GPU", records{logged}, records{call("nccl", 20, record.LabelSharedGPU)}, "incomplete: ; 1 old, 1 new"},
		{"a link with no interval", records{linkRecord(1, 2, 400)}, records{linkRecord(1, 2, 370)}, "incomplete: too-noisy; 0 old, 0 new"},
		{"that, far slower", records{linkRecord(1, 2, 400)}, records{linkRecord(1, 2, 320)}, "failed: regressed; 0 old, 0 new"},
		{"retests outvote a dip", records{linkRecord(1, 2, 400)},
			records{linkRecord(1, 2, 100), linkRecord(1, 2, 399), linkRecord(1, 2, 401)}, "passed: unchanged; 0 old, 0 new"},
		{"and one lucky result", records{linkRecord(1, 2, 400)},
			records{linkRecord(1, 2, 200), linkRecord(1, 2, 201), linkRecord(1, 2, 400)}, "failed: regressed; 0 old, 0 new"},
		{"a dead link", records{linkRecord(1, 2, 400)}, records{linkRecord(1, 2, 0)}, "incomplete: now-errors; 0 old, 0 new"},
		{"a log's last digit", rounded(0.18), rounded(0.17), "passed: within-noise; 0 old, 0 new"},
		{"a ceiling goes by its rate",
			rated(rooflineresults.Name, rooflineresults.Peak, map[string]float64{record.GFLOPs: 100, record.TimeUS: 9}),
			rated(rooflineresults.Name, rooflineresults.Peak, map[string]float64{record.GFLOPs: 80, record.TimeUS: 5}),
			"failed: regressed; 0 old, 0 new"},
		{"a level has two metrics", rated(distanceresults.Name, "l2", map[string]float64{record.LatencyNS: 4, record.GBytes: 50}),
			rated(distanceresults.Name, "l2", map[string]float64{record.LatencyNS: 20, record.GBytes: 60}),
			"failed: regressed improved; 0 old, 0 new"},
		{"a burn-in goes by its rate", rated(burninresults.Name, "memory", map[string]float64{record.GBytes: 50}),
			rated(burninresults.Name, "memory", map[string]float64{record.GBytes: 40}), "failed: regressed; 0 old, 0 new"},
	} {
		if got := outcomes(between(c.before, c.after)); got != c.want {
			t.Errorf("%s: %s, want %s", c.name, got, c.want)
		}
	}
}

func TestManyComparisonsRaiseNoFalseAlarm(t *testing.T) {
	const spread = 0.04
	random := rand.New(rand.NewPCG(1, 2))
	noisy := func(v float64) float64 { return v * math.Exp(spread*random.NormFloat64()) }
	var runs [2]records
	for side := range runs {
		for i := range 2000 {
			runs[side] = append(runs[side], kernel("a", i, noisy(100), 1.96*spread), linkRecord(i, i+1, noisy(400)))
		}
	}
	runs[1][10] = kernel("a", 5, 150, 1.96*spread)
	runs[1][11] = linkRecord(5, 6, 200)
	got := between(runs[0], runs[1]).With(compare.Regressed)
	if len(got) != 2 || got[0].New != &runs[1][11] || got[1].New != &runs[1][10] {
		t.Errorf("%d regressions, want the link and then the kernel", len(got))
	}
}

func TestPairingsThatDiffer(t *testing.T) {
	fleet := func(first, slow int, steps ...int) (links records) {
		for _, step := range steps {
			for i := range 8 {
				gbits := 400.0
				if i == slow || slow < 0 {
					gbits = 200
				}
				links = append(links, linkRecord(first+i, first+(i+step)%8, gbits))
			}
		}
		return links
	}
	got := between(fleet(0, 99, 1, 2), fleet(0, 3, 3, 4)).With(compare.Regressed)
	if len(got) != 1 || got[0].Scope != compare.Sender || got[0].Place.Host != "n3" {
		t.Errorf("one slow sender gave %+v", got)
	}
	if got := outcomes(between(fleet(0, 99, 1), fleet(100, -1, 1))); got != "failed: regressed; 8 old, 8 new" {
		t.Errorf("a slower fleet of other nodes: %s", got)
	}
}

func TestInventory(t *testing.T) {
	fleet := func(driver string, hosts ...string) record.Run {
		m := &record.Manifest{}
		for _, host := range hosts {
			m.Inventory = append(m.Inventory, record.Node{Host: host,
				Devices: []record.Device{{Name: "cuda:0", Model: "H100", Facts: map[string]string{"driver": driver}}}})
		}
		return record.Run{Manifest: m}
	}
	before := fleet("570", "a", "b", "c")
	after := fleet("580", "a", "b")
	before.Manifest.Inventory[0].Devices = append(before.Manifest.Inventory[0].Devices, record.Device{Name: "cuda:1", Model: "H100"})
	after.Manifest.Inventory[1].Kernel = "6.8"
	for _, c := range []struct {
		before, after record.Run
		want          []string
	}{
		{before, after, []string{"{driver 570 580 [a cuda:0 b cuda:0]}", "{device H100  [a cuda:1]}", "{kernel  6.8 [b]}",
			"{node present  [c]}"}},
		{fleet("570", "a"), fleet("580", "z"), []string{"{host a z []}", "{driver 570 580 [z cuda:0]}"}},
		{before, record.Run{}, nil},
	} {
		var got []string
		for _, d := range compare.Runs(allSuites(), compare.RunSet{c.before}, compare.RunSet{c.after}, 0).Inventory {
			got = append(got, fmt.Sprint(d))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func allSuites() (suites []compare.Suite) {
	for _, suite := range registry.Judge().Suites {
		suites = append(suites, compare.Suite{Suite: suite.Suite, Matching: suite.Matching})
	}
	return suites
}
