package record

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"ridgeline/internal/textfile"
)

// Open reads a run directory, or a journal by itself. It changes nothing.
func Open(path string) (Run, error) {
	run, err := readRun(path)
	if err == nil && run.Unfinished() {
		run.Warnings = append(run.Warnings, run.Name+" did not finish: it was cut short, or is still running")
	}
	return run, err
}

func readRun(path string) (Run, error) {
	run := Run{Name: path}
	info, err := os.Stat(path)
	if err != nil {
		return run, textfile.Cannot("read", path, err)
	}
	journal := path
	if info.IsDir() {
		journal = filepath.Join(path, JournalFile)
	}
	file, err := os.Open(journal)
	if errors.Is(err, fs.ErrNotExist) {
		return run, fmt.Errorf("%s is not a run directory: it has no %s", path, JournalFile)
	} else if err != nil {
		return run, textfile.Cannot("read", journal, err)
	}
	defer file.Close()
	records, warnings, err := ReadJournal(file)
	if err != nil {
		return run, fmt.Errorf("%s: %w", journal, err)
	}
	run.Records = records
	for _, warning := range warnings {
		run.AddDamage(journal + ": " + warning)
	}
	// Even if the path names the journal alone, the manifest beside it belongs to it.
	if filepath.Base(journal) == JournalFile {
		if err := run.readManifest(filepath.Join(filepath.Dir(journal), ManifestFile)); err != nil {
			return run, err
		}
	}
	if len(run.Records) == 0 && run.Manifest == nil {
		return run, fmt.Errorf("%s holds no records", journal)
	}
	return run, nil
}

// readManifest reads run.json if there is one. A damaged one is noted and not refused, because the records can still be shown.
func (r *Run) readManifest(path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		defer file.Close()
		r.Manifest, err = ReadManifest(file)
		if err != nil && !errors.Is(err, ErrDamagedManifest) {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	if err != nil {
		r.AddDamage(fmt.Sprintf("%v; using the records alone", textfile.Cannot("read", path, err)))
	}
	return nil
}
