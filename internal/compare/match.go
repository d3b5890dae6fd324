package compare

import (
	"fmt"
	"math"
	"slices"

	"ridgeline/internal/record"
)

// A matcher tries each way of matching, the strictest first, on the cases that are left.
type matcher struct {
	*Comparison
	sides    [2]*side
	families numbering[family]
}

// A family is figures that are likely to be as noisy as each other: one point over all links, or one call over all its sizes.
type family struct {
	suite, name string
	metric      *Metric
	work, at    int32
	scope       Scope
}

func newMatcher(c *Comparison) *matcher {
	n := &names{numbering[string]{}, numbering[record.Place]{}, record.ByParams[string]{}}
	m := &matcher{c, [2]*side{newSide(c.Old.Records, n), newSide(c.New.Records, n)}, numbering[family]{}}
	c.Changes = make([]Change, 0, min(len(m.sides[0].cases), len(m.sides[1].cases)))
	return m
}

func (m *matcher) byIdentity() {
	for after := range m.sides[1].left {
		if i, found := m.sides[0].index[after.identity]; found {
			m.match(&m.sides[0].cases[i], after)
		}
	}
}

func (m *matcher) match(before, after *runCase) {
	before.matched, after.matched = true, true
	change := Change{Old: before.record(), New: after.record()}
	outcome, changed := statusChange(change.Old, change.New)
	change.Outcome = outcome
	added := len(m.Changes)
	for _, choices := range deciding(change.New) {
		for i := 0; i < len(choices) && !changed; i++ {
			was, hadIt := choices[i].over(before.records())
			if is, hasIt := choices[i].over(after.records()); hadIt && hasIt {
				kin := family{suite: change.New.Suite, name: change.New.Case, at: after.at}
				if change.New.OnLink() {
					kin = family{work: after.work}
				}
				m.add(change, choices[i], was, is, kin)
				break
			}
		}
	}
	if len(m.Changes) == added {
		m.Changes = append(m.Changes, change)
	}
}

func (m *matcher) add(change Change, metric *Metric, was, is figure, kin family) {
	change.Metric, change.Before, change.After = metric, was.value, is.value
	change.spread = reach{math.Hypot(was.spread.up, is.spread.down), math.Hypot(was.spread.down, is.spread.up)}
	// A side with no interval is taken to be as noisy as the other.
	if !was.hasInterval() || !is.hasInterval() {
		kin.metric, kin.scope = metric, change.Scope
		change.spread, change.family = change.spread.times(math.Sqrt2), m.families.of(kin)
	}
	m.Changes = append(m.Changes, change)
}

func (m *matcher) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(m.Matching, text) {
		m.Matching = append(m.Matching, text)
	}
}
