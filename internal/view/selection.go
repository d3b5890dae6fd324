package view

import (
	"slices"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
)

// This file chooses which devices a report shows in full.
// A fleet has too many, so it shows a typical device of each model, and a few that findings blame.

const (
	// MaxNodesInFull is the most nodes whose every record is shown.
	MaxNodesInFull = 8
	// maxBlamedInFull bounds the blamed devices of a model that a fleet's report shows in full.
	maxBlamedInFull = 2
)

const typicalRole = "typical of "

// A Selection is the devices that a suite shows in full, and the model groups that stand for the rest.
type Selection struct {
	// Runs have only those devices' records.
	Runs   []record.Run
	Groups []*ModelGroup
	// roles say why each device of a group is shown. A role is "" for one that is shown only because there is room.
	roles map[RunDevice]string
}

// A RunDevice is a device in one of the runs, which is given by its index.
type RunDevice struct {
	Run int
	At  record.Place
}

// SelectDevices keeps all the devices of a small run. Of a fleet's it keeps a typical one of each model, and a few that are blamed.
// It also keeps those devices' records of the other suites that are named.
func (in Input) SelectDevices(suite string, others ...string) Selection {
	s := Selection{Runs: slices.Clone(in.Runs), roles: map[RunDevice]string{}}
	for i, run := range in.Runs {
		hidden := s.assignRoles(i, in.ModelGroups(run, suite))
		s.Runs[i].Records = partition.Filter(run.Records, func(r record.Record) bool {
			wanted := r.Suite == suite || slices.Contains(others, r.Suite)
			return wanted && !hidden[r.At] && r.Case != record.WholeDevice
		})
	}
	slices.SortStableFunc(s.Groups, func(a, b *ModelGroup) int { return len(b.Devices) - len(a.Devices) })
	return s
}

// assignRoles adds one run's groups that are large enough, and returns the devices that are not to be shown.
func (s *Selection) assignRoles(run int, groups []*ModelGroup) (hidden map[record.Place]bool) {
	devices := 0
	for _, g := range groups {
		devices += len(g.Devices)
	}
	hidden = map[record.Place]bool{}
	for _, g := range groups {
		if len(g.Devices) < minGroupSize {
			continue
		}
		s.Groups = append(s.Groups, g)
		typical := g.Typical()
		tooManyToShow := devices > MaxPanels || len(g.Devices) > MaxNodesInFull
		blamed := 0
		for _, d := range g.Devices {
			key := RunDevice{Run: run, At: d.At}
			switch {
			case d == typical:
				s.roles[key] = typicalRole + g.count()
			case d.blamed && blamed < maxBlamedInFull:
				s.roles[key] = "named in a finding"
				blamed++
			case tooManyToShow:
				hidden[d.At] = true
			default:
				s.roles[key] = ""
			}
		}
	}
	return hidden
}

// Role says why a device is shown, to follow its name. It may be "".
func (s Selection) Role(device RunDevice) string { return WrapUnlessEmpty(", ", s.roles[device], "") }

// Annotate adds a device's role to the title of its section.
// In a group only the typical device's section is open, and of that only the charts and headlines.
// The CPU of a GPU node is folded too.
func (s Selection) Annotate(section Section, device RunDevice) Section {
	role, inGroup := s.roles[device]
	isTypical := strings.HasPrefix(role, typicalRole)
	section.Title += s.Role(device)
	section.Folded = inGroup && !isTypical || device.At.Device == record.CPU && AcceptsGPUs(s.Runs)
	for i, block := range section.Blocks {
		section.Blocks[i].Folded = isTypical && block.Heading != "" && block.Tiles == nil
	}
	return section
}

// AcceptsGPUs reports whether the runs are one of `ridgeline run` on GPU nodes, and any retests.
// Its page opens on what acceptance needs, and folds the CPUs and the sweeps.
func AcceptsGPUs(runs []record.Run) bool {
	if len(runs) == 0 || slices.ContainsFunc(runs[1:], func(run record.Run) bool { return !run.IsRetest() }) {
		return false
	}
	hasGPUs := func(node record.Node) bool { return node.GPUs() != nil }
	return runs[0].Manifest.Subcommand() == "run" && slices.ContainsFunc(runs[0].Inventory(), hasGPUs)
}

// Sections puts a section for each group first, then the devices' open sections, and then their folded ones.
func (s Selection) Sections(devices []Section) (sections []Section) {
	for _, g := range s.Groups {
		if len(g.cases) > 0 {
			sections = append(sections, g.section())
		}
	}
	open := partition.Filter(devices, func(s Section) bool { return !s.Folded })
	folded := partition.Filter(devices, func(s Section) bool { return s.Folded })
	return slices.Concat(sections, open, folded)
}

func (g *ModelGroup) count() string {
	if g.Devices[0].At.Device == "cpu" {
		return human.Plural(len(g.Devices), "node")
	}
	return human.Plural(len(g.Devices), "GPU")
}
