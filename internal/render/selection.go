package render

import (
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/record"
)

const typicalOf = "typical of "

// A selection is the devices that a suite shows in full, and the spreads that stand for the rest.
type selection struct {
	// runs have only those devices' records.
	runs    []record.Run
	cohorts []*cohort
	// roles say why a device of a cohort is shown. It is "" for one that is shown only because there is room.
	roles map[runDevice]string
}

// A runDevice is a device in one of the runs, by its index.
type runDevice struct {
	run int
	at  record.Place
}

// selectDevices keeps all of a node's devices, and of a fleet's a typical one of each model and a few that are blamed.
// It also keeps those devices' records of the suites `beside`.
func (in Input) selectDevices(suite string, beside ...string) selection {
	s := selection{runs: slices.Clone(in.Runs), roles: map[runDevice]string{}}
	for i, run := range in.Runs {
		cohorts, devices, hidden := in.cohorts(run, suite), 0, map[record.Place]bool{}
		for _, c := range cohorts {
			devices += len(c.devices)
		}
		for _, c := range filter(cohorts, func(c *cohort) bool { return len(c.devices) >= fewestAlike }) {
			s.cohorts = append(s.cohorts, c)
			typical, blamed := c.typical(), 0
			for _, d := range c.devices {
				switch {
				case d == typical:
					s.roles[runDevice{i, d.at}] = typicalOf + c.count()
				case d.blamed && blamed < mostBlamedInFull:
					s.roles[runDevice{i, d.at}], blamed = "named in a finding", blamed+1
				case devices > mostPanels, len(c.devices) > mostNodesInFull:
					hidden[d.at] = true
				default:
					s.roles[runDevice{i, d.at}] = ""
				}
			}
		}
		s.runs[i].Records = nil
		for k := range run.Records {
			if r := &run.Records[k]; (r.Suite == suite || slices.Contains(beside, r.Suite)) && !hidden[r.At] && r.Case != record.WholeDevice {
				s.runs[i].Records = append(s.runs[i].Records, *r)
			}
		}
	}
	slices.SortStableFunc(s.cohorts, func(a, b *cohort) int { return len(b.devices) - len(a.devices) })
	return s
}

// introduce says why a device's article is there. In a cohort only the typical device's is open, and of that only the charts and headlines.
func (s selection) introduce(a article, at runDevice) article {
	role, inCohort := s.roles[at]
	a.Title += s.role(at)
	a.Folded = inCohort && !strings.HasPrefix(role, typicalOf)
	for i, p := range a.Parts {
		a.Parts[i].Folded = inCohort && !a.Folded && p.Heading != "" && p.Tiles == nil
	}
	return a
}

// articles put the spreads before the devices' own.
func (s selection) articles(devices []article) (articles []article) {
	for _, c := range s.cohorts {
		if len(c.spreads) > 0 {
			articles = append(articles, c.article())
		}
	}
	return slices.Concat(articles, filter(devices, func(a article) bool { return !a.Folded }), filter(devices, func(a article) bool { return a.Folded }))
}

func (s selection) role(at runDevice) string { return around(", ", s.roles[at], "") }

func (c *cohort) count() string {
	if c.devices[0].at.Device == "cpu" {
		return human.Plural(len(c.devices), "node")
	}
	return human.Plural(len(c.devices), "GPU")
}
