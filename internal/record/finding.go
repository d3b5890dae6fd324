package record

import "strings"

// Level says whether a finding fails the run.
type Level string

const (
	Fail Level = "fail"
	Warn Level = "warn"
)

// A Finding is a conclusion drawn from records.
type Finding struct {
	Level Level `json:"level"`
	// Incomplete marks a warning that keeps the run from passing. It blames the set-up or Ridgeline, so no node is drained for it.
	Incomplete bool   `json:"incomplete,omitempty"`
	Kind       string `json:"kind"`
	// At lists what is blamed, and nothing else.
	At []Place `json:"at"`
	// Affects lists the places that a warning is about, without blaming them. If it and At are empty, the whole run is affected.
	Affects []Place `json:"affects,omitempty"`
	// Summary is one line with the part, its measurement and what was expected: "node2 mlx5_3: 96 Gbit/s receiving, peers 390".
	Summary   string   `json:"summary"`
	Evidence  []string `json:"evidence"`
	Remedy    string   `json:"remedy"`
	Reproduce string   `json:"reproduce"`
	// Parts identify the finding's places by serial number and the like, for a vendor's ticket, where the run knows those.
	Parts []Part `json:"parts,omitempty"`
}

// Class is "fail", "incomplete" or "warn".
func (f Finding) Class() string {
	if f.Incomplete {
		return Incomplete.String()
	}
	return string(f.Level)
}

// WorstFirst orders findings by their class, whose names happen to sort that way.
func WorstFirst(a, b Finding) int { return strings.Compare(a.Class(), b.Class()) }

// Verdict is a run in one word. Its value is the exit code.
type Verdict int

const (
	Passed     Verdict = 0
	Failed     Verdict = 1
	Incomplete Verdict = 3
)

func (v Verdict) String() string {
	switch v {
	case Passed:
		return "passed"
	case Failed:
		return "failed"
	}
	return "incomplete"
}
