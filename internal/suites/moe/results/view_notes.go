package results

import (
	"fmt"
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// This file has the sentences that go with the tables, on the terminal and on the page.

// settingsNote lists the settings that the table has no column for.
func (c config) settingsNote() string {
	first := c[0]
	params := c.params()
	var nodes, graph string
	if count, known := first.Params.Int(record.ParamNodes); known {
		nodes = human.Plural(count, "node")
	}
	if params.Graph {
		graph = "replayed in a graph"
	}
	return human.Join(", ",
		params.Model,
		nodes,
		view.WrapUnlessEmpty("ranks grouped as nodes of ", first.Params.Text(ParamNodeRanks), ""),
		view.WrapUnlessEmpty("rank 0 on ", view.PlaceName(first.At), ""),
		view.WrapUnlessEmpty("", params.InDType, " in"),
		view.WrapUnlessEmpty("", params.OutDType, " out"),
		view.WrapUnlessEmpty("", params.Routing, " routing"),
		view.WrapUnlessEmpty("nodes per token at most ", first.Params.Text(ParamMaxNodes), ""),
		view.WrapUnlessEmpty("capacity ", first.Params.Text(ParamCapacity), ""),
		graph,
		view.WrapUnlessEmpty("", first.Details[DetailCache], " caches"),
	)
}

// baselinesNote explains the names of the baselines' columns.
func (c config) baselinesNote() string {
	meanings := view.Distinct(c.callNames(), func(name string) string { return view.WrapUnlessEmpty(name+" is ", baselineDescriptions[name], "") })
	return view.WrapUnlessEmpty("Dense baselines: ", strings.Join(meanings, "; "), ".")
}

var labelMeanings = map[string]string{
	record.LabelOneRank:        "One rank sends only to itself, so no link is measured.",
	record.LabelSharedGPU:      "The ranks share a GPU, so these are not a cluster's results.",
	record.LabelIsolatedGPUs:   "Each rank may open only its own GPU, so the traffic passes through host memory, not NVLink.",
	record.LabelHostMemory:     "The tokens are in host memory, not a GPU's.",
	record.LabelTCP:            "Traffic goes over TCP, not RDMA.",
	record.LabelOversubscribed: "There are more ranks than cores, so the times include waiting for one.",
}

// labelsNote explains the deployment's labels.
func (d deployment) labelsNote() string {
	return strings.Join(view.Distinct(d.labels(), func(label string) string { return labelMeanings[label] }), " ")
}

// headline gives the times and the speedup of the largest config, and counts those where a baseline wins.
// It is "" if no config has a result.
func (d deployment) headline() string {
	c := d.largest()
	if c == nil {
		return ""
	}
	timeOf := func(call string) string { return view.TimeCell(c.call(call)).Text }
	text := "Dispatch takes " + timeOf(dispatchCall) + view.WrapUnlessEmpty(" and combine ", timeOf(combineCall), "")
	if c.params().Tokens > 0 {
		text += " at " + c.size()
	}
	if s, known := c.speedup(); known {
		text += "; " + s.sentence()
	}
	text += "."
	if slower := len(partition.Filter(d.configs, config.denseIsFaster)); slower > 0 {
		text += fmt.Sprintf(" The dense all-to-all is the faster in %d of %s.", slower, human.Plural(len(d.configs), "configuration"))
	}
	return text
}

// failuresNote counts the configs that were wrong or did not finish. It is "" if there are none.
func (d deployment) failuresNote() string {
	var wrong, unfinished int
	for _, c := range d.configs {
		if slices.ContainsFunc(c, func(r record.Record) bool { return r.Status == record.Wrong }) {
			wrong++
		} else if c.failed() {
			unfinished++
		}
	}
	return human.Join(" ",
		view.UnlessZero(wrong, human.Plural(wrong, "configuration")+" gave a wrong result."),
		view.UnlessZero(unfinished, human.Plural(unfinished, "configuration")+" did not finish."),
	)
}
