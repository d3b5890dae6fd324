package results

import (
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// Views show the records.
var Views = view.Suite{
	Suite:    Suite,
	Rows:     view.Stateless(listRows),
	Summary:  summarise,
	Page:     page,
	Sheet:    &collectiveSheet,
	CaseName: caseName,
}

func page(in view.Input) view.Page {
	runs := in.Only(record.Collective)
	return view.Page{Sections: append(sections(runs), narrowingArticles(in, runs)...)}
}

func caseName(r record.Record) string {
	if r.Case == record.WholeDevice {
		return "collectives"
	}
	return view.DefaultCaseName(r)
}
