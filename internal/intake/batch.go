package intake

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"ridgeline/internal/format/logtext"
	"ridgeline/internal/human"
	"ridgeline/internal/partition"
	"ridgeline/internal/record"
	"ridgeline/internal/textfile"
)

// A batch collects the log files that are read into one run.
type batch struct {
	importers importerList
	logs      []*log
	// notes are warnings about files, such as why one was skipped.
	notes []note
	// runs has the paths that were skipped because they are Ridgeline's own runs.
	runs []string
	// unread has the files in which no result was found.
	unread []unreadFile
	// params has one copy of each distinct record.Params, keyed by its text.
	params sync.Map
}

// share saves memory by making records with equal params point to one map. Logs of one kind mostly differ only in their metrics.
func (b *batch) share(l *log) {
	for _, p := range l.parts {
		b.shareParams(p.Records)
	}
}

func (b *batch) shareParams(records []record.Record) {
	var key []byte
	for i := range records {
		params := records[i].Params
		key = key[:0]
		for _, name := range slices.Sorted(maps.Keys(params)) {
			key = append(key, name...)
			key = append(key, 0)
			key = append(key, params.Text(name)...)
			key = append(key, 0)
		}
		shared, _ := b.params.LoadOrStore(string(key), params)
		records[i].Params = shared.(record.Params)
	}
}

// A note is a warning about one file.
type note struct{ path, text string }

func (b *batch) skip(path, why string) {
	b.notes = append(b.notes, note{path, "skipped: " + why})
}

func (b *batch) skipRun(path string) {
	b.runs = append(b.runs, path)
	b.skip(path, "a run of its own, which is read when it is named")
}

// list returns the files under a folder, except hidden ones and Ridgeline's own runs. It follows links to files, but not to folders.
func (b *batch) list(folder string) (paths []string, err error) {
	seen := 0
	// The separator makes the walk follow a folder that is itself a link.
	root := filepath.Clean(folder) + string(filepath.Separator)
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		hidden := path != root && strings.HasPrefix(filepath.Base(path), ".")
		seen++
		switch {
		case err != nil:
			return textfile.Cannot("read", path, err)
		case seen > MaxFiles:
			return fmt.Errorf("%s holds more than the %d files that a folder of logs may", folder, MaxFiles)
		case entry.IsDir() && (hidden || path != root && entry.Name() == record.DefaultParent):
			return filepath.SkipDir
		case entry.IsDir():
			if _, err := os.Stat(filepath.Join(path, record.JournalFile)); err == nil {
				b.skipRun(path)
				return filepath.SkipDir
			}
		case !hidden:
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				paths = append(paths, path)
			} else {
				b.unread = append(b.unread, unreadFile{path, "not a regular file"})
			}
		}
		return nil
	})
	return paths, err
}

// readAll reads files into the batch, and skips those that are not logs.
// A log that cannot be read is an error, since it could hide a fault.
func (b *batch) readAll(paths []string) error {
	// Each reader may hold several copies of a log.
	const maxReaders = 4
	files := make([]file, len(paths))
	errs := make([]error, len(paths))
	var readers errgroup.Group
	readers.SetLimit(min(runtime.GOMAXPROCS(0), maxReaders))
	for i, path := range paths {
		readers.Go(func() error {
			files[i], errs[i] = b.importers.openFile(path)
			if files[i].run != nil {
				files[i].run.Records = nil
			} else if errs[i] == nil {
				b.share(files[i].log)
			}
			return nil
		})
	}
	_ = readers.Wait() // each error is kept with its file
	for i, f := range files {
		why, isUnreadable := errors.AsType[unreadable](errs[i])
		switch {
		case isUnreadable:
			b.unread = append(b.unread, unreadFile{paths[i], why})
		case f.run != nil:
			b.skipRun(paths[i])
		case errs[i] != nil:
			return errs[i]
		default:
			b.logs = append(b.logs, f.log)
		}
	}
	b.skipReadmes()
	for _, f := range b.adoptFailedLogs() {
		b.skip(f.path, string(f.why))
	}
	return nil
}

// skipReadmes drops a README that quotes a tool's output, unless the folder has no other log.
func (b *batch) skipReadmes() {
	isReadme := func(l *log) bool { return strings.HasPrefix(strings.ToLower(filepath.Base(l.path)), "readme") }
	others := slices.DeleteFunc(slices.Clone(b.logs), isReadme)
	if len(others) == 0 {
		return
	}
	for _, l := range b.logs {
		if isReadme(l) {
			b.skip(l.path, "a README, whose results are read when it is named")
		}
	}
	b.logs = others
}

// run joins the logs' records into a run, with those of host pairs first.
func (b *batch) run(name string) (record.Run, error) {
	for _, importer := range b.importers {
		if importer.Join != nil {
			importer.Join(b.logsOf(importer))
		}
	}
	var pairs, others [][]record.Record
	for _, l := range b.logs {
		records := l.records()
		// Keep the records of host pairs together, so that a report shows them side by side.
		onPairs := 0
		for i := range records {
			if isHostPair(&records[i]) {
				onPairs++
			}
		}
		if onPairs < len(records) {
			slices.SortStableFunc(records, pairsFirst)
		}
		pairs = append(pairs, records[:onPairs])
		others = append(others, records[onPairs:])
		for _, p := range l.parts {
			for _, text := range p.Notes {
				b.notes = append(b.notes, note{l.path, text})
			}
		}
	}
	run := record.Run{Name: name, Records: slices.Concat(append(pairs, others...)...), Warnings: b.warnings()}
	if len(run.Records) == 0 {
		return run, fmt.Errorf("%s holds no result: ib_read_lat's server prints none, so give the client's log", name)
	}
	return run, nil
}

// logsOf returns what an importer found in each log.
func (b *batch) logsOf(importer *logtext.Importer) (logs []*logtext.Log) {
	for _, l := range b.logs {
		for _, p := range l.parts {
			if p.importer == importer {
				logs = append(logs, &p.Log)
			}
		}
	}
	return logs
}

// isHostPair reports whether a record is of a collective between just two hosts.
func isHostPair(r *record.Record) bool { return r.Peer != nil && !r.OnLink() }

func pairsFirst(a, b record.Record) int {
	switch {
	case isHostPair(&a) == isHostPair(&b):
		return 0
	case isHostPair(&a):
		return -1
	}
	return 1
}

// warnings returns each distinct note once, with the files that it applies to.
func (b *batch) warnings() (warnings []string) {
	for _, same := range partition.By(b.notes, func(n note) string { return n.text }) {
		var paths []string
		for _, n := range same {
			paths = append(paths, n.path)
		}
		warnings = append(warnings, human.FirstFew(slices.Compact(paths), 5)+": "+same[0].text)
	}
	return warnings
}
