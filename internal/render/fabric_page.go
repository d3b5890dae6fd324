package render

import (
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/render/links"
)

func (fabric) publish(in Input) (articles []article, files []File) {
	all := fleets(in)
	books, leftOut := workbooks(all, in.Findings)
	for _, f := range all {
		blame := f.Blame(in.Findings)
		for _, a := range []article{
			{Title: "Fabric", Subtitle: strings.Join(f.remarks(), " "), Parts: f.overview()},
			f.heatArticle(blame),
			f.curvesArticle(blame),
			{Title: "Measurements", Subtitle: human.Join(" ", "fabric.csv has every one.", around("Labels: ", strings.Join(f.Labels, ", "), "."), strings.Join(leftOut, " ")), Parts: f.tables(blame)},
			{Title: "GPUs, NICs and NUMA nodes", Parts: append(f.portMapParts(), f.blamedPorts(blame)...)},
		} {
			if a.Title += f.suffix; len(a.Parts) > 0 {
				articles = append(articles, a)
			}
		}
	}
	return articles, append([]File{csvFile(fabricSheet, in)}, books...)
}

func (f fleet) overview() []part {
	return []part{{Tiles: f.headlines()}, {Heading: "Coverage", Facts: f.coverage(f.Coverage())}}
}

func (f fleet) portMapParts() (parts []part) {
	blocks, remarks := portMap(f.Run.Inventory(), true)
	for _, b := range blocks {
		p := part{Heading: human.Join(": ", b.hosts, b.note), Note: around("", strings.Join(b.leftOut, "; "), ".")}
		if len(b.rows) > 0 {
			p.Table = newGrid(b.columns, b.rows)
		}
		parts = append(parts, p)
	}
	if len(remarks) > 0 {
		parts = append([]part{{Note: strings.Join(remarks, " ")}}, parts...)
	}
	return parts
}

func suspectName(s links.Suspect) string { return strings.Join(distinct(s.At, placeName), " <-> ") }
