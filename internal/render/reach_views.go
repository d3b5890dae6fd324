package render

import (
	"cmp"
	"fmt"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

var reachColumns = []column{
	{Name: "Suite"}, {Name: "Nodes", Right: true}, {Name: "Devices"}, {Name: "Measured", Right: true},
	{Name: "Wrong", Right: true}, {Name: "Unfinished", Right: true}, {Name: "Not tested", Right: true}, {Name: "Nodes without a result"},
}

func (s *survey) rows() (rows [][]cell) {
	for _, c := range s.reaches {
		count := func(status record.Status, colour tone) cell {
			return cell{Text: unlessZero(c.counts[status], fmt.Sprint(c.counts[status])), Tone: colour}
		}
		tested, all := max(len(c.hosts), int(c.nodes)), max(len(s.hosts.names), int(c.nodes))
		nodes, devices := cell{Text: fmt.Sprintf("%d of %d", tested, all)}, s.devices(c)
		if tested < all {
			nodes.Tone = caution
		}
		rows = append(rows, []cell{
			{Text: suiteTitle(c.suite), Tone: strong}, nodes, devices, count(record.OK, plain), count(record.Wrong, bad), count(record.Error, bad),
			count(record.Skipped, caution), {Text: s.missing(c), Prose: true},
		})
	}
	return rows
}

func deviceNoun(suite, name string) string {
	switch {
	case suite == record.Fabric:
		return "port"
	case strings.HasPrefix(name, "cpu"):
		return "CPU"
	}
	return "GPU"
}

// devices sets those with a result against the inventory's.
func (s *survey) devices(c *reach) cell {
	if len(c.hosts) == 0 {
		return cell{Text: "not tested", Tone: caution}
	} else if c.isGroup() {
		return cell{Text: unlessZero(int(c.ranks), "up to "+human.Plural(c.ranks, "rank"))}
	}
	tested, all, listed := map[string]int{}, map[string]int{}, cell{}
	for at := range c.devices {
		tested[deviceNoun(c.suite, at.Device)]++
	}
	for _, node := range s.run.Inventory() {
		for _, d := range node.Devices {
			if d.IsPort() == (c.suite == record.Fabric) {
				all[deviceNoun(c.suite, d.Name)]++
			}
		}
	}
	for _, noun := range []string{"GPU", "CPU", "port"} {
		text := unlessZero(tested[noun], human.Plural(tested[noun], noun))
		if tested[noun] < all[noun] {
			text, listed.Tone = fmt.Sprintf("%d of %s", tested[noun], human.Plural(all[noun], noun)), caution
		}
		listed.Text = human.Join(", ", listed.Text, text)
	}
	return listed
}

// missing names the nodes, by why they have no result. Of a group whose members are not known, it names those known to be out.
func (s *survey) missing(c *reach) string {
	if len(c.counts) == 0 {
		return "any node (not part of this run)"
	}
	const foundBad, lost, gaveReason, unused = "found bad earlier", "lost", "see Not tested", "not used"
	byCause, unnamed := map[string][]string{}, int(c.nodes)-len(c.hosts)
	for _, host := range s.hosts.names {
		cause := unused
		switch {
		case c.hosts[host]:
			continue
		case s.lost[host]:
			cause = lost
		case c.leftOut[host]:
			cause = foundBad
		case c.troubled[host]:
			cause = gaveReason
		}
		byCause[cause] = append(byCause[cause], host)
	}
	var texts []string
	for _, cause := range []string{lost, foundBad, gaveReason, unused} {
		switch hosts := byCause[cause]; {
		case cause == unused && unnamed > 0:
			texts = append(texts, unlessZero(max(len(hosts)-unnamed, 0), human.Plural(len(hosts)-unnamed, "node")+" ("+cause+")"))
		case hosts != nil:
			texts = append(texts, hostList(hosts)+" ("+cause+")")
		}
	}
	return human.Join("; ", texts...)
}

// heldTo says what the run was judged by.
func (s *survey) heldTo() string {
	n := len(s.run.Expected().Figures)
	if n == 0 && commandOf(s.run) == "run" {
		return "No expectations file was given, so a fault that every device shares may pass."
	}
	return unlessZero(n, "The run was also held to "+human.Plural(n, "expected figure")+".")
}

func (in Input) coverageArticles() (articles []article) {
	for _, run := range filter(in.Runs, measured) {
		s := surveyOf(run)
		articles = append(articles, article{Title: "Coverage" + in.suffix(run), Parts: []part{{Table: newGrid(reachColumns, s.rows())}},
			Subtitle: human.Join(" ", "The counts are of cases. What was not tested has neither passed nor failed.", s.heldTo())})
	}
	if gaps := in.gaps(); len(gaps) > 0 {
		articles = append(articles, gapsArticle(gaps))
	}
	return articles
}

// coverage is for a run of several suites on several nodes. Any other's is plain from its rows.
func (t *terminal) coverage(in Input) {
	for _, run := range in.Runs {
		if commandOf(run) != "run" && len(Input{Runs: []record.Run{run}}.suites()) < 2 {
			continue
		}
		s := surveyOf(run)
		if len(s.hosts.names) < 2 || len(s.reaches) < 2 {
			continue
		}
		t.heading("What was tested" + in.suffix(run))
		last, rows := len(reachColumns)-1, s.rows()
		var figures [][]cell
		for _, cells := range rows {
			figures = append(figures, cells[:last])
		}
		t.fitted(reachColumns[:last], figures)
		for _, alike := range partition.By(rows, func(cells []cell) string { return cells[last].Text }) {
			suites := distinct(alike, func(cells []cell) string { return cells[0].Text })
			t.paragraph("  ", caution, around(strings.Join(suites, ", ")+": no result from ", alike[0][last].Text, ""))
		}
		t.paragraph("  ", quiet, s.heldTo())
	}
}

func suiteTitle(suite string) string {
	return cmp.Or(map[string]string{record.GroupedGEMM: "Grouped GEMM", record.Collective: "Collectives", record.MoE: "MoE"}[suite], capitalised(suite))
}
