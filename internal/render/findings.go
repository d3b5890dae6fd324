package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ridgeline/internal/human"
	"ridgeline/internal/judge"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

// This file merges like findings for the terminal and the page. findings.json and the exports keep one finding for each part.

const (
	// maxFindings keeps a report of a fleet that is broken throughout readable.
	maxFindings = 100
	// maxQuotedMembers is how many of a merged finding's members have their evidence shown.
	maxQuotedMembers = 3
)

// A MergedFinding stands for one or more findings that have the same symptom, apart from its values.
// Its Finding has the places of them all, and is only for display: to decide anything about a node, use Members.
type MergedFinding struct {
	record.Finding
	// Subject and Symptom are the two halves of its summary, as in "n[1-200] mlx5_3" and "90 to 99 Gbit/s receiving, peers 390".
	// Subject is "" for a summary that has none.
	Subject, Symptom string
	Members          []record.Finding
}

// MergeFindings merges the like findings. Failures come first, and otherwise the order is that of the first members.
func MergeFindings(findings []record.Finding) []MergedFinding {
	findings = slices.SortedStableFunc(slices.Values(findings), record.WorstFirst)
	return judge.Map(partition.By(findings, mergeKeyOf), merge)
}

// A mergeKey is what like findings have in common.
type mergeKey struct {
	class, kind, remedy string
	hasSubject          bool
	wording             string
}

func mergeKeyOf(f record.Finding) mergeKey {
	subject, symptom := splitSummary(f)
	return mergeKey{class: f.Class(), kind: f.Kind, remedy: f.Remedy, hasSubject: subject != "", wording: judge.Wording(symptom)}
}

// splitSummary divides a finding's headline at its first colon.
func splitSummary(f record.Finding) (subject, symptom string) {
	headline := findingHeadline(f)
	// The findings that an older excerpt has stored have no colon after their places.
	if symptom, found := strings.CutPrefix(headline, judge.PlaceList(f.At)+" "); found && !strings.Contains(symptom, ": ") {
		return judge.PlaceList(f.At), symptom
	}
	if subject, symptom, found := strings.Cut(headline, ": "); found {
		return subject, symptom
	}
	return "", headline
}

// findingHeadline is the summary, after the blamed parts if it does not name them.
func findingHeadline(f record.Finding) string {
	if len(f.At) == 0 || judge.BlamesSwitch(f) {
		return f.Summary
	}
	places := judge.PlaceList(f.At)
	isUnnamed := func(at record.Place) bool { return !strings.Contains(f.Summary, view.PlaceName(at)) }
	if slices.ContainsFunc(f.At, isUnnamed) && !strings.Contains(f.Summary, places) {
		return places + ": " + f.Summary
	}
	return f.Summary
}

func merge(members []record.Finding) MergedFinding {
	m := MergedFinding{Finding: members[0], Members: members}
	m.Subject, m.Symptom = splitSummary(members[0])
	if len(members) > 1 {
		m.mergeMembers()
	}
	m.Summary = human.Join(": ", m.Subject, m.Symptom)
	return m
}

// mergeMembers gives m the places, values and evidence of its members. The remedy and the command stay those of the first.
func (m *MergedFinding) mergeMembers() {
	var at, affects, named []record.Place
	var parts []record.Part
	var subjects, symptoms []string
	namesItsPlaces := true
	for _, f := range m.Members {
		at = append(at, f.At...)
		affects = append(affects, f.Affects...)
		parts = append(parts, f.Parts...)
		subject, symptom := splitSummary(f)
		subjects = append(subjects, subject)
		symptoms = append(symptoms, symptom)
		places := subjectPlaces(f, subject)
		named = append(named, places...)
		namesItsPlaces = namesItsPlaces && places != nil
	}
	m.At = partition.Unique(at)
	m.Affects = partition.Unique(affects)
	m.Parts = partition.Unique(parts)
	m.Symptom = withValueRanges(symptoms)

	// A subject may also be a path, a switch or a test, and those have no ranges.
	subjects = partition.Unique(subjects)
	m.Subject = human.FirstFew(subjects, 1)
	wholeSubject := human.FirstFew(subjects, maxFindings)
	if namesItsPlaces {
		m.Subject = judge.PlaceList(named)
		wholeSubject = judge.PlaceRanges(named)
	}
	m.Evidence = mergedEvidence(m.Members)
	if wholeSubject != m.Subject {
		m.Evidence = slices.Insert(m.Evidence, 0, "in full: "+wholeSubject)
	}
}

// subjectPlaces returns the places that a finding's subject names, or nil if it is anything but a list of places.
func subjectPlaces(f record.Finding, subject string) []record.Place {
	places := slices.Concat(f.At, f.Affects)
	if subject == judge.PlaceList(places) {
		return places
	}
	// A finding that blames a whole node may name the one port by which that showed.
	host, device, _ := strings.Cut(subject, " ")
	if slices.Equal(places, []record.Place{{Host: host}}) && !strings.Contains(device, " ") {
		return []record.Place{{Host: host, Device: device}}
	}
	return nil
}

// withValueRanges makes one symptom of several that differ only in their values. Each value that varies becomes "LOW to HIGH".
func withValueRanges(symptoms []string) string {
	// The longest wording has the plurals.
	var wording []string
	var valuesOfEach [][]string
	for _, symptom := range symptoms {
		texts, values := judge.SplitValues(symptom)
		if wording == nil || len(strings.Join(texts, "")) > len(strings.Join(wording, "")) {
			wording = texts
		}
		valuesOfEach = append(valuesOfEach, values)
	}
	merged := wording[0]
	for i, textAfter := range wording[1:] {
		values := judge.Map(valuesOfEach, func(values []string) string { return values[i] })
		low := slices.MinFunc(values, compareNumbers)
		high := slices.MaxFunc(values, compareNumbers)
		merged += human.Join(" to ", low, view.UnlessSame(high, low)) + textAfter
	}
	return merged
}

func compareNumbers(a, b string) int {
	x, _ := strconv.ParseFloat(a, 64) // both are numbers
	y, _ := strconv.ParseFloat(b, 64)
	return cmp.Compare(x, y)
}

// mergedEvidence quotes the first few members, each with its own evidence, and counts the rest.
func mergedEvidence(members []record.Finding) (lines []string) {
	for _, f := range members[:min(len(members), maxQuotedMembers)] {
		lines = append(lines, findingHeadline(f))
		lines = append(lines, f.Evidence...)
	}
	lines = partition.Unique(lines)
	if more := len(members) - maxQuotedMembers; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more, which %s lists one by one", more, record.FindingsFile))
	}
	return lines
}

// worstFirst returns up to maxFindings of the merged findings. note says if any were left out.
func (in Input) worstFirst() (findings []record.Finding, note string) {
	findings = mergedForDisplay(in.Findings)
	if len(findings) <= maxFindings {
		return findings, ""
	}
	note = fmt.Sprintf("These are the first %d of %d findings; %s has them all.", maxFindings, len(findings), record.FindingsFile)
	return findings[:maxFindings], note
}

// mergedForDisplay is MergeFindings, for a caller that needs no members.
func mergedForDisplay(findings []record.Finding) []record.Finding {
	return judge.Map(MergeFindings(findings), func(m MergedFinding) record.Finding { return m.Finding })
}

func findingTone(f record.Finding) view.Tone {
	if f.Level == record.Fail {
		return view.Bad
	}
	return view.Caution
}

func verdictTone(v record.Verdict) view.Tone {
	switch v {
	case record.Passed:
		return view.Good
	case record.Failed:
		return view.Bad
	}
	return view.Caution
}
