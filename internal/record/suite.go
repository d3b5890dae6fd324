package record

import "slices"

// Scope says what one of a suite's measurements involves.
type Scope int

const (
	// PerDevice suites measure each device by itself, one at a time on a node.
	PerDevice Scope = iota
	// PerNode suites load all of a node's devices at once.
	PerNode
	// Pairs suites measure links between two nodes.
	Pairs
	// Group suites run one job of ranks over many nodes.
	Group
)

// A Suite is what every reader of a suite's records needs to know.
type Suite struct {
	// Name is in its records and on the command line. Title heads its part of a report.
	Name, Title string
	Scope       Scope
	// IsCase is false of a record that is evidence, or a part of a longer case. If it is nil, every record is a case.
	IsCase func(*Record) bool
}

// Suites are in the order that they run in.
type Suites []Suite

// Find reports false for a suite that is not registered. A stored run may still have its records.
func (s Suites) Find(name string) (Suite, bool) {
	i := slices.IndexFunc(s, func(suite Suite) bool { return suite.Name == name })
	if i < 0 {
		return Suite{Name: name, Title: name}, false
	}
	return s[i], true
}

// IsCase reports whether a record counts as one case of its suite.
func (s Suites) IsCase(r *Record) bool {
	suite, _ := s.Find(r.Suite)
	return suite.IsCase == nil || suite.IsCase(r)
}
