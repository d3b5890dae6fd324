package render

import (
	"cmp"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/view"
)

const mostLogs = 4

// A link leads from the page to a file.
type link struct{ Text, URL string }

// logsOf gives each finding its links to the raw logs that exist.
func (in Input) logsOf(findings []record.Finding) [][]link {
	logs := make([][]link, len(findings))
	for _, run := range in.Runs {
		for i, records := range witnesses(run, findings) {
			for _, r := range records {
				if len(logs[i]) < mostLogs {
					logs[i] = in.appendLog(logs[i], run, r)
				}
			}
			if findings[i].Kind == "wrong-result" || !slices.ContainsFunc(records, (*record.Record).OnLink) {
				logs[i] = in.appendLink(logs[i], run, "workers.log"+in.View().RunSuffix(run), path.Join(record.LogFolder, "workers.log"))
			}
		}
	}
	return logs
}

// witnesses has, for each finding, a record from each log of the places that it blames, the most telling first.
func witnesses(run record.Run, findings []record.Finding) [][]*record.Record {
	const mostWeighed = 1 << 12
	blaming, hosts := map[record.Place][]int{}, map[string]bool{}
	for i, f := range findings {
		for _, at := range f.At {
			blaming[at], hosts[at.Host] = append(blaming[at], i), true
		}
	}
	all := make([][]*record.Record, len(findings))
	for k := 0; k < len(run.Records) && len(blaming) > 0; k++ {
		r := &run.Records[k]
		if !r.OnLink() && !r.Imported() || r.Status == record.Skipped {
			continue
		}
		for _, end := range [...]*record.Place{&r.At, r.Peer} {
			if end == nil || !hosts[end.Host] {
				continue
			}
			for _, i := range slices.Concat(blaming[*end], blaming[record.Place{Host: end.Host}]) {
				if len(all[i]) < mostWeighed {
					all[i] = append(all[i], r)
				}
			}
		}
	}
	for i, records := range all {
		evidence, tiers := strings.Join(findings[i].Evidence, "\n"), [4][]*record.Record{}
		for _, same := range partition.By(records, logOf) {
			tier := slices.Index([]bool{
				strings.Contains(evidence, logOf(same[0])),
				slices.ContainsFunc(same, func(r *record.Record) bool { return r.Status != record.OK }),
				slices.ContainsFunc(same, func(r *record.Record) bool { return r.Attempt > 0 }), true,
			}, true)
			tiers[tier] = append(tiers[tier], same[0])
		}
		all[i] = slices.Concat(tiers[:]...)
	}
	return all
}

func logOf(r *record.Record) string {
	if r.Imported() {
		return r.Details[record.DetailImportedFrom]
	}
	return record.LinkLog(r.At, *r.Peer)
}

func (in Input) appendLog(links []link, run record.Run, r *record.Record) []link {
	if r.Imported() { // its path is from the working directory
		return in.appendLink(links, record.Run{}, filepath.Base(logOf(r)), logOf(r))
	}
	return in.appendLink(links, run, view.PlaceName(r.At)+" with "+view.PlaceName(*r.Peer), logOf(r))
}

// appendLink adds none to a file that is missing or empty. A link is relative, so that folders can be moved together.
func (in Input) appendLink(links []link, run record.Run, text, file string) []link {
	target := resolved(filepath.Join(run.Name, file))
	if info, err := os.Stat(target); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return links
	}
	relative, err := filepath.Rel(resolved(cmp.Or(in.Folder, run.Name)), target)
	if err != nil {
		return links
	}
	steps := strings.Split(filepath.ToSlash(relative), "/")
	for i, step := range steps {
		steps[i] = url.PathEscape(step)
	}
	// The dot keeps a first step with a colon from being taken for a scheme.
	return append(links, link{text, "./" + strings.Join(steps, "/")})
}

// resolved is absolute, since the page and the run may be named from different places.
func resolved(name string) string {
	if absolute, err := filepath.Abs(name); err == nil {
		return absolute
	}
	return name
}
