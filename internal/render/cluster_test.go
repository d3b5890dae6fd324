package render_test

import (
	"html"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/registry"
	"ridgeline/internal/render"
	"ridgeline/internal/render/rendertest"
	"ridgeline/internal/simulated"
	burninresults "ridgeline/internal/suites/burnin/results"
	fabricsuite "ridgeline/internal/suites/fabric"
	rooflineresults "ridgeline/internal/suites/roofline/results"
	"ridgeline/internal/view"
)

func judged(runs ...record.Run) render.Input {
	in := render.Input{Suites: registry.Views(), Runs: runs}
	for _, run := range runs {
		in.Findings = append(in.Findings, registry.Judge().Findings(run)...)
	}
	in.Verdict = judge.Verdict(runs, in.Findings)
	return in
}

func storedCluster(t *testing.T, c simulated.Cluster) record.Run {
	folder := t.TempDir()
	_, err := c.Store(t.Context(), fabricsuite.Request{}, record.Directory(folder))
	rendertest.Must(t, err)
	run, err := record.Open(folder)
	rendertest.Must(t, err)
	return run
}

// smallCluster has two GPUs in a node, and with `slow` the second node's last is slow.
func smallCluster(t *testing.T, nodes int, slow bool) record.Run {
	c := simulated.Cluster{Fleet: simulated.HealthyFleet(nodes, 2, 1)}
	if slow {
		gpu := record.Place{Host: simulated.Host(1), Device: "cuda:1"}
		c.Faults = []simulated.Fault{{Kind: simulated.SlowCard, At: gpu, Speed: 0.7}}
	}
	return storedCluster(t, c)
}

func TestAFleetsReportNamesItsCulprits(t *testing.T) {
	run := storedCluster(t, simulated.FaultyCluster(10))
	in := judged(run)
	printed := rendertest.Text(t, render.Style{}, in)
	rendertest.WantWords(t, printed[strings.Index(printed, "\nVerdict: failed"):],
		"4 parts are bad: n0007 7 GPUs, peers 8", "GB/s in peak dram read, theoretical 4814",
		"n0009 cannot be reached", "n0005 mlx5_5 177 Gbit/s, peers 388", "were made up", "After a repair: ridgeline run --retest "+run.Name)
	rendertest.WantWords(t, printed, "Distance 9 of 10 71 of 79 GPUs, 9 of 10 CPUs", "Collectives 6 of 10 up to 48 ranks",
		"Collectives: no result from n0009 (lost); n[0003,0005,0007] (found bad earlier)",
		"(found bad earlier); 2 nodes (not used)", "== Left out of collectives n0003, because n0003 cuda:3",
		"Roofline across 72 × Simulated GPU Named in findings, with their worst case's share of the median: n0003 cuda:3 at 69%.")
	rendertest.WantCounts(t, printed, map[string]int{"\n  n0003   ": 4, "How fast is": 3, "\nKernels": 0})

	page := rendertest.Page(t, in)
	rendertest.WantCounts(t, page, map[string]int{
		"<h1>Failed: 4 parts are bad</h1>": 1, `aria-label="Roofline of`: 3, `<a href="#finding`: 1 + 4,
	})
	verdict := strings.Index(page, "<h1>")
	coverage := strings.Index(page, "<h2>Coverage")
	chart := strings.Index(page, "<svg")
	if verdict > coverage || coverage > chart {
		t.Errorf("the verdict is at %d, the coverage at %d, and the first chart at %d", verdict, coverage, chart)
	}
}

func TestStoredRecordsPrintAsTheyDidLive(t *testing.T) {
	for _, nodes := range []int{2, view.MaxNodesInFull + 1} {
		run := smallCluster(t, nodes, false)
		run.Records = partition.Filter(run.Records, func(r record.Record) bool { return r.Suite == rooflineresults.Name })
		last := &run.Records[len(run.Records)-1]
		last.Status, last.Reason = record.Wrong, "element 7 is off"
		var live strings.Builder
		table := render.NewTable(&live, render.Style{}, registry.Views(), run.Manifest.Inventory)
		for _, own := range partition.By(run.Records, func(r record.Record) string { return r.At.Host }) {
			for _, r := range own {
				table.Reached(r.At.Host)
				rendertest.Must(t, table.Add(r))
			}
		}
		table.Flush()
		stored := rendertest.Text(t, render.Style{}, render.Input{Suites: registry.Views(), Runs: []record.Run{run}})
		if !strings.HasPrefix(stored, live.String()) {
			t.Errorf("%d nodes, live:\n%s\nstored:\n%s", nodes, &live, stored)
		}
		headings := 1
		if nodes <= view.MaxNodesInFull {
			headings = 3 * nodes
		}
		rendertest.WantCounts(t, live.String(), map[string]int{"element 7 is off": 1, "\n== ": headings})
	}
}

func TestANodesLineDoesNotWaitForTheNextNodes(t *testing.T) {
	var live strings.Builder
	table := render.NewTable(&live, render.Style{}, registry.Views(), make([]record.Node, view.MaxNodesInFull+1))
	rendertest.Must(t, table.Add(rendertest.CPUBench("n01", 1).Records...))
	table.Reached("n01")
	if live.Len() > 0 {
		t.Errorf("printed while the suite may go on: %s", &live)
	}
	table.Reached("n02")
	rendertest.WantWords(t, live.String(), "n01 roofline 1 10")
}

func TestTheVerdictGivesTheNextStep(t *testing.T) {
	run := smallCluster(t, 2, false)
	run.Name = "my runs/a"
	ending := func() string {
		_, after, _ := strings.Cut(rendertest.Summary(t, judged(run)), "\nVerdict: ")
		return after
	}
	rendertest.WantCounts(t, ending(), map[string]int{"passed": 1, "ridgeline": 0, "retest": 0})
	run.Manifest.Parent = "before"
	rendertest.WantWords(t, ending(), "This is a retest of before: the verdict covers only what was repeated.")
	run.Manifest.Finished = record.Manifest{}.Finished
	rendertest.WantWords(t, ending(), "incomplete", "To finish it: ridgeline run --resume 'my runs/a'")
	run.Manifest.Command[1] = "roofline"
	rendertest.WantCounts(t, ending(), map[string]int{"--resume": 0})
}

func TestWhatDidNotRunIsNotCovered(t *testing.T) {
	run := smallCluster(t, 2, false)
	run.Records = partition.Filter(run.Records, func(r record.Record) bool { return r.Suite != burninresults.Name })
	rendertest.WantWords(t, rendertest.Summary(t, judged(run)),
		"Burn-in 0 of 2 not tested", "Burn-in: no result from any node (not part of this run)")
}

func TestWindowsAreNotCases(t *testing.T) {
	rendertest.WantWords(t, rendertest.Summary(t, rendertest.BurnInInput(1)), "15 cases measured, 1 wrong result")
}

func TestLinksReachTheLogs(t *testing.T) {
	root := t.TempDir()
	odd := record.Place{Host: `../a:b #?%41 ` + rendertest.HostileName, Device: "mlx5_0"}
	peer := record.Place{Host: "n2", Device: "mlx5_0"}
	unlogged := record.Place{Host: "n3", Device: "mlx5_0"}
	run := record.Run{Name: filepath.Join(root, "run #1: 100%")}
	for _, to := range []record.Place{unlogged, peer} {
		failed := record.Record{Suite: record.Fabric, Case: "ib_write_bw", At: odd, Peer: &to, Status: record.Error}
		run.Records = append(run.Records, failed)
	}
	for name, content := range map[string]string{record.LinkLog(odd, peer): "of the link", "logs/workers.log": "of the workers"} {
		rendertest.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(run.Name, name)), 0o700))
		rendertest.Must(t, os.WriteFile(filepath.Join(run.Name, name), []byte(content), 0o600))
	}
	in := render.Input{
		Suites:   registry.Views(),
		Runs:     []record.Run{run},
		Findings: []record.Finding{{Kind: "host", At: []record.Place{{Host: odd.Host}}}, {At: []record.Place{{Host: "n2", Device: "cuda:0"}}}},
	}
	for _, folder := range []string{run.Name, filepath.Join(root, "else", "where")} {
		in.Folder = folder
		var reached []string
		for _, href := range regexp.MustCompile(`href="([^#][^"]*)"`).FindAllStringSubmatch(rendertest.Page(t, in), -1) {
			target, err := (&url.URL{Scheme: "file", Path: in.Folder + "/report.html"}).Parse(html.UnescapeString(href[1]))
			rendertest.Must(t, err)
			content, err := os.ReadFile(target.Path)
			rendertest.Must(t, err)
			reached = append(reached, string(content))
		}
		if !slices.Equal(reached, []string{"of the link", "of the workers"}) {
			t.Errorf("from %s, the links reach %q", in.Folder, reached)
		}
	}
}

func TestAnyMixOfRunsRenders(t *testing.T) {
	whole := smallCluster(t, 3, true)
	bare := smallCluster(t, view.MaxNodesInFull+1, false)
	bare.Manifest = nil
	in := judged(whole, bare)
	rendertest.Must(t, render.Text(io.Discard, render.Style{Width: 80}, in))
	rendertest.WantWords(t, rendertest.Page(t, in), "Roofline across 6 × Simulated GPU", "Roofline across 18 × GPU", "n0002 cuda:1")
	rendertest.WantCounts(t, rendertest.Summary(t, in), map[string]int{", typical of 6 GPUs": 2, ", typical of 18 GPUs": 2})
}
