package report

func (fabric) publish(in Input) (articles []article, files []File) {
	for _, f := range fleets(in) {
		articles = append(articles, article{Title: "Fabric" + f.suffix, Parts: []part{{Tiles: f.headlines()}, {Heading: "Coverage", Facts: f.coverage(f.Coverage())}}})
	}
	return articles, []File{csvFile(fabricSheet, in)}
}
