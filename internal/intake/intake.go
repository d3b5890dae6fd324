// Package intake opens whatever path a user gives: a run, a journal, or other tools' logs. It recognises each by its content, and
// changes nothing.
package intake

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"ridgeline/internal/format/logtext"
	"ridgeline/internal/human"
	"ridgeline/internal/record"
	"ridgeline/internal/textfile"
)

// Open returns a run for each run directory, journal and folder of logs among the paths,
// and one more run for all the log files that are named directly. The importers parse the logs.
func Open(importers []*logtext.Importer, paths ...string) ([]record.Run, error) {
	var (
		runs       []record.Run
		loose      = batch{importers: importers}
		looseIndex int
	)
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, textfile.Cannot("read", path, err)
		}
		var f file
		if info.IsDir() {
			f.run, err = loose.importers.openFolder(path)
		} else {
			f, err = loose.importers.openFile(path)
		}
		if why, isUnreadable := errors.AsType[unreadable](err); isUnreadable && !info.IsDir() {
			loose.unread = append(loose.unread, unreadFile{path, why})
			continue
		}
		if err != nil {
			return nil, err
		}
		if f.run != nil {
			runs = append(runs, *f.run)
			continue
		}
		if loose.logs == nil {
			looseIndex = len(runs)
		}
		loose.share(f.log)
		loose.logs = append(loose.logs, f.log)
	}
	if unrelated := loose.adoptFailedLogs(); len(unrelated) > 0 {
		return nil, fmt.Errorf("%s: %w", unrelated[0].path, unrelated[0].why)
	}
	if len(loose.logs) == 0 {
		return runs, nil
	}
	name := loose.logs[0].path
	if more := len(loose.logs) - 1; more > 0 {
		name += " and " + human.Plural(more, "more log")
	}
	run, err := loose.run(name)
	return slices.Insert(runs, looseIndex, run), err
}

// MaxFiles is the most files that a folder of logs may hold, subfolders included. That allows a log for every pair of 512 nodes.
const MaxFiles = 150_000

func (importers importerList) openFolder(path string) (*record.Run, error) {
	if info, err := os.Stat(filepath.Join(path, record.JournalFile)); !errors.Is(err, fs.ErrNotExist) {
		if err == nil && info.Size() > MaxJournalBytes {
			return nil, fmt.Errorf("%s: %w", filepath.Join(path, record.JournalFile), tooLarge(MaxJournalBytes))
		}
		run, err := record.Open(path)
		return &run, err
	}
	b := batch{importers: importers}
	paths, err := b.list(path)
	if err != nil {
		return nil, err
	}
	if err := b.readAll(paths); err != nil {
		return nil, err
	}
	if len(b.logs) == 0 && len(b.runs) > 0 {
		return nil, fmt.Errorf("%s is not a run directory, but has runs in it; name those that are meant, such as %s", path, b.runs[0])
	}
	if len(b.logs) == 0 {
		return nil, fmt.Errorf("%s is not a run directory, and holds no log of %s", path, importers.tools())
	}
	run, err := b.run(path)
	return &run, err
}
