package results

import (
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/suites/fabric/results/links"
	"ridgeline/internal/view"
)

func page(in view.Input) view.Page {
	var articles []view.Section
	all := fleets(in)
	books, leftOut := workbooks(all, in.Findings)
	for _, f := range all {
		blame := f.Blame(in.Findings)
		for _, a := range []view.Section{
			{Title: "Fabric", Subtitle: strings.Join(f.remarks(), " "), Blocks: f.overview()},
			f.heatArticle(blame),
			f.curvesArticle(blame),
			{Title: "Measurements", Subtitle: human.Join(" ", "fabric.csv has every one.", view.Around("Labels: ", strings.Join(f.Labels, ", "), "."), strings.Join(leftOut, " ")), Blocks: f.tables(blame)},
			{Title: "GPUs, NICs and NUMA nodes", Blocks: append(f.portMapParts(), f.blamedPorts(blame)...)},
		} {
			if a.Title += f.suffix; len(a.Blocks) > 0 {
				articles = append(articles, a)
			}
		}
	}
	return view.Page{Sections: articles, Files: books}
}

func (f fleet) overview() []view.Block {
	return []view.Block{{Tiles: f.headlines()}, {Heading: "Coverage", Facts: f.coverage(f.Coverage())}}
}

func (f fleet) portMapParts() (parts []view.Block) {
	blocks, remarks := portMap(f.Run.Inventory(), true)
	for _, b := range blocks {
		p := view.Block{Heading: human.Join(": ", b.hosts, b.note), Note: view.Around("", strings.Join(b.leftOut, "; "), ".")}
		if len(b.rows) > 0 {
			p.Table = view.NewTable(b.columns, b.rows)
		}
		parts = append(parts, p)
	}
	if len(remarks) > 0 {
		parts = append([]view.Block{{Note: strings.Join(remarks, " ")}}, parts...)
	}
	return parts
}

func suspectName(s links.Suspect) string {
	return strings.Join(view.Distinct(s.At, view.PlaceName), " <-> ")
}
