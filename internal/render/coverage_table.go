package render

import (
	"fmt"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// This file shows the Coverage, which is what each suite tested and what it did not, on the terminal and on the page.

var coverageColumns = []view.Column{
	{Name: "Suite"},
	{Name: "Nodes", Right: true},
	{Name: "Devices"},
	{Name: "Measured", Right: true},
	{Name: "Wrong", Right: true},
	{Name: "Unfinished", Right: true},
	{Name: "Not tested", Right: true},
	{Name: "Nodes without a result"},
}

// rows returns a row for each suite, under coverageColumns.
func (c *runCoverage) rows() (rows [][]view.Cell) {
	for _, s := range c.suites {
		count := func(status record.Status, tone view.Tone) view.Cell {
			return view.Cell{Text: view.UnlessZero(s.counts[status], fmt.Sprint(s.counts[status])), Tone: tone}
		}
		rows = append(rows, []view.Cell{
			{Text: s.Title, Tone: view.Strong},
			c.nodesCell(s),
			c.devicesCell(s),
			count(record.OK, view.Plain),
			count(record.Wrong, view.Bad),
			count(record.Error, view.Bad),
			count(record.Skipped, view.Caution),
			{Text: c.nodesWithoutResult(s), Prose: true},
		})
	}
	return rows
}

func (c *runCoverage) nodesCell(s *suiteCoverage) view.Cell {
	tested := max(len(s.hosts), int(s.nodes))
	all := max(len(c.hosts.Names), int(s.nodes))
	cell := view.Cell{Text: fmt.Sprintf("%d of %d", tested, all)}
	if tested < all {
		cell.Tone = view.Caution
	}
	return cell
}

func (s *suiteCoverage) deviceNoun(name string) string {
	switch {
	case s.Scope == record.Pairs:
		return "port"
	case strings.HasPrefix(name, "cpu"):
		return "CPU"
	}
	return "GPU"
}

// devicesCell counts the devices with a result, out of the inventory's if that has more.
func (c *runCoverage) devicesCell(s *suiteCoverage) view.Cell {
	if len(s.hosts) == 0 {
		return view.Cell{Text: "not tested", Tone: view.Caution}
	}
	if s.Scope == record.NodeState {
		return view.Cell{}
	}
	if s.Scope == record.Group {
		return view.Cell{Text: view.UnlessZero(int(s.ranks), "up to "+human.Plural(s.ranks, "rank"))}
	}
	tested := map[string]int{}
	for at := range s.devices {
		tested[s.deviceNoun(at.Device)]++
	}
	all := map[string]int{}
	for _, node := range c.run.Inventory() {
		for _, device := range node.Devices {
			if device.IsPort() == (s.Scope == record.Pairs) {
				all[s.deviceNoun(device.Name)]++
			}
		}
	}
	var cell view.Cell
	for _, noun := range []string{"GPU", "CPU", "port"} {
		text := pluralUnlessZero(tested[noun], noun)
		if tested[noun] < all[noun] {
			text = fmt.Sprintf("%d of %s", tested[noun], human.Plural(all[noun], noun))
			cell.Tone = view.Caution
		}
		cell.Text = human.Join(", ", cell.Text, text)
	}
	return cell
}

// nodesWithoutResult names the nodes, by cause. Where a group's records do not name its members, the unused nodes are only counted.
func (c *runCoverage) nodesWithoutResult(s *suiteCoverage) string {
	if len(s.counts) == 0 {
		return "any node (not part of this run)"
	}
	var lost, leftOut, incomplete, unused []string
	for _, host := range c.hosts.Names {
		switch {
		case s.hosts[host]:
		case c.lost[host]:
			lost = append(lost, host)
		case s.leftOut[host]:
			leftOut = append(leftOut, host)
		case s.incomplete[host]:
			incomplete = append(incomplete, host)
		default:
			unused = append(unused, host)
		}
	}
	unusedText := view.HostList(unused)
	if unnamedMembers := int(s.nodes) - len(s.hosts); unnamedMembers > 0 {
		unusedText = pluralUnlessZero(max(len(unused)-unnamedMembers, 0), "node")
	}
	return human.Join("; ",
		view.WrapUnlessEmpty("", view.HostList(lost), " (lost)"),
		view.WrapUnlessEmpty("", view.HostList(leftOut), " (found bad earlier)"),
		view.WrapUnlessEmpty("", view.HostList(incomplete), " (see Not tested)"),
		view.WrapUnlessEmpty("", unusedText, " (not used)"))
}

// expectationsNote says whether the run was held to an expectations file.
func (c *runCoverage) expectationsNote() string {
	n := len(c.run.Expected().Baselines)
	if n == 0 && c.run.Manifest.Subcommand() == "run" {
		return "No expectations file was given, so a fault that every device shares may pass."
	}
	return view.UnlessZero(n, "The run was also checked against "+human.Plural(n, "expectation")+".")
}

func coverageSections(in Input, coverage *Coverage) (sections []view.Section) {
	const legend = "The counts are of cases. What was not tested has neither passed nor failed."
	for _, c := range coverage.runs {
		if !view.HasMeasurements(c.run) {
			continue
		}
		sections = append(sections, view.Section{
			Title:    "Coverage" + in.View().RunSuffix(c.run),
			Subtitle: human.Join(" ", legend, c.expectationsNote()),
			Blocks:   []view.Block{{Table: view.NewTable(coverageColumns, c.rows())}},
		})
	}
	if rows := gapRows(in, coverage); len(rows) > 0 {
		sections = append(sections, gapsSection(rows))
	}
	return sections
}

// addCoverage shows the table for each run of several suites on several nodes. Any other run's coverage is plain from its rows.
// The last column is too wide for a terminal, and follows the table.
func addCoverage(t *view.Text, in Input, coverage *Coverage) {
	last := len(coverageColumns) - 1
	for _, c := range coverage.runs {
		if len(c.hosts.Names) < 2 || len(c.suites) < 2 {
			continue
		}
		rows := c.rows()
		var counts [][]view.Cell
		for _, cells := range rows {
			counts = append(counts, cells[:last])
		}
		t.Heading("What was tested" + in.View().RunSuffix(c.run))
		t.Table(coverageColumns[:last], counts)
		for _, same := range partition.By(rows, func(cells []view.Cell) string { return cells[last].Text }) {
			suites := view.Distinct(same, func(cells []view.Cell) string { return cells[0].Text })
			t.Paragraph("  ", view.Caution, view.WrapUnlessEmpty(strings.Join(suites, ", ")+": no result from ", same[0][last].Text, ""))
		}
		t.Paragraph("  ", view.Quiet, c.expectationsNote())
	}
}
